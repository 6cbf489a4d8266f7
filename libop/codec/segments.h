/*
 * Counts that are left packed until all of a profile's tables have been read. A reader then knows
 * every task, name and slice before it sees the first count, may go through the counts several
 * times, and never holds more than a block of them unpacked. That goes for a pipe as for a file.
 */
#pragma once

#include "libop/model/profile.h"

struct op_packed;
struct op_packed_segment;
struct op_reading;

/** Zeroed means empty. */
struct op_packed_segments OP_VEC(struct op_packed_segment *);

/** Take a whole segment's @packed, leaving it empty. @name is for messages. */
void op_packed_segments_add(struct op_packed_segments *segments, struct op_packed *packed,
			    const char *name, const struct op_reading *reading);

/** @counts are borrowed for the call. */
typedef void op_counts_fn(void *context, const struct op_counts *counts);

/**
 * Pass the counts to @visit, a block at a time. With a @range, blocks in which no slice starts
 * within it may be left out. The first scan completes @profile's tallies of damaged samples.
 * Returns false if there are no counts, in @range or out of it.
 */
bool op_packed_segments_scan(struct op_packed_segments *segments, struct op_profile *profile,
			     const struct op_slice *range, op_counts_fn *visit, void *context);
void op_packed_segments_free(struct op_packed_segments *segments);
