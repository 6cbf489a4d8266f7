// Reading the inputs and sessions that a specification names.
#pragma once

#include "pp/query/query.h"

/** The folder in whose samples/ the sessions are looked for. The caller frees it. */
OP_ALLOCATES char *op_query_session_dir(const struct op_query *query);
OP_CHECKED struct op_error *op_query_load(struct op_query *query);
/** The error that scripts know for when those hold nothing. */
OP_CHECKED struct op_error *op_query_no_samples(const struct op_query *query);
