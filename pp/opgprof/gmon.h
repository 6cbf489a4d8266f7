// gprof's input: a histogram of addresses, and the calls between them.
#pragma once

#include "libop/base/buffer.h"
#include "pp/query/names.h"
#include "pp/query/open.h"

/** Append the file for @query, which must come down to one image and one event. */
OP_CHECKED struct op_error *op_gmon_build(struct op_query *query, struct op_buffer *out);
