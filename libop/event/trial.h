// Asking the kernel what this machine's PMUs can do, by opening events for an instant.
#pragma once

#include "libop/event/plan.h"

/**
 * Open @counters, which are of one PMU, as a group led by the first, and run it. Returns 0 or the
 * errno; ENOSPC if the kernel took the group but found no room for it on the counters.
 */
int op_trial_run(const struct op_planned_counter *counters, size_t count);
