// SPDX-License-Identifier: GPL-2.0-or-later
// The BPF object: the program that takes an event's samples, and those that follow waits.
#include "daemon/source/bpf/kernel/stack.h"
#include "daemon/source/bpf/kernel/waits.h"

// The kernel lets only a program under a licence compatible with its own read a task's memory.
char LICENSE[] SEC("license") = "GPL";

enum {
	TAKEN,
	LEFT_TO_PERF, // The sample goes to the event's own ring, as if there were no program.
};

// It runs only for the recorder's own events.
SEC("perf_event")
int op_sample(struct overflow *overflow)
{
	struct task_struct *task = bpf_get_current_task_btf();
	if (settings.samples_everyone && !find_thread(task))
		return TAKEN;
	struct op_capture *capture = cpu_buffer(OP_BPF_BUFFER_SAMPLE);
	struct task_ids ids = read_task_ids(task);
	// Only perf_event can ask KVM where a guest was.
	if (!capture || !ids.pid || (task->flags & PF_VCPU))
		return LEFT_TO_PERF;
	if (!CAN_UNWIND_32_BIT && has_user_mode(task) && is_32_bit((void *)bpf_task_pt_regs(task)))
		return LEFT_TO_PERF;

	struct bpf_perf_event_data_kern *data = (void *)overflow;
	*capture = (struct op_capture){
		.size = sizeof(*capture),
		.kind = OP_CAPTURE_SAMPLE,
		.pid = ids.pid,
		.tid = ids.tid,
		.cpu = bpf_get_smp_processor_id(),
		.time = bpf_ktime_get_ns(),
		.cgroup = task_cgroup_id(task),
	};
	capture->sample.ip = overflow->regs.pc;
	capture->sample.period = overflow->period;
	// Unlike a link's cookie, this is inherited by the events of new tasks.
	capture->sample.event = BPF_CORE_READ(data, event, attr.sig_data);
	capture->sample.in_kernel = !is_user_mode(&overflow->regs);
	if (settings.chain_limit) {
		if (capture->sample.in_kernel)
			add_kernel_chain(capture, overflow, false);
		add_user_side(capture, task, false);
	}
	return send_buffer(&captures, capture) ? TAKEN : LEFT_TO_PERF;
}
