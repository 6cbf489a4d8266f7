// SPDX-License-Identifier: GPL-2.0-or-later
// What the recorder tells the BPF programs. Both sides include this file.
#pragma once

#include <linux/types.h>

/** The most that one step may add to a capture: a page of data and a section's header. */
#define OP_BPF_STEP (4096 + 16)
/** Room in a capture for all but the copies of the stack. */
#define OP_BPF_OVERHEAD (64 * 1024)
/** Python processes at one time. Those forked from one another count once. */
#define OP_BPF_MAX_PYTHONS 16384

/** The inode of the pid namespace in which every task has its kernel's own ids. */
#define OP_FIRST_PID_NAMESPACE 0xeffffffcU

enum op_bpf_scope {
	OP_BPF_SCOPE_SYSTEM,
	OP_BPF_SCOPE_CGROUP, // That of the last sweep, and those below it.
	OP_BPF_SCOPE_PROCESSES, // Those in the map "processes", and the tasks that they start.
};

/** Constant once loaded, so the verifier removes the code that they make needless. */
struct op_bpf_settings {
	__u64 wall_period; // In nanoseconds; 0 if waits are not followed.
	__u32 scope; // enum op_bpf_scope: whose waits are followed.
	__u32 pid_namespace; // The recorder's, by inode.
	__u32 cpus; // Those with a lower number have buffers.
	__u32 capture_limit; // A buffer has OP_BPF_STEP bytes more than this.
	__u32 chain_limit; // Frames in a chain; with 0, only a wait has one, to find its leaf.
	__u32 stack_limit; // Bytes to copy of a stack whose top is known; 0 copies none.
	__u32 unknown_stack_limit; // And of any other.
	__u32 samples_everyone; // The events do, so the program must drop the tasks that are not
				// followed.
	__u32 user_chains; // Whether frame pointers are followed where the copy does not reach.
};

/** Captures are built in buffers: one for each CPU and kind of program, and then the sweep's. */
enum op_bpf_buffer {
	OP_BPF_BUFFER_SAMPLE,
	OP_BPF_BUFFER_WAIT,
};

static inline __u32 op_bpf_buffers_per_cpu(const volatile struct op_bpf_settings *settings)
{
	return settings->wall_period ? 2 : 1;
}

enum op_bpf_sweep_mode {
	OP_BPF_SWEEP_FORGET, // Stop following every thread.
	OP_BPF_SWEEP_ADOPT, // Follow the threads in scope.
	OP_BPF_SWEEP_REPORT, // Capture their totals and ongoing waits.
	OP_BPF_SWEEP_PYTHON, // Capture only the ongoing waits in Python that have no stack yet.
};

/** Set before each pass over all threads. */
struct op_bpf_sweep {
	__u64 time; // Report up to here.
	__u64 shortest_wait; // Leave shorter ones until they end.
	__u64 cgroup; // Its id, for OP_BPF_SCOPE_CGROUP. It changes if the cgroup is made again.
	__u32 mode;
	__u32 may_sleep; // Else no stack is copied, since that may wait for a page or a lock.
};
