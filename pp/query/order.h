// --sort: the order of a report's rows.
#pragma once

#include "pp/query/view.h"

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
struct op_row_order {
	enum op_sort_key at[OP_SORT_COUNT];
	size_t len;
	bool reverse;
	bool full_paths; // Compare images and files by path, not by base name.
	bool locations; // Source lines are shown or sorted by, so they may break ties too.
};

OP_CHECKED struct op_error *op_row_order_add(struct op_row_order *order, const char *word);
/** What @key is among a view's keys. OP_KEY_COUNT stands for the amount. */
enum op_key op_sort_key_in_view(enum op_sort_key key);
bool op_row_order_has(const struct op_row_order *order, enum op_sort_key key);

/** A row that is about a function, the query that can name it, and what it is mostly sorted by. */
struct op_ranked {
	struct op_query *query;
	const struct op_row *row;
	uint64_t weight;
	const char *image, *app, *symbol;
};

/** @row's weight is divided by @period, so that two profiles' rows can mix by samples. */
struct op_ranked op_row_order_rank(const struct op_row_order *order, struct op_query *query,
				   const struct op_row *row, uint64_t period);
int op_row_order_compare(const struct op_row_order *order, const struct op_ranked *a,
			 const struct op_ranked *b);
void op_order_rows(struct op_query *query, const struct op_row_order *order, struct op_rows *rows);
