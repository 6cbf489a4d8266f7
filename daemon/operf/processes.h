// The running processes that --pid and --children name, and waiting for them to end.
#pragma once

#include "libop/base/error.h"
#include "libop/base/vec.h"

/** Zeroed means none. */
struct op_processes {
	struct op_u32s pids; // Each once.
	size_t children_left_out; // Descendants that were running, and that are not among them.
	struct OP_VEC(int) ends; // A pidfd for each that is not known to have ended.
};

/** Each of @lists is ids with commas between them. A thread stands for its process. */
OP_CHECKED struct op_error *op_processes_find(const struct op_strings *lists, bool with_children,
					      struct op_processes *processes);
/** For poll(): readable when the next of them has ended. -1 if the kernel cannot tell. */
int op_processes_end_fd(const struct op_processes *processes);
/** That descriptor was readable. Returns whether there are more to wait for. */
bool op_processes_next(struct op_processes *processes);
void op_processes_free(struct op_processes *processes);
