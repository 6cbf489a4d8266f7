// Warnings of filters that match nothing, with what there is to match.
#pragma once

#include "pp/query/query.h"

/**
 * Call it after a fold that tells functions apart, and before -i and -e are applied. It fails for a
 * pattern that is neither a name nor an expression.
 */
OP_CHECKED struct op_error *op_query_check_filters(struct op_query *query);
