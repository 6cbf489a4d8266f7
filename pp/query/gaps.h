// Warnings of what a selection's totals leave out. Every report gives them, whatever its format.
#pragma once

#include "pp/query/query.h"

/** Warn of the samples that the selected events lack: lost, damaged, expired or never taken. */
void op_query_warn_of_gaps(const struct op_query *query);
/** For a report that shows stacks: warn if many were cut short, or only some samples have one. */
void op_query_warn_of_stacks(const struct op_query *query);
