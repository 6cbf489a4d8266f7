// One source of samples, told by its content.
#pragma once

#include "libop/perf/perfdata.h"

/**
 * Read one item of input: a file, a folder, or "-". @import is for perf's recordings. Their counts,
 * and OProfile's, go straight to the profile, whatever else @reading asks.
 */
OP_CHECKED struct op_error *op_input_read(const char *path, const struct op_import *import,
					  const struct op_reading *reading);
/** Read a folder such as samples/current: our segments and OProfile's sample files both count. */
OP_CHECKED struct op_error *op_samples_read(const char *dir, const struct op_reading *reading);
bool op_samples_exist(const char *dir);
