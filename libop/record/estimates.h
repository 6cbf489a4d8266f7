/*
 * Weighing samples of wall time against the exact time that they stand for.
 *
 * A source knows exactly how long each thread has run, or spent in brief waits, but has stacks for
 * only a sample of that time. So such samples are held until the flush, and then share their
 * thread's total for their state. Shares stay unbiased, and a thread's weights add up to its life.
 */
#pragma once

#include "libop/record/sample.h"

struct op_recorder;

struct op_estimate {
	struct op_count count; // All but its stack and samples.
	struct op_frame leaf;
	uint64_t time;
	uint32_t pid, tid;
	enum op_weight_kind kind;
	bool needs_stack; // OP_STACK_NEAREST.
	uint8_t flushes; // That it has waited through for a total.
};

/** Zeroed means empty. It refers to the profile's rows, so free it when that is emptied. */
struct op_estimates {
	struct OP_VEC(struct op_estimate) held;
	struct OP_MAP(uint64_t, struct op_frame) last; // The latest leaf, by task row and state.
};

/** @key is the count that @sample would make, but for its stack. */
void op_estimates_hold(struct op_estimates *estimates, const struct op_sample *sample,
		       struct op_count key, struct op_frame leaf);
/** A total for @key's task and state that has no estimate may go to @leaf. */
void op_estimates_suggest(struct op_estimates *estimates, struct op_count key,
			  struct op_frame leaf);
/** Count those of @recorder's estimates whose totals have come. */
void op_estimates_count(struct op_recorder *recorder);
void op_estimates_free(struct op_estimates *estimates);
