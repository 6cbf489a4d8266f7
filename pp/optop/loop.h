// optop's two main loops: on a terminal, and in batch mode.
#pragma once

#include "pp/optop/options.h"

/** Show what @options say until the user quits, the iterations are over, or a signal ends it. */
OP_CHECKED struct op_error *op_top_run(const struct op_top_options *options);
