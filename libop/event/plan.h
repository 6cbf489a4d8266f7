// From what a user typed to what the kernel is asked for.
#pragma once

#include <linux/perf_event.h>

#include "libop/event/bind.h"
#include "libop/event/catalog.h"

#define OP_MAX_LISTED_EVENTS 24

/** An event as reports will show it. */
struct op_planned_event {
	const char *name;
	const char *spec; // NAME:COUNT:MASK:KERNEL:USER as asked for, the form that daemonrc keeps.
	const char *label; // NAME, with only the mask and the modes that were typed.
	const char *description, *mask_description;
	const char *asked_name; // If the timer stands in for it; else NULL.
	uint64_t count, asked_count;
	uint32_t code, unit_mask;
	const char *mask_name; // If the mask was given or defaulted by name; else NULL.
	struct op_modifiers modifiers;
	bool kernel, user;
	bool clock; // @count is nanoseconds of CPU time.
	bool wall; // And of time off the CPU: the recorder follows waits too.
	bool frequency; // @count is samples a second.
	bool weighted; // Its samples differ in weight all the same.
	bool copy; // Counting: an earlier event again, for a metric of another group.
	double scale; // For metrics: what sysfs says to multiply its count by, or 1.
	enum op_ibs_unit ibs;
	uint32_t counter; // For an IBS event: the counter whose samples it is derived from.
	uint32_t registers; // A bit for each general register of the core that it can use, if any.
	uint32_t allocated; // With allocate_counters: the number of the one that it got.
};

/** One thing to open. A hybrid CPU has several for one event; IBS has one for several events. */
struct op_planned_counter {
	/** Type, configs, period, precision and exclusions. sample_type has only what they need. */
	struct perf_event_attr attr;
	struct op_u32s cpus; // Where it can be opened; empty means everywhere.
	uint32_t event; // Index in the plan's events; for IBS, the first that it feeds.
	/** IBS may sample modes that an event leaves out: go by the event's kernel and user. */
	enum op_ibs_unit ibs;
	const char *pmu;
	bool shared; // It counts for a whole package or cache, never for a task.
	bool per_cpu; // Even for a task, it must be opened on each of its CPUs.

	/** The index of the counter whose group it joins, and which is opened first; or its own. */
	uint32_t leader;
	/**
	 * It is there for its group's sake, and counts nothing for @event. If it samples, its
	 * samples read the group, whose other members only count.
	 */
	bool helper;
};

struct op_plan {
	const char *cpu_type, *cpu_name; // "timer" and its name where there are no counters.
	uint32_t cpu_family, cpu_model; // For op_ibs_value().
	struct OP_VEC(struct op_planned_event) events;
	struct OP_VEC(struct op_planned_counter) counters;
	struct op_bound_metrics metrics; // Their inputs index the events.
	const char *definitions; // Theirs, as text for the profile; NULL without metrics.
	const char *notice; // One line for stderr, if the timer stands in for something.
	struct op_pool pool;
};

struct op_plan_request {
	const struct op_strings *specs; // The spec "default" is the CPU's default event.
	bool callgraph;
	bool wall; // Add WALL, unless the specs have it.
	bool stack_copies; // Samples will carry user stacks, so default rates are lower.

	/** opcontrol's rule: the events are distinct, and fit the core's counters together. */
	bool allocate_counters;
	/**
	 * operf's and ocount's rules: each spec may be a comma-separated list; they are sorted,
	 * repeats are dropped, and there are at most OP_MAX_LISTED_EVENTS. Counts are decimal, and
	 * a mask of 0 that an event cannot take means its default.
	 */
	bool event_lists;
	bool counting; // Specs have no COUNT, and nothing is sampled.
	bool names_only; // Only look the events up: plan no counters, and let no timer stand in.
	/** As --metrics takes them. With neither these nor specs, the default event is planned. */
	const struct op_strings *metrics;
	bool per_task; // Counting is for tasks, not for CPUs.
	bool whole_machine; // Everything on every CPU is counted or sampled.
	bool warn_of_cost; // Of counts that ask for very many samples.
	const struct op_warnings *warnings;

	const struct op_machine *machine; // NULL: op_machine_host().
	const struct op_catalog *catalog; // One that is open, perhaps for another CPU; or NULL.
};

/** Resolve @request for this machine, into a zeroed @plan that the caller frees either way. */
OP_CHECKED struct op_error *op_plan_make(const struct op_plan_request *request,
					 struct op_plan *plan);
void op_plan_free(struct op_plan *plan);
/** Its one WALL event, or NULL. Borrowed. */
const struct op_planned_event *op_plan_wall(const struct op_plan *plan);

/** Append the metrics of @catalog's processor, those of its highest layer first. */
OP_CHECKED struct op_error *op_catalog_metrics(const struct op_catalog *catalog,
					       struct op_metrics *metrics);
/** Why @metric, one of @known, cannot be had under @request, which has a catalog; or NULL. */
OP_CHECKED struct op_error *op_plan_check_metric(const struct op_plan_request *request,
						 const struct op_metrics *known,
						 const struct op_metric *metric);
