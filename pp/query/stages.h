// The steps of op_query_open(), in order. For this folder alone.
#pragma once

#include "pp/query/input.h"
#include "pp/query/query.h"

/** Read the inputs and sessions that the specification names. */
OP_CHECKED struct op_error *op_query_load(struct op_query *query);
/** The error that scripts know for when those hold nothing. */
OP_CHECKED struct op_error *op_query_no_samples(const struct op_query *query);
/** Give descriptions to the events that were stored without. */
void op_query_describe_events(struct op_query *query);

OP_ALLOCATES struct op_names *op_names_new(const struct op_profile *profile);
void op_names_free(struct op_names *names);
/** The application by --separate alone, which is what a specification is matched against. */
uint32_t op_query_recorded_app(const struct op_query *query, uint32_t task, uint32_t image);

/** Judge the profile's rows by the specification and -x, list the events, and filter the arcs. */
OP_ALLOCATES struct op_selector *op_selector_new(struct op_query *query);
/** From now on, -i and -e select too. */
void op_selector_add_symbols(struct op_selector *selector);
/** Whether a scan has found that there are samples, selected or not. */
bool op_selector_saw_samples(const struct op_selector *selector);
void op_selector_free(struct op_selector *selector);
/** Pass the selected counts to @visit, a run at a time, and then set the query's extent. */
void op_query_scan(struct op_query *query, op_counts_fn *visit, void *context);

/** Warn of the samples that the selected events lack. */
void op_query_warn_of_gaps(const struct op_query *query);
