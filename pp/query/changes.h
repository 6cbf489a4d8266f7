// --group-by in a comparison: a row for each group that either profile has.
#pragma once

#include "pp/query/compare.h"
#include "pp/query/group.h"

struct op_change_row {
	struct op_change change;
	uint32_t pair; // The event.
	size_t values; // Where its keys' values begin.
};

struct op_changes {
	struct op_comparison comparison;
	const struct op_keys *keys; // Borrowed.
	/** By event; then the significant changes before the others, and the largest first. */
	struct OP_VEC(struct op_change_row) rows;
	struct OP_VEC(struct op_change) totals; // By pair.
	struct OP_VEC(struct op_value) values;
};

/** Fill the zeroed @changes, which the caller frees either way. */
OP_CHECKED struct op_error *op_changes_collect(struct op_changes *changes, struct op_query *before,
					       struct op_query *after, const struct op_keys *keys);
void op_changes_free(struct op_changes *changes);
