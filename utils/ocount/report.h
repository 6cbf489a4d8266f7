// ocount's two layouts.
#pragma once

#include <stdio.h>

#include "utils/ocount/counters.h"

struct report {
	const struct counters *counters;
	const struct target *target;
	bool brief;
	uint64_t interval_ms; // 0 for the total of a whole run.
	const struct op_bound_metrics *metrics; // May be NULL.
	uint64_t now; // For an interval: its end, in nanoseconds since the epoch.
};

void report_print(const struct report *report, FILE *out);
