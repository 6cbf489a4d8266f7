// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Following threads on and off the CPUs, for WALL. A thread is followed if it has a timeline, which
 * the kernel keeps with the task and frees with it. Any other task costs one look-up.
 *
 * The scheduler's hooks keep the timelines, and capture waits as they end. The sweep, which the
 * recorder runs each second, reports totals and the waits that have not ended.
 *
 * Functions with large frames are not inlined: a program and its callees share 512 bytes of stack.
 */
#pragma once

#include "daemon/source/bpf/kernel/stack.h"
#include "daemon/source/wall/timeline.h"

struct thread {
	struct op_timeline timeline;
	struct task_ids ids; // The kernel has taken them away by the thread's last switch.
	__u64 swept_wait; // The start of the last wait that the sweep has reported,
	bool swept_stack, swept_python; // and whether that was with its stack, and as a Python.
	bool exited;
	// The wait that has just ended, until its stack is taken.
	bool chosen;
	struct op_capture_wait wait;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread);
} threads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u32);
	__type(value, __u8);
} processes SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct op_bpf_sweep);
} sweep_request SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} swept SEC(".maps");

static __always_inline struct thread *find_thread(struct task_struct *task)
{
	return bpf_task_storage_get(&threads, task, NULL, 0);
}

static __always_inline const struct op_bpf_sweep *last_request(void)
{
	__u32 key = 0;
	return bpf_map_lookup_elem(&sweep_request, &key);
}

static __always_inline bool is_in_scope(struct task_struct *task)
{
	if (settings.scope != OP_BPF_SCOPE_CGROUP)
		return settings.scope == OP_BPF_SCOPE_SYSTEM;
	const struct op_bpf_sweep *request = last_request();
	return request && is_in_cgroup(task, request->cgroup);
}

/** Follow @task from now on, unless sampling has yet to start. */
static __noinline void adopt(struct task_struct *task)
{
	const struct op_bpf_sweep *request = last_request();
	if (!request || request->mode == OP_BPF_SWEEP_FORGET)
		return;
	struct thread fresh = { .timeline.since = bpf_ktime_get_ns(), .ids = read_task_ids(task) };
	if (!fresh.ids.pid || task->exit_state)
		return;
	fresh.timeline.state =
		is_on_cpu(task) ? OP_CAPTURE_RUNNING : op_timeline_state(task->__state);
	bpf_task_storage_get(&threads, task, &fresh, BPF_LOCAL_STORAGE_GET_F_CREATE);
}

static __always_inline void begin_capture(struct op_capture *capture, enum op_capture_kind kind,
					  struct task_struct *task, const struct thread *thread,
					  __u64 time)
{
	*capture = (struct op_capture){
		.size = sizeof(*capture),
		.kind = kind,
		.pid = thread->ids.pid,
		.tid = thread->ids.tid,
		.cpu = task->thread_info.cpu,
		.time = time,
	};
}

/** Returns false if @ring had no room. */
static __noinline bool send_totals(void *ring, struct task_struct *task, struct thread *thread,
				   __u64 time)
{
	struct op_capture capture;
	begin_capture(&capture, OP_CAPTURE_TOTALS, task, thread, time);
	if (!op_timeline_unreported(&thread->timeline, time, &capture.totals))
		return true;
	capture.cgroup = task_cgroup_id(task);
	if (!send(ring, &capture, sizeof(capture)))
		return false;
	op_timeline_reported(&thread->timeline, &capture.totals);
	return true;
}

/** The chosen wait gets no capture. Its time is kept, as that of a brief one is. */
static __always_inline void lose_wait(struct thread *thread)
{
	thread->chosen = false;
	thread->timeline.totals.lost++;
	// What the sweep has reported of it must not count twice, and the rest is under a second.
	if (!thread->wait.weight && thread->wait.start != thread->swept_wait)
		op_timeline_add(&thread->timeline, &thread->wait, thread->timeline.since);
}

/* The scheduler's hooks. Their arguments come as an array. */

SEC("tp_btf/task_newtask")
int op_new_task(__u64 *args)
{
	struct task_struct *task = (void *)args[0];
	if (settings.scope == OP_BPF_SCOPE_PROCESSES ? !!find_thread(bpf_get_current_task_btf())
						     : is_in_scope(task))
		adopt(task);
	return 0;
}

// This names only one thread of a process that moves. The next sweep finds the others.
SEC("tp_btf/cgroup_attach_task")
int op_task_moved(__u64 *args)
{
	struct task_struct *task = (void *)args[2];
	if (is_in_scope(task))
		adopt(task);
	return 0;
}

// A thread that runs exec takes the id of the main one.
SEC("tp_btf/sched_process_exec")
int op_exec(__u64 *args)
{
	struct task_struct *task = (void *)args[0];
	struct thread *thread = find_thread(task);
	if (thread)
		thread->ids.tid = thread->ids.pid;
	return 0;
}

// The recorder may learn of the exit, and stop, before the thread's last switch.
SEC("tp_btf/sched_process_exit")
int op_exit(__u64 *args)
{
	struct task_struct *task = (void *)args[0];
	struct thread *thread = find_thread(task);
	if (thread)
		send_totals(&captures, task, thread, bpf_ktime_get_ns());
	return 0;
}

SEC("tp_btf/sched_wakeup")
int op_wakeup(__u64 *args)
{
	struct thread *thread = find_thread((void *)args[0]);
	if (thread)
		op_timeline_wake(&thread->timeline, bpf_ktime_get_ns());
	return 0;
}

