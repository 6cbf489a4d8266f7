// For events that the kernel offers only CPU-wide: dropping the samples of all but the target.
#pragma once

#include "daemon/source/source.h"
#include "libop/perf/decode.h"

/** Set the first member, and zero the rest. */
struct op_target_filter {
	const struct op_source_context *context;
	struct OP_MAP(uint64_t, bool) cgroups; // By id: whether it is the target's, or below it.
};

/** Pass @record on to the recorder, unless it is a sample of a task outside the scope. */
void op_target_filter_convert(struct op_target_filter *filter, const struct op_record *record);
void op_target_filter_free(struct op_target_filter *filter);
