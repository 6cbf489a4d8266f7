/*
 * An overview: stacks by process, state and period, for a reader who chooses among them later.
 * There are only so many periods and processes, however long the recording and busy the machine.
 */
#pragma once

#include "pp/query/view.h"

/** What a query must be opened with, besides its options' @looks_again: enum op_needs. */
#define OP_OVERVIEW_NEEDS OP_NEEDS_TGID

struct op_overview {
	/** Its rows are nodes by OP_KEY_PROCESS, OP_KEY_STATE, OP_KEY_PERIOD and the request's
	 * keys. */
	struct op_view view;
	uint64_t period; // Nanoseconds. Each side's first period begins with its first slice.
	uint64_t periods; // 0 if the counts have no times.
	struct op_pids tgids; // The processes that are told apart; the others go by their names.
};

/**
 * Fill the zeroed @overview, which the caller frees either way, and fold the queries for it. Set
 * the queries and any keys in @request.
 */
OP_CHECKED struct op_error *op_overview_build(struct op_overview *overview,
					      struct op_view_request request, size_t max_periods,
					      size_t max_processes);
void op_overview_free(struct op_overview *overview);
