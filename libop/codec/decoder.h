// Turns the blocks of one segment into a profile. A count whose rows are missing is "damaged".
#pragma once

#include "libop/codec/packed.h"
#include "libop/codec/reading.h"

/** Zeroed, with the first two set, it is ready. */
struct op_decoder {
	const struct op_reading *reading;
	const char *name; // For messages.
	struct op_workspace work;

	struct op_packed packed; // Counts wait here, in case totals come that replace them.
	struct op_stack_decoder stacks;
	bool frames_may_repeat; // The profile may have a frame already when the segment gives it.
	bool past_totals; // Some have been taken, or it is too late for any.
	bool needs_tasks; // By default, reports on it tell threads or CPUs apart.
};

/** False if @block is malformed. A type that is not known is skipped. */
OP_CHECKED bool op_decoder_add(struct op_decoder *decoder, const struct op_block *block);
/** Settle the segment's tallies, and be ready for another. False if a block was malformed. */
OP_CHECKED bool op_decoder_finish(struct op_decoder *decoder);
void op_decoder_free(struct op_decoder *decoder);
