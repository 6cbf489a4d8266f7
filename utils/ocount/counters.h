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
	double scale; // For metrics: see struct op_planned_event.
	bool some_cores; // A task's event that some cores lack. It is not scaled for time there.
	bool has_counter;
	bool hidden; // A copy of another event, for a metric.
};

#define NO_ROW SIZE_MAX

struct counter {
	int fd;
	size_t row; // NO_ROW for a leader that was not asked for.
	bool alternate; // Its task has an earlier counter for this event, on other CPUs.
	struct reading last;
};

/** Zeroed means empty. It borrows from the plan. */
struct counters {
	struct OP_VEC(struct counter) open;
	struct OP_VEC(struct row) rows; // For each of the plan's events, as many as @columns.
	size_t columns; // The CPUs or threads that are kept apart, or 1.
	uint64_t read_at; // The time of the last reading,
	uint64_t elapsed; // and the nanoseconds that it covers.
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
