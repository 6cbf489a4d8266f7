// --sort: the order of a report's rows.
#pragma once

#include "pp/query/group.h"
#include "pp/query/table.h"

enum op_sort_key {
	OP_SORT_SAMPLE,
	OP_SORT_IMAGE,
	OP_SORT_APP,
	OP_SORT_SYMBOL,
	OP_SORT_DEBUG,
	OP_SORT_VMA,
	OP_SORT_COUNT,
};

/** Zeroed is the default. The keys that are not listed break ties, in the enum's order. */
struct op_order {
	enum op_sort_key at[OP_SORT_COUNT];
	size_t len;
	bool reverse;
	bool full_paths; // Compare images and files by path, not by base name.
	bool locations; // Source lines are shown or sorted by, so they may break ties too.
};

OP_CHECKED struct op_error *op_order_add(struct op_order *order, const char *word);
bool op_order_has(const struct op_order *order, enum op_sort_key key);

/** A row that is about a function, and the query that can name it. */
struct op_ranked {
	struct op_query *query;
	const struct op_row *row;
};

int op_order_compare(const struct op_order *order, struct op_ranked a, struct op_ranked b);
void op_order_rows(struct op_query *query, const struct op_order *order, struct op_rows *rows);
/** By event, then as @order says, then by @keys. Groups by time are in time order by default. */
void op_order_groups(struct op_query *query, const struct op_order *order,
		     const struct op_keys *keys, struct op_groups *groups);
