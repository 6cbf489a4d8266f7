// The open counters of a run, and the rows of the report that they add up to.
#pragma once

#include "libop/event/plan.h"
#include "utils/ocount/target.h"

/** What the kernel gives, in its order. The times are nanoseconds. */
struct reading {
	uint64_t value, enabled, running;
};

struct row {
	const char *label;
	uint32_t id; // The CPU or the thread, if they are separated.
	struct reading sum;
	bool some_cores; // A task's event that some cores lack: time on those is no cause to scale.
};

struct counter {
	int fd;
	size_t row;
	bool alternate; // For the same task as the one before, on another type of core.
	struct reading last;
};

/** Zeroed means empty. It borrows from the plan. */
struct counters {
	struct OP_VEC(struct counter) open;
	struct OP_VEC(struct row) rows;
	uint64_t longest; // The most time for which one of them was enabled.
	bool verbose;
	bool user_only; // The kernel is closed to this user.
};

/** Open @plan on @target. A command's counters start when it does; others at once. */
OP_CHECKED struct op_error *counters_open(struct counters *counters, const struct op_plan *plan,
					  const struct target *target);
/** Set each row's sum to what has been counted since the last call. */
OP_CHECKED struct op_error *counters_read(struct counters *counters);
void counters_free(struct counters *counters);
