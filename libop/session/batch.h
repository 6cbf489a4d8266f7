// Storing any number of another profile's counts, a batch at a time, with the rows that they need.
#pragma once

#include "libop/session/writer.h"

/** Set the first three, which are borrowed, and zero the rest. */
struct op_batch_writer {
	struct op_writer *writer;
	const struct op_profile *from;
	const struct op_u32s *events; // Stored even if nothing counts them; NULL for all.

	struct op_profile part; // The segment being written.
	struct op_counts counts; // The next batch.
	struct op_error *failure;
};

/** An op_counts_fn, for a struct op_batch_writer. A failure waits for op_batch_writer_finish(). */
void op_batch_writer_add(void *context, const struct op_counts *counts);
/** Store the rest, with the arcs and tallies; wait until all is written; and release @context. */
OP_CHECKED struct op_error *op_batch_writer_finish(struct op_batch_writer *batches);
