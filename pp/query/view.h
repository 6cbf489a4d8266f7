/*
 * A view: the table of one selection, or of two compared, by any keys.
 *
 * It has a row for each combination of the keys' values, and a column for each event, since events
 * are never added together. Every format but OProfile's own prints one, and adds nothing up.
 */
#pragma once

#include "pp/query/metrics.h"
#include "pp/query/stacks.h"

/** How rows are told apart by their stacks, beyond what the keys do. */
enum op_view_stacks {
	OP_STACKS_NONE,
	OP_STACKS_NAMED, // By names. A row's subject.detail is a node of the view's tree.
	OP_STACKS_TREE, // The same, with a row and a total for each node above those too.
	OP_STACKS_CALLERS, // That with every stack reversed: a node's children are its callers.
	OP_STACKS_RAW, // By addresses. It is a frame; each side has rows of its own.
};

struct op_view_request {
	struct op_query *baseline; // NULL unless this is a comparison. Both are borrowed.
	struct op_query *query;
	struct op_keys keys;
	bool totals; // Add up each row's total as well.
	enum op_view_stacks stacks;
	struct op_keys stack_keys; // For stacks by names: see struct op_stack_tree.
	/** As --metrics takes them, or NULL. Each row is then one entry: their main event's. */
	const struct op_strings *metrics;
};

static inline bool op_view_stacks_are_tree(enum op_view_stacks stacks)
{
	return stacks == OP_STACKS_TREE || stacks == OP_STACKS_CALLERS;
}

/** One cell, which is one line of a report. */
struct op_entry {
	const struct op_row *row;
	const struct op_cell *cell;
};

struct op_view {
	struct op_view_request request;
	struct op_comparison comparison; // Its pairs of events are the columns.
	struct op_table table;
	struct op_stack_tree stacks;
	/** Every cell, in the order that the counts reached them; order.h sorts and filters it. */
	struct OP_VEC(struct op_entry) entries;
	struct op_view_metrics metrics;
	struct OP_VEC(struct op_cell) empty_cells; // For the rows that their main event lacks.

	struct op_table wholes; // One row, with all of each column.
	/** A row's subject.app is the tuple of the keys that are the same all through a stack, */
	struct op_tuples of_count;
	struct op_tuples of_frame; // and its subject.item that of the others.
};

/** What the queries' counts must tell apart for @request: enum op_needs. */
unsigned op_view_needs(const struct op_view_request *request);

/** Fill the zeroed @view, which must not move, and which the caller frees either way. */
OP_CHECKED struct op_error *op_view_build(struct op_view *view, struct op_view_request request);
void op_view_free(struct op_view *view);

/** The tuples that would hold @key's values, */
static inline const struct op_tuples *op_view_tuples(const struct op_view *view, enum op_key key)
{
	return op_key_varies_in_stack(key) ? &view->of_frame : &view->of_count;
}

/** and which of them is @row's. */
static inline uint32_t op_row_tuple(const struct op_row *row, enum op_key key)
{
	return op_key_varies_in_stack(key) ? row->subject.item : row->subject.app;
}

/** The value that @row has for @key; null if that is not one of the view's. */
struct op_value op_view_value(const struct op_view *view, const struct op_row *row,
			      enum op_key key);
/** All that is selected of one event. Its totals equal its amounts. */
const struct op_cell *op_view_whole(const struct op_view *view, uint32_t column);
/**
 * The larger of @cell's shares of that on the two sides, in percent, which is what a threshold is
 * held against. They are the shares of its totals, if the view has totals.
 */
double op_view_larger_share(const struct op_view *view, const struct op_cell *cell);
/** For formats with one number: the weight where an event's samples differ, and else samples. */
uint64_t op_view_figure(const struct op_view *view, const struct op_cell *cell, enum op_side side);

static inline const struct op_event *op_view_event(const struct op_view *view, uint32_t column)
{
	return op_comparison_event(&view->comparison, column);
}

/** For stacks by names. */
static inline uint32_t op_row_node(const struct op_row *row)
{
	return (uint32_t)row->subject.detail;
}

/* For OP_STACKS_RAW: the side and the leaf of a row. */

static inline enum op_side op_row_side(const struct op_row *row)
{
	return (enum op_side)(row->subject.detail >> 32);
}

static inline uint32_t op_row_frame(const struct op_row *row)
{
	return (uint32_t)row->subject.detail;
}
