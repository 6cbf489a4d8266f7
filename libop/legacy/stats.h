// A session's stats/ folder: one number a file, about the samples that are not in the others.
#pragma once

#include "libop/base/error.h"
#include "libop/model/profile.h"

/** Add @dir/stats to the tallies. It does not say which event lost samples: @event gets them. */
void op_legacy_stats_read(const char *dir, uint32_t event, struct op_profile *profile,
			  const struct op_warnings *warnings);
OP_CHECKED struct op_error *op_legacy_stats_write(const char *dir,
						  const struct op_profile *profile);
