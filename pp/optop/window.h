// The counts of a profile that is still growing: those of the last seconds, and the sum of all.
#pragma once

#include "libop/model/merge.h"

struct op_dated_count {
	struct op_count count;
	uint64_t time; // When its second ended.
};

/** Times are nanoseconds since 1970. Set @start, and zero the rest. */
struct op_window {
	uint64_t start; // Of the time that was sampled.
	uint64_t newest;
	struct OP_VEC(struct op_dated_count) recent;
	struct op_sums all;
};

/** How many seconds count as recent. */
#define OP_WINDOW_SECONDS 10

/** Add @count, which was taken in @slice and has arrived @now. */
void op_window_add(struct op_window *window, struct op_count count, struct op_slice slice,
		   uint64_t now);
/** Drop what is no longer recent from @window->recent. */
void op_window_expire(struct op_window *window, uint64_t now);

/*
 * These append to @counts, and return the nanoseconds by which a weight is divided to give a rate.
 * Recent weights are multiplied, the newest by most, and the time is multiplied to match.
 */
uint64_t op_window_recent(const struct op_window *window, uint64_t now, struct op_counts *counts);
uint64_t op_window_all(const struct op_window *window, struct op_counts *counts);

/** Keep only the recent counts, and copy the rows that they need from @from into the empty @to. */
void op_window_move(struct op_window *window, const struct op_profile *from, struct op_profile *to);
void op_window_free(struct op_window *window);
