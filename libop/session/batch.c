// Copying counts into a small profile of their own, and storing that whenever it fills.
#include "libop/session/batch.h"

#include "libop/model/copy.h"

#define BATCH_SIZE ((size_t)1 << 18)

// A writer that is not waited for would merge slices rather than fall behind a slow reader.
static struct op_error *store(struct op_batch_writer *batches, bool last)
{
	op_profile_copy(&batches->part, batches->from,
			(struct op_profile_part){ &batches->counts,
						  last ? &batches->from->arcs : NULL,
						  batches->events, .without_tallies = !last });
	batches->counts.len = 0;
	OP_TRY(op_writer_sync(batches->writer, &batches->part));
	if (!last && !op_writer_wants_seal(batches->writer, &batches->part))
		return NULL;
	OP_TRY(op_writer_seal(batches->writer, &batches->part));
	op_profile_free(&batches->part);
	return op_writer_sync(batches->writer, &batches->part);
}

void op_batch_writer_add(void *context, const struct op_counts *counts)
{
	struct op_batch_writer *batches = context;
	if (!batches->failure && batches->counts.len >= BATCH_SIZE)
		batches->failure = store(batches, false);
	if (batches->failure)
		return;
	op_each(count, counts)
		if (count->samples)
			op_vec_push(&batches->counts, *count);
}

struct op_error *op_batch_writer_finish(struct op_batch_writer *batches)
{
	struct op_error *err = op_steal(&batches->failure) ?: store(batches, true);
	op_profile_free(&batches->part);
	op_vec_free(&batches->counts);
	return err;
}
