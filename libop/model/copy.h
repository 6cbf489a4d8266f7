// Taking part of a profile, with nothing of the rest: no other path, task or name goes with it.
#pragma once

#include "libop/model/profile.h"

/** Each may be NULL. */
struct op_profile_part {
	const struct op_counts *counts; // NULL for none.
	const struct op_counts *arcs; // NULL for none.
	const struct op_u32s *events; // Kept even if nothing counts them; NULL for all.
	bool without_tallies;
};

/**
 * Add the chosen counts, whose indexes are @from's, to @to, with the rows that they need. An event
 * brings its tally, and an image its content and labels.
 */
void op_profile_copy(struct op_profile *to, const struct op_profile *from,
		     struct op_profile_part part);
