/*
 * Adding samples up between two flushes.
 *
 * The workload has pushed our tables out of the cache since we last ran. So samples wait in a
 * batch: counting many at once brings each hot row back once, and lets the misses of cold ones
 * overlap. A leaf is looked up among the profile's frames only when its count is flushed.
 */
#pragma once

#include "libop/model/merge.h"

/** A count's key, with its leaf in place of its stack. */
struct op_leaf_key {
	struct op_frame leaf;
	uint32_t task, slice;
	uint16_t event, cpu;
	struct op_attributes attributes;
};

struct op_leaf_count {
	struct op_leaf_key key;
	struct op_sum value;
};

/** Zeroed means empty. */
struct op_counter {
	struct OP_VEC(struct op_leaf_count) batch;
	struct OP_MAP(struct op_leaf_key, struct op_sum) sums; // Of the batches that filled up.
};

#define OP_COUNTER_FIRST_BATCH 16384
#define OP_COUNTER_BATCH 512 // Once they have to be summed, a batch should stay in the cache.

/** Behind op_counter_add(). */
void op_counter_sum_batch(struct op_counter *counter);

/** @count's stack is to be @leaf, whose caller is already in the profile. */
static inline void op_counter_add(struct op_counter *counter, struct op_count count,
				  struct op_frame leaf)
{
	op_vec_reserve(&counter->batch, 1);
	counter->batch.at[counter->batch.len++] = (struct op_leaf_count){
		{ leaf, count.task, count.slice, count.event, count.cpu, count.attributes },
		{ count.samples, count.weight },
	};
	if (counter->batch.len == (counter->sums.len ? OP_COUNTER_BATCH : OP_COUNTER_FIRST_BATCH))
		op_counter_sum_batch(counter);
}

/** Move all to @profile's counts. A key may come more than once, if they are few. */
void op_counter_flush(struct op_counter *counter, struct op_profile *profile);
void op_counter_free(struct op_counter *counter);
