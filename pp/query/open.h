// Making a query: reading what a specification names, selecting from it, and adding that up.
#pragma once

#include "libop/session/writer.h"
#include "pp/query/query.h"

/**
 * Load and select, and warn of what the selected events' counts leave out. @options and @spec are
 * borrowed. The caller owns *ret.
 */
OP_CHECKED struct op_error *op_query_open(const struct op_query_options *options,
					  const struct op_spec *spec, struct op_query **ret);
/** The same with an empty profile, for a caller that fills it and calls op_query_update(). */
OP_CHECKED struct op_error *op_query_new(const struct op_query_options *options,
					 const struct op_spec *spec, struct op_query **ret);
void op_query_free(struct op_query *query);
OP_DEFINE_AUTO(op_query);

/**
 * Take in the rows that were added to the profile since the last call. Its counts are the
 * caller's to add to, scale or clear at any time; op_query_scan() and op_query_fold() select from
 * what is there. Function numbers from before the call must be looked up again.
 */
void op_query_update(struct op_query *query);

/** Drop the counts whose leaf -i or -e rules out. op_query_open() leaves those in. */
void op_query_filter_symbols(struct op_query *query);
/** Store the selection in full, with nothing of the rest, and wait until it is written. */
OP_CHECKED struct op_error *op_query_store(struct op_query *query, struct op_writer *writer);

/** The error that scripts know for a selection without samples. */
OP_CHECKED struct op_error *op_query_no_match(void);
