// Warnings of filters that match nothing, with what there is to match.
#pragma once

#include "pp/query/query.h"

/** Call it after a fold that tells functions apart, and before -i and -e are applied. */
void op_query_warn_of_unmatched(struct op_query *query);
