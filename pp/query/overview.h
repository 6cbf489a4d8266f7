/*
 * An overview: stacks by process, state and period, for a reader who chooses among them later.
 *
 * There are only so many periods and processes, however long the recording and busy the machine.
 * Even so a month has millions of cells, so they are handed over in blocks and never all held.
 */
#pragma once

#include "pp/query/view.h"

/** What a query must be opened with, besides its options' @looks_again: enum op_needs. */
#define OP_OVERVIEW_NEEDS OP_NEEDS_TGID

struct op_pids OP_MAP(uint32_t, bool);

struct op_overview_request {
	struct op_view_request view; // Its queries and stack keys.
	size_t max_periods;
	size_t max_processes; // Less busy ones go by their names alone.
	bool lines; // Tell the source lines of each stack's innermost function apart.
};

/** What a block's cells have in common. Several blocks may have one key. */
struct op_overview_key {
	uint32_t pair, side;
	uint32_t process;
	uint32_t state; // OP_NONE unless the event is wall time.
	uint32_t period; // OP_NONE for counts without a time.
};

struct op_overview_cell {
	struct op_amount amount;
	uint32_t place; // A node of the tree of stacks; with lines, a site.
};

/** The cells are in the order of their places, and borrowed for the call. */
struct op_overview_block {
	struct op_overview_key key;
	struct OP_VEC(struct op_overview_cell) cells;
};

struct op_overview_site {
	uint32_t node;
	uint32_t line; // OP_NONE if it is not known.
};

struct op_overview_line {
	uint64_t number;
	uint64_t file; // An index in @files.
};

struct op_overview {
	struct op_overview_request request;
	struct op_comparison comparison;
	struct op_pids tgids; // The processes that are told apart.
	uint64_t period; // Nanoseconds. Each side's first period begins with its first slice.
	uint64_t periods[OP_SIDES]; // 0 if the counts have no times.

	/* What the blocks refer to. */
	struct op_stack_tree stacks;
	struct OP_MAP(const char *, bool) processes; // "name (tgid) on host", or less of that.
	struct OP_MAP(struct op_overview_site, bool) sites;
	struct OP_MAP(struct op_overview_line, bool) lines;
	struct OP_MAP(const char *, bool) files;
	struct OP_VEC(bool) has_callers; // By pair: whether stacks were recorded.
};

typedef void op_overview_fn(void *context, const struct op_overview_block *block);

/** Fill in the first part of the zeroed @overview, which the caller frees either way. */
OP_CHECKED struct op_error *op_overview_plan(struct op_overview *overview,
					     const struct op_overview_request *request);
/** Pass the blocks to @visit, and fill in what they refer to. Call it once. */
void op_overview_read(struct op_overview *overview, op_overview_fn *visit, void *context);
void op_overview_free(struct op_overview *overview);
