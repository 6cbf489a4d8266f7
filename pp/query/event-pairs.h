// Which event of one profile is compared with which of the other.
#pragma once

#include "pp/query/compare.h"

/** Fill the pairs of @comparison, which has its queries. */
OP_CHECKED struct op_error *op_pair_events(struct op_comparison *comparison);

/**
 * Warn where the two were not recorded alike: of events that have no partner, and of partners that
 * cover other modes. With @uses_stacks, also if only one of them has stacks.
 */
void op_warn_of_unlike_events(struct op_query *before, struct op_query *after, bool uses_stacks);
