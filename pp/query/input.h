// One source of samples, told by its content.
#pragma once

#include "libop/record/perfdata.h"

/** Add one item of input: to @profile: a file, a folder, or "-". Its content tells its kind. */
OP_CHECKED struct op_error *op_input_read(const char *path, const struct op_import *import,
					  struct op_profile *profile);
/** Add a folder such as samples/current: our segments and OProfile's sample files both count. */
OP_CHECKED struct op_error *op_samples_read(const char *dir, enum op_detail detail,
					    struct op_profile *profile);
bool op_samples_exist(const char *dir);
