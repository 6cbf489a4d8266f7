// ophelp --metrics.
#pragma once

#include "libop/event/catalog.h"

/** Print @catalog's metrics and their groups; with @names, only those metrics and groups. */
OP_CHECKED struct op_error *metrics_print(const struct op_catalog *catalog,
					  const struct op_strings *names);
