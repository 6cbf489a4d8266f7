// From the ids in a segment to rows of the profile that it is read into. Damage leaves gaps.
#pragma once

#include "libop/base/vec.h"

/** What an id stands for when its row was damaged. It differs from OP_NONE and OP_TRUNCATED. */
#define OP_LOST (UINT32_MAX - 2)

struct op_id_run {
	uint64_t first; // An id after a gap,
	size_t index; // and where its row is in @rows.
};

/** Zeroed means empty. A gap takes no memory, so no id from a file sizes an allocation. */
struct op_ids {
	struct op_u32s rows;
	struct OP_VEC(struct op_id_run) runs;
	size_t unbroken; // Ids below this are their own index.
	uint64_t next;
};

/** Ids must come in rising order; any other is ignored, as a repeated definition. */
static inline void op_ids_define(struct op_ids *ids, uint64_t id, uint32_t row)
{
	if (id < ids->next || id >= OP_LOST)
		return;
	if (id > ids->next)
		op_vec_push(&ids->runs, { id, ids->rows.len });
	op_vec_push(&ids->rows, row);
	ids->unbroken += !ids->runs.len;
	ids->next = id + 1;
}

static inline uint32_t op_ids_get(const struct op_ids *ids, uint64_t id)
{
	if (id < ids->unbroken)
		return ids->rows.at[id];
	size_t after = op_vec_upper_bound(&ids->runs, first, id);
	if (!after)
		return OP_LOST;
	const struct op_id_run *run = &ids->runs.at[after - 1];
	size_t end = after < ids->runs.len ? run[1].index : ids->rows.len;
	return id - run->first < end - run->index ? ids->rows.at[run->index + id - run->first]
						  : OP_LOST;
}

static inline void op_ids_free(struct op_ids *ids)
{
	op_vec_free(&ids->rows);
	op_vec_free(&ids->runs);
	*ids = (struct op_ids){ 0 };
}
