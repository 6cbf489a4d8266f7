/*
 * Adding samples up between two flushes.
 *
 * The workload has pushed our tables out of the cache since we last ran. So samples wait in a
 * batch: counting many at once brings each hot row back once, and lets the misses of cold ones
 * overlap.
 */
#pragma once

#include "libop/model/merge.h"

/** Zeroed means empty. */
struct op_counter {
	struct op_counts batch;
	struct OP_VEC(struct op_frame) leaves; // One for each of the batch's counts.
	struct op_sums sums; // Of the batches that filled up.
};

#define OP_COUNTER_BATCH 16384

/** Behind op_counter_add(). */
void op_counter_sum_batch(struct op_counter *counter, struct op_profile *profile);

/** @count's stack is to be @leaf, whose caller is already in @profile. */
static inline void op_counter_add(struct op_counter *counter, struct op_profile *profile,
				  struct op_count count, struct op_frame leaf)
{
	op_vec_push(&counter->batch, count);
	op_vec_push(&counter->leaves, leaf);
	if (counter->batch.len == OP_COUNTER_BATCH)
		op_counter_sum_batch(counter, profile);
}

/** Move all to @profile's counts. A key may come more than once, if they are few. */
void op_counter_flush(struct op_counter *counter, struct op_profile *profile);
void op_counter_free(struct op_counter *counter);
