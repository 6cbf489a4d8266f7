/*
 * Samples that wait for an answer from the host, such as a file that is still being opened. Each is
 * kept with its thread and address space as they were, and tried again on every pass, so that the
 * recorder itself never has to wait. A thread's samples stay in order.
 */
#pragma once

#include "libop/record/tasks.h"

struct op_recorder;

/** Zeroed means empty. */
struct op_held {
	struct OP_VEC(struct op_held_run *) runs; // Oldest first.
	struct OP_MAP(uint64_t, struct op_held_run *) last; // By thread.
	size_t bytes;
};

/** Whether @thread has samples waiting, behind which its next must queue. */
bool op_held_has(const struct op_held *held, const struct op_thread *thread);
/** Keep a copy of @sample. Past a limit on memory, the oldest are counted as they are. */
void op_held_add(struct op_recorder *recorder, struct op_thread *thread,
		 const struct op_sample *sample);
/** Count those that need wait no longer. Returns the time of the earliest one left, or UINT64_MAX.
 */
uint64_t op_held_retry(struct op_recorder *recorder);
/** Count all, with whatever the host has so far. */
void op_held_count_all(struct op_recorder *recorder);
void op_held_free(struct op_held *held);
