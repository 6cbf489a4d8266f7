// Shared by the parts of op_plan_make(). Others use plan.h.
#pragma once

#include "libop/event/plan.h"
#include "libop/event/spec.h"

struct op_planner {
	const struct op_plan_request *request;
	const struct op_machine *machine;
	struct op_plan *plan;
	bool has_counters;
	const struct op_catalog *catalog; // The request's, or the next member.
	struct op_catalog own; // Left unread while only the timer and its kin are asked for.
};

/* These add counters for the plan's last event. */

/** One on @pmu, which is NULL for a software event. Its configs are left to the caller. */
struct op_planned_counter *op_planner_add_counter(struct op_planner *p, const struct op_pmu *pmu);
/** One for each type of core, for a generic event or, with PERF_TYPE_RAW, a raw code. */
void op_planner_add_on_cores(struct op_planner *p, uint32_t type, uint64_t config);
/** One for each PMU that can count one of @choices. */
OP_CHECKED struct op_error *op_planner_add_choices(struct op_planner *p,
						   const struct op_choices *choices);
/** One for each of @pmus that has the event @name; for a list of FIELD=VALUE, for each. */
OP_CHECKED struct op_error *op_planner_add_named(struct op_planner *p, const struct op_pmus *pmus,
						 const char *name);
/** Join the event to its IBS unit's counter, which is added if it is the first. */
OP_CHECKED struct op_error *op_planner_add_ibs(struct op_planner *p);

/** Give each event of @plan that needs one a register of its own, out of @available. */
OP_CHECKED struct op_error *op_plan_allocate(struct op_plan *plan, uint32_t available);
