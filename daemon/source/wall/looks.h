/*
 * Looking at blocked threads from outside, which needs only the permission that a debugger has.
 * /proc gives such a thread's program counter and stack pointer, and nothing stops the thread. Its
 * memory may be slow to come, so a round of looks runs on a worker.
 */
#pragma once

#include "daemon/source/source.h"

enum op_look_result {
	OP_LOOK_RUNNING, // Or it is about to be.
	OP_LOOK_BLOCKED,
	OP_LOOK_GONE,
	OP_LOOK_REFUSED,
};

struct op_look {
	struct op_task_id task;
	enum op_look_result result;
	uint64_t begin, end; // The copy is sound only if the thread did not run between these.
	uint64_t interval; // The caller's: about how long since its last look.

	/* Of a blocked thread. */
	enum op_state state;
	uint64_t sp, pc; // In the order of perf's register numbers.
	struct op_buffer stack;
};

struct op_looks OP_VEC(struct op_look);
struct op_looker;

OP_ALLOCATES struct op_looker *op_looker_new(const struct op_source_context *context);
/** Whether a round has been started, and has not finished. */
bool op_looker_is_busy(const struct op_looker *looker);
/** The looks of the last round, unless it is busy. The caller may change or add to them. */
struct op_looks *op_looker_looks(struct op_looker *looker);
/** Start a round: take each of the looks, of which only the task need be set. */
void op_looker_start(struct op_looker *looker);
/** Wait for the round, but not for one that has stalled. */
void op_looker_wait(struct op_looker *looker);
void op_looker_free(struct op_looker *looker);

/** Free the looks' copies, and leave the list empty. */
void op_looks_clear(struct op_looks *looks);
/** A sample with the stack of @look, which it borrows. */
struct op_sample op_look_sample(const struct op_look *look);
/** Take the text of /proc/TID/syscall. False unless it is that of a blocked thread. */
bool op_look_parse(char *text, struct op_look *look);
