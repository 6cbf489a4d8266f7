// SPDX-License-Identifier: GPL-2.0-or-later
// Reading the memory of the thread that is being captured.
#pragma once

#include "daemon/source/bpf/kernel/task.h"

/** The thread whose user side is being captured. */
struct capture_target {
	struct op_capture *capture;
	struct task_struct *task;
	struct op_capture_section *section; // The one that a loop is filling,
	__u64 address, end; // and where that loop is in the thread's memory.
	// It is blocked, and not the task that runs the program. The verifier must know which, and
	// remembers the value of a whole word only.
	__u64 is_other;
	bool is_32_bit;
	bool skips_missing_pages;
};

/** Read the target's memory, or zeros and false. Only the sweep, which may sleep, reads another's.
 */
static __always_inline bool read_user(const struct capture_target *target, void *to, __u32 size,
				      __u64 address)
{
	if (target->is_other)
		return bpf_copy_from_user_task(to, size, (void *)address, target->task, 0) == 0;
	return bpf_probe_read_user(to, size, (void *)address) == 0;
}

static __always_inline __u64 read_user_word(const struct capture_target *target, __u64 address)
{
	__u64 word = 0; // Both architectures are little-endian.
	read_user(target, &word, target->is_32_bit ? 4 : 8, address);
	return word;
}
