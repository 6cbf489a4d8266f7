// --self-contained: putting into a profile what its files would tell.
#pragma once

#include "pp/query/query.h"

/** Add labels for every address in the selected stacks, so that naming them needs no file. */
void op_query_carry_names(struct op_query *query);
