// One run of ocount, from opening the counters to the last report.
#pragma once

#include "libop/event/plan.h"
#include "utils/ocount/target.h"

struct job {
	const char *output; // NULL for stdout.
	uint64_t interval_ms; // 0 for one report, at the end.
	uint64_t intervals; // Stop after so many; 0 for no limit.
	bool brief, verbose;
};

OP_CHECKED struct op_error *job_run(const struct job *job, const struct op_plan *plan,
				    struct target *target);
