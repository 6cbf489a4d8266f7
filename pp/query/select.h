// Applying a specification to a profile's counts.
#pragma once

#include "pp/query/query.h"

OP_ALLOCATES struct op_selector *op_selector_new(struct op_query *query);
/** Judge the profile's new rows, list the selected events, and filter the arcs. */
void op_selector_update(struct op_selector *selector, bool names_changed);
/** From now on, -i and -e select too. */
void op_selector_add_symbols(struct op_selector *selector);
/** Whether a scan has found that there are samples, selected or not. */
bool op_selector_saw_samples(const struct op_selector *selector);
const struct op_focus *op_selector_focus(const struct op_selector *selector);
/** The weight of @event that the last scan would have kept, but for --focus and --ignore. */
uint64_t op_selector_unfocused(const struct op_selector *selector, uint32_t event);
void op_selector_free(struct op_selector *selector);

/**
 * Pass the selected counts to @visit, unfolded, and then set the query's span. The counts of one
 * call differ only in their stacks.
 */
void op_query_scan(struct op_query *query, op_counts_fn *visit, void *context);
/** The same for one repetition. They must be scanned in order, from the first. */
void op_query_scan_run(struct op_query *query, size_t run, op_counts_fn *visit, void *context);
