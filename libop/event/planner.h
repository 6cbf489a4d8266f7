// Shared by the parts of op_plan_make(). Others use plan.h.
#pragma once

#include "libop/event/plan.h"
#include "libop/event/spec.h"

struct op_planner {
	const struct op_plan_request *request;
	const struct op_machine *machine;
	const struct op_warnings *warnings;
	struct op_plan *plan;
	bool has_counters;
	bool live; // The plan is for the running kernel, so events can be tried.
	bool no_stand_in; // Cycles must be cycles: the timer will not do.
	const struct op_catalog *catalog; // The request's, or the next member.
	struct op_catalog own; // Left unread while only the timer and its kin are asked for.
};

/* plan.c: what each name stands for. */

/** The caller frees @p's own catalog. */
void op_planner_init(struct op_planner *p, const struct op_plan_request *request,
		     struct op_plan *plan);
OP_CHECKED struct op_error *op_planner_need_catalog(struct op_planner *p);
/** Add any event but a tracepoint, with its counters. After an error, part of it may be there. */
OP_CHECKED struct op_error *op_planner_add_spec(struct op_planner *p, struct op_event_spec *spec);
/** Add an event, as yet without counters. */
struct op_planned_event *op_planner_add_event(struct op_planner *p,
					      const struct op_event_spec *spec, const char *name,
					      uint64_t code, const char *description);
/** The same for one that no table describes. If @on_core, it takes one of the core's counters. */
OP_CHECKED struct op_error *op_planner_add_untabled(struct op_planner *p,
						    const struct op_event_spec *spec, uint64_t code,
						    const char *description, bool on_core);
/** Call the last event as @spec does. */
void op_planner_rename(struct op_planner *p, const struct op_event_spec *spec);
/** Keep only the first @count events, and their counters. */
void op_planner_truncate(struct op_planner *p, size_t count);

/* plan-named.c and plan-metrics.c. */

/** NAME on the cores, PMU/NAME/, PMU/NAME,FIELD=VALUE,.../ or PMU/FIELD=VALUE,.../. */
OP_CHECKED struct op_error *op_planner_add_sysfs(struct op_planner *p,
						 const struct op_event_spec *spec);
/** Add @text if it is SUBSYSTEM:NAME[:COUNT]. Takes @as_event, why it is no other event. */
OP_CHECKED struct op_error *op_planner_add_tracepoint(struct op_planner *p, const char *text,
						      struct op_error *as_event);
OP_CHECKED struct op_error *op_planner_add_metrics(struct op_planner *p);

/* encode.c. These add counters for the plan's last event. */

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

/* rate.c. */

/** The samples a second to aim at, and the count of cycles that gives about as many. */
uint64_t op_planner_usual_rate(const struct op_planner *p);
uint64_t op_planner_usual_cycles(const struct op_planner *p);
/** The nanoseconds for a timer that stands in for a count of @cycles. It is never the faster. */
uint64_t op_planner_timer_period(const struct op_planner *p, uint64_t cycles);
/** Warn if @event's count asks for far more samples than usual. */
void op_planner_check_cost(const struct op_planner *p, const struct op_planned_event *event);

/* group.c and allocate.c. */

/** Whether @events can run together: 0 or the errno, as op_trial_run(). 0 unless @p is live. */
int op_planner_try(const struct op_planner *p, const struct op_u32s *events);
/** Group the events of each metric, and give every counter its leader. */
void op_planner_group(struct op_planner *p);
/** Give each event of @plan that needs one a register of its own, out of @available. */
OP_CHECKED struct op_error *op_plan_allocate(struct op_plan *plan, uint32_t available);
/** Whether @counter is a clock counted for one mode: Linux would count both all the same. */
bool op_planner_ignores_modes(const struct op_planner *p, const struct op_planned_counter *counter);
