// The steps of op_query_open(), in order. For this folder alone.
#pragma once

#include "pp/query/input.h"
#include "pp/query/query.h"

/** Read the inputs and sessions that the specification names. */
OP_CHECKED struct op_error *op_query_load(struct op_query *query);
/** Give descriptions to the events that were stored without. */
void op_query_describe_events(struct op_query *query);

OP_ALLOCATES struct op_names *op_names_new(const struct op_profile *profile);
void op_names_free(struct op_names *names);
/** The application by --separate alone, which is what a specification is matched against. */
uint32_t op_query_recorded_app(const struct op_query *query, uint32_t task, uint32_t image);

/** Drop the counts and arcs that the specification, or -x, rules out. */
void op_query_select(struct op_query *query);
/** Warn of the samples that the selected events lack. */
void op_query_warn_of_gaps(const struct op_query *query);
