// Turns a growing profile into the bytes of one segment. It does no I/O.
#pragma once

#include "libop/codec/counts.h"
#include "libop/codec/rows.h"
#include "libop/codec/stacks.h"
#include "libop/codec/totals.h"

/** Zeroed, it is ready. Take the bytes from packer.out at any time. */
struct op_encoder {
	struct op_packer packer;
	struct op_sorter sorter;
	uint64_t size; // Of the segment so far.
	struct op_segment_summary summary;

	/* Origins, events, images and labels are all stored, under the profile's own indexes. */
	size_t rows[OP_ROW_TABLES]; // How many of each table are stored.
	size_t slices; // Those from here on are stored with the next counts, needed or not.
	/* Tasks and frames are stored when a count first needs them. */
	struct op_u32s task_ids; // By task of the profile: its id plus 1, or 0.
	struct op_stack_encoder stacks;

	struct OP_VEC(struct op_ledger) ledgers;
	struct op_totals totals;
	uint64_t entries;
};

/** Encode @profile's new rows, and take its counts, arcs and tallies, leaving those empty. */
void op_encoder_flush(struct op_encoder *encoder, struct op_profile *profile);
/** End the segment, after a flush. With @totals, add those that would be worth reading. */
void op_encoder_end(struct op_encoder *encoder, const struct op_profile *profile, bool totals);
/** Leaves it ready for another segment. */
void op_encoder_free(struct op_encoder *encoder);
