// The layout of text with --group-by.
#pragma once

#include <stdio.h>

#include "pp/query/group.h"

/** @value, safe for a terminal. The caller frees it. */
OP_ALLOCATES char *op_columns_cell(struct op_value value);
/** Write @cells, which are row after row, in @count aligned columns. */
void op_columns_put(const struct op_strings *cells, size_t count, FILE *out);
