// Numbering the distinct combinations of some keys' values, on both sides of a comparison alike.
#pragma once

#include "pp/query/compare.h"
#include "pp/query/key.h"

/** As a depth among a frame's inlined calls: the innermost. */
#define OP_INNERMOST SIZE_MAX

/** A tuple is numbered a value at a time: each link is the tuple so far, and one value more. */
struct op_tuple_link {
	uint64_t text, number;
	uint32_t type, previous;
};

/** Set the first two, of which the first is borrowed, and zero the rest. */
struct op_tuples {
	struct op_comparison *comparison;
	struct op_keys keys;

	uint32_t len;
	struct OP_VEC(struct op_value) values; // Tuple after tuple.
	struct OP_MAP(struct op_tuple_link, uint32_t) links; // A last link has the tuple, plus 1.
};

/** The number of the tuple that @count has, at @depth of its leaf. They count from 0. */
uint32_t op_tuples_find(struct op_tuples *tuples, enum op_side side, const struct op_count *count,
			size_t depth);
void op_tuples_free(struct op_tuples *tuples);

/** The value of @tuple's key at @index. */
static inline struct op_value op_tuple_value(const struct op_tuples *tuples, uint32_t tuple,
					     size_t index)
{
	return tuples->values.at[tuple * tuples->keys.len + index];
}

/** One key's value, in a form that is equal on both sides, whichever build it came from. */
struct op_value op_common_value(struct op_comparison *comparison, enum op_side side,
				enum op_key key, const struct op_count *count, size_t depth);
