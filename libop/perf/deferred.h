/*
 * Samples that wait for their user call chain. From Linux 6.19, a sample may hold only a cookie in
 * its place. The chain follows in a record with that cookie, when the task leaves the kernel.
 */
#pragma once

#include "libop/record/recorder.h"

#define OP_RECORD_CALLCHAIN_DEFERRED 22
#define OP_CONTEXT_USER_DEFERRED ((uint64_t)-640)

struct op_waiting_samples;

/** Zeroed means empty. */
struct op_deferred {
	struct OP_MAP(uint32_t, struct op_waiting_samples *) by_thread;
	struct OP_MAP(uint64_t, uint32_t) threads; // By cookie.
	size_t held; // Bytes.
};

/** Keep a copy of @sample until its chain comes. If there is no room, count it now, as cut. */
void op_deferred_hold(struct op_deferred *deferred, struct op_recorder *recorder,
		      const struct op_sample *sample, uint64_t cookie);
/** Count the samples that have @cookie, with @chain. */
void op_deferred_complete(struct op_deferred *deferred, struct op_recorder *recorder,
			  uint64_t cookie, struct op_cursor chain);
/** No chain will come for what thread @tid has waiting: count that, as cut. */
void op_deferred_give_up(struct op_deferred *deferred, struct op_recorder *recorder, uint32_t tid);
/** The same for all threads, which leaves @deferred empty. */
void op_deferred_finish(struct op_deferred *deferred, struct op_recorder *recorder);
void op_deferred_free(struct op_deferred *deferred);
