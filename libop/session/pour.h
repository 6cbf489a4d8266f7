// Storing any number of another profile's counts, a batch at a time, with the rows that they need.
#pragma once

#include "libop/session/writer.h"

/** Set the first three, which are borrowed, and zero the rest. */
struct op_pour {
	struct op_writer *writer;
	const struct op_profile *from;
	const struct op_u32s *events; // Stored even if nothing counts them; NULL for all.

	struct op_profile part; // The segment being written.
	struct op_counts batch;
	struct op_error *failure;
};

/** An op_counts_fn, for a struct op_pour. A failure waits for op_pour_finish(). */
void op_pour_add(void *context, const struct op_counts *counts);
/** Store the rest, with the arcs and tallies; wait until all is written; and release @context. */
OP_CHECKED struct op_error *op_pour_finish(struct op_pour *pour);
