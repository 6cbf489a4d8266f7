#include "libop/session/pour.h"

#include "libop/model/copy.h"

#define BATCH_SIZE ((size_t)1 << 18)

// A writer that is not waited for would merge slices rather than fall behind a slow reader.
static struct op_error *store(struct op_pour *pour, bool last)
{
	op_profile_copy(&pour->part, pour->from,
			(struct op_choice){ &pour->batch, last ? &pour->from->arcs : NULL,
					    pour->events, .without_tallies = !last });
	pour->batch.len = 0;
	OP_TRY(op_writer_sync(pour->writer, &pour->part));
	if (!last && !op_writer_wants_seal(pour->writer, &pour->part))
		return NULL;
	OP_TRY(op_writer_seal(pour->writer, &pour->part));
	op_profile_free(&pour->part);
	return op_writer_sync(pour->writer, &pour->part);
}

void op_pour_add(void *context, const struct op_counts *counts)
{
	struct op_pour *pour = context;
	if (!pour->failure && pour->batch.len >= BATCH_SIZE)
		pour->failure = store(pour, false);
	if (pour->failure)
		return;
	op_each(count, counts)
		if (count->samples)
			op_vec_push(&pour->batch, *count);
}

struct op_error *op_pour_finish(struct op_pour *pour)
{
	struct op_error *err = op_steal(&pour->failure) ?: store(pour, true);
	op_profile_free(&pour->part);
	op_vec_free(&pour->batch);
	return err;
}
