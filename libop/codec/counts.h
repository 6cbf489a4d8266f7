/*
 * The stored form of counts: groups that differ only in the stack, each a rising list of stacks.
 * Here the ids in a count are the segment's, its slice is an index in the block's list, and its
 * weight is 0 where that follows from the samples.
 */
#pragma once

#include "libop/base/radix.h"
#include "libop/codec/block.h"
#include "libop/model/profile.h"

/** The column that these functions leave to their callers: rows of struct op_stored_tally. */
#define OP_TALLY_COLUMN 0
/** A block that is unpacked only as far as this column gives its slices, and no counts. */
#define OP_SLICE_COLUMN 1

struct op_slices OP_VEC(struct op_slice);

/** Fill @packer's columns. Counts with one key become one; returns how many that leaves. */
size_t op_counts_encode(const struct op_counts *counts, const struct op_slices *slices,
			struct op_sorter *sorter, struct op_packer *packer);
/** Append an unpacked block's counts, and replace @slices. If it is malformed, none are added. */
OP_CHECKED bool op_counts_decode(struct op_unpacker *block, struct op_counts *counts,
				 struct op_slices *slices);