SEC("tp_btf/sched_switch")
int op_switch(__u64 *args)
{
	struct task_struct *previous = (void *)args[1];
	struct thread *out = find_thread(previous);
	__u64 now = 0;
	if (out) {
		now = bpf_ktime_get_ns();
		// A pending signal may have set the task running again since args[3] was read.
		__u32 task_state = (bool)args[0] || !previous->__state ? 0 : args[3];
		if (out->chosen)
			lose_wait(out);
		op_timeline_leave(&out->timeline, now, op_timeline_state(task_state));
		out->exited = task_state & TASK_DEAD;
		if (out->exited)
			send_totals(&captures, previous, out, now);
	}
	struct thread *in = find_thread((void *)args[2]);
	if (!in)
		return 0;
	now = now ? now : bpf_ktime_get_ns();
	if (!op_timeline_enter(&in->timeline, now, &in->wait))
		return 0;
	in->chosen = in->wait.start == in->swept_wait ||
		     op_timeline_choose(&in->timeline, &in->wait, now, settings.wall_period);
	struct op_capture *capture = in->chosen ? cpu_buffer(OP_BPF_BUFFER_WAIT) : NULL;
	if (capture)
		capture->size = sizeof(*capture);
	return 0;
}

static __always_inline bool send_ended_wait(void *context, struct op_capture *capture,
					    struct task_struct *task, const struct thread *thread)
{
	struct op_capture header;
	begin_capture(&header, OP_CAPTURE_WAIT, task, thread, thread->timeline.since);
	header.cgroup = task_cgroup_id(task);
	header.wait = thread->wait;
	if (capture) {
		*capture = header;
		add_kernel_chain(capture, context, false);
		add_user_side(capture, task, false);
	}
	return (capture && send_buffer(&captures, capture)) ||
	       send(&captures, &header, sizeof(header));
}

/**
 * sched_switch runs in the outgoing task, so the incoming one's memory is read from here. This runs
 * at every switch, and an empty buffer is the cheapest way to tell it that no wait was chosen.
 */
static __always_inline int capture_ended_wait(void *context)
{
	struct op_capture *capture = cpu_buffer(OP_BPF_BUFFER_WAIT);
	if (capture && !capture->size)
		return 0;
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = find_thread(task);
	if (thread && thread->chosen) {
		thread->chosen = false;
		if (!send_ended_wait(context, capture, task, thread))
			lose_wait(thread);
	}
	if (capture)
		capture->size = 0;
	return 0;
}

// The loader takes one of these two: the tracepoint where the kernel has it (Linux 6.16).
SEC("tp_btf/sched_exit_tp")
int op_resumed(void *context)
{
	return capture_ended_wait(context);
}

SEC("kprobe")
int op_resumed_probe(void *context)
{
	return capture_ended_wait(context);
}

/** Returns false if the ring had no room. */
static __noinline bool send_ongoing_wait(struct task_struct *task, struct thread *thread,
					 const struct op_bpf_sweep *request)
{
	struct op_capture_wait wait = op_timeline_wait(&thread->timeline);
	if (wait.state == OP_CAPTURE_RUNNING || wait.start + request->shortest_wait > request->time)
		return true;
	struct op_capture header, *capture = NULL;
	begin_capture(&header, OP_CAPTURE_ONGOING, task, thread, request->time);
	header.wait = wait;
	// The recorder may since have found that the process is a Python.
	bool is_python = python_layout(task);
	bool has_stack = thread->swept_wait == wait.start && thread->swept_stack &&
			 thread->swept_python >= is_python;
	if (request->mode == OP_BPF_SWEEP_PYTHON && (!is_python || has_stack))
		return true;
	if (!has_stack && request->may_sleep)
		capture = sweep_buffer();
	if (capture) {
		*capture = header;
		capture->cgroup = task_cgroup_id(task);
		add_kernel_chain(capture, task, true);
		add_user_side(capture, task, true);
	}
	// If it has run meanwhile the copy is torn, and the end of the wait has been captured.
	if (*(volatile __u64 *)&thread->timeline.since != wait.start)
		return true;
	if (!(capture ? send_buffer(&swept, capture) : send(&swept, &header, sizeof(header))))
		return false;
	thread->swept_wait = wait.start;
	thread->swept_stack = has_stack || capture;
	thread->swept_python = is_python;
	return true;
}

static __always_inline bool is_listed(struct task_struct *task)
{
	struct task_ids ids = read_task_ids(task);
	return bpf_map_lookup_elem(&processes, &ids.pid);
}

// Returning 1 makes the recorder's read() fail with EAGAIN, and its next one begin with this task.
SEC("iter.s/task")
int op_sweep(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	const struct op_bpf_sweep *request = last_request();
	if (!task || !request)
		return 0;
	if (request->mode == OP_BPF_SWEEP_FORGET) {
		bpf_task_storage_delete(&threads, task);
		return 0;
	}
	struct thread *thread = find_thread(task);
	if (!thread) {
		bool by_list = settings.scope == OP_BPF_SCOPE_PROCESSES;
		if (by_list ? request->mode == OP_BPF_SWEEP_ADOPT && is_listed(task)
			    : is_in_scope(task))
			adopt(task);
		return 0;
	}
	if (request->mode == OP_BPF_SWEEP_ADOPT || thread->exited)
		return 0;

	bool has_left = settings.scope == OP_BPF_SCOPE_CGROUP && !is_in_scope(task);
	if (!has_left && !send_ongoing_wait(task, thread, request))
		return 1;
	if (request->mode == OP_BPF_SWEEP_PYTHON)
		return 0;
	if (!send_totals(&swept, task, thread, request->time))
		return 1;
	if (has_left)
		bpf_task_storage_delete(&threads, task);
	return 0;
}
