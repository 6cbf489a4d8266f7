// What a misspelt name may have meant.
#pragma once

#include "libop/base/error.h"
#include "libop/base/vec.h"

/** Equal but for letter case, and for '.' or '-' in place of '_'. */
bool op_names_alike(const char *a, const char *b);

/** Add "Did you mean A, B or C?" to @err, if any of @names is like @typed. */
OP_CHECKED struct op_error *op_hint_nearest(struct op_error *err, const char *typed,
					    const struct op_strings *names);
