// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A capture: what the BPF programs took of one thread at one moment. It is a header and then
 * sections, in the host's byte order, and is never stored.
 *
 * The BPF programs include this file too, so it uses the kernel's types and nothing of libop.
 */
#pragma once

#include <linux/types.h>

/** The numbers of enum op_state. */
enum op_capture_state {
	OP_CAPTURE_RUNNING,
	OP_CAPTURE_RUNNABLE,
	OP_CAPTURE_SLEEPING,
	OP_CAPTURE_DISK,
	OP_CAPTURE_STOPPED,
	OP_CAPTURE_STATES,
};

enum op_capture_kind {
	OP_CAPTURE_SAMPLE, // An event overflowed.
	OP_CAPTURE_WAIT, // A wait has ended, at @time.
	OP_CAPTURE_ONGOING, // A wait had not ended by @time. It has sections only the first time.
	OP_CAPTURE_TOTALS, // Time that no exact wait has reported, since the thread's last totals.
};

/** Time off the CPU: in @state from @start to @woken, and runnable from then on. */
struct op_capture_wait {
	__u64 start;
	__u64 woken; // 0 if it has not been, or if that is not known.
	/** 0 if the wait is counted exactly. Otherwise it is a sample of the brief waits, and
	 * stands for about so many nanoseconds of them. */
	__u64 weight;
	__u32 state;
	__u32 unused;
};

struct op_capture_totals {
	__u64 ns[OP_CAPTURE_STATES];
	__u64 lost; // Waits whose capture found no room.
};

struct op_capture {
	__u32 size; // With the sections: a multiple of 8.
	__u32 kind;
	__u32 pid, tid; // In the recorder's pid namespace.
	__u32 cpu;
	__u32 unused;
	__u64 time; // CLOCK_MONOTONIC.
	__u64 cgroup; // 0 if not known.
	union {
		struct {
			__u64 ip, period;
			__u32 event;
			__u32 in_kernel;
		} sample;
		struct op_capture_wait wait;
		struct op_capture_totals totals;
	};
};

/** A reader skips the types that it does not know. */
enum op_section_type {
	OP_SECTION_KERNEL_CHAIN, // Addresses, innermost first.
	OP_SECTION_USER_CHAIN, // The same, by frame pointers.
	OP_SECTION_REGISTERS, // @value is a mask of perf's register numbers; a u64 for each bit.
	OP_SECTION_REGISTERS_32, // The same, of a 32-bit task.
	OP_SECTION_STACK, // A copy of user memory from address @value. Comes at most twice.
	OP_SECTION_PYTHON, // Each a struct op_python_frame.
};

struct op_capture_section {
	__u32 type;
	__u32 size; // Of the data that follows: a multiple of 8.
	__u64 value;
};
