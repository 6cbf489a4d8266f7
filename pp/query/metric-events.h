// Finding among a profile's events the one that a formula names.
#pragma once

#include "libop/event/bind.h"
#include "libop/event/catalog.h"
#include "pp/query/compare.h"

/**
 * Append to @columns the pairs of @comparison that add up to @input: one, or one for each type of
 * core. @catalog is the profiled processor's, or NULL. An error says why there is none.
 */
OP_CHECKED struct op_error *op_metric_columns(const struct op_comparison *comparison,
					      const struct op_catalog *catalog,
					      const struct op_metric_input *input,
					      struct op_u32s *columns);
