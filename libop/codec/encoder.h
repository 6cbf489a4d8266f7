// Turns a growing profile into the bytes of one segment. It does no I/O.
#pragma once

#include "libop/codec/counts.h"
#include "libop/codec/rows.h"
#include "libop/codec/stacks.h"
#include "libop/codec/totals.h"

/** Zeroed, it is ready. Callers take the bytes from packer.out, and only read @size and @summary.
 */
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

	struct OP_VEC(struct op_stored_tally) tallies;
	struct op_totals totals;
	uint64_t entries;
};

/** Which of a profile's new rows are stored even though no count needs them. */
enum op_unused_rows {
	OP_STORE_ALL, // A slice without counts shows that recording went on.
	OP_SKIP_SLICES, // For counts whose slices have been merged.
	OP_SKIP_ALL_BUT_EVENTS, // For the last flush of a segment, when there are no counts.
};

/** Encode @profile's new rows, and take its counts, arcs and tallies, leaving those empty. */
void op_encoder_flush(struct op_encoder *encoder, struct op_profile *profile,
		      enum op_unused_rows unused);
/** Add about @bytes more of the stored counts to the totals, so that the end has less to do. */
void op_encoder_advance_totals(struct op_encoder *encoder, size_t bytes);
/** End the segment, after a flush. With @totals, add those that would be worth reading. */
void op_encoder_end(struct op_encoder *encoder, const struct op_profile *profile, uint32_t level,
		    bool totals);
/** Leaves it ready for another segment. */
void op_encoder_free(struct op_encoder *encoder);
