// Turns the blocks of one segment into a profile. A count whose rows are missing is "damaged".
#pragma once

#include "libop/profile/counts.h"
#include "libop/profile/reader.h"
#include "libop/profile/rows.h"
#include "libop/profile/stacks.h"

struct op_account {
	struct op_ledger ledger; // What the writer last said,
	uint64_t placed; // and how many of those samples were read.
};

/** Zeroed, with @reading set, it is ready. */
struct op_decoder {
	const struct op_reading *reading;
	struct op_unpacker block;
	struct op_slices slices;

	struct op_ids ids[OP_ROW_TABLES];
	struct op_stack_decoder stacks;
	struct OP_MAP(uint32_t, struct op_account) accounts; // By the segment's event id.
	struct op_buffer history; // Counts put off, in the hope of totals.
	bool eager; // It is too late for totals.
	bool needs_tasks; // By default, reports on it tell threads or CPUs apart.
};

/** False if @block is malformed. A type that is not known is skipped. */
OP_CHECKED bool op_decoder_add(struct op_decoder *decoder, const struct op_block *block);
/** Settle the segment's tallies, and be ready for another. False if a block was malformed. */
OP_CHECKED bool op_decoder_finish(struct op_decoder *decoder);
void op_decoder_free(struct op_decoder *decoder);
