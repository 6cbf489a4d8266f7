// From what a user typed to what the kernel is asked for.
#pragma once

#include <linux/perf_event.h>

#include "libop/event/table.h"

/** An event as reports will show it. */
struct op_planned_event {
	const char *name;
	const char *spec; // NAME:COUNT:MASK:KERNEL:USER as asked for, the form that daemonrc keeps.
	const char *description, *mask_description;
	const char *asked_name; // If the timer stands in for it; else NULL.
	uint64_t count, asked_count;
	uint32_t code, unit_mask;
	bool kernel, user;
	bool clock; // @count is nanoseconds of CPU time.
	uint32_t counter; // For an IBS event: the counter whose samples it is derived from.
};

/** One thing to open. A hybrid CPU has several for one event; IBS has one for several events. */
struct op_planned_counter {
	/** Type, configs, period, precision and exclusions. What a sample holds is the opener's
	 * choice. */
	struct perf_event_attr attr;
	struct op_u32s cpus; // Where it can be opened; empty means everywhere.
	uint32_t event; // Index in the plan's events; for IBS, the first that it feeds.
	enum op_ibs_unit ibs;
};

struct op_plan {
	const char *cpu_type, *cpu_name; // "timer" and its name where there are no counters.
	uint32_t cpu_family, cpu_model; // For op_ibs_value().
	struct OP_VEC(struct op_planned_event) events;
	struct OP_VEC(struct op_planned_counter) counters;
	const char *notice; // One line for stderr, if the timer stands in for something.
	struct op_pool pool;
};

struct op_plan_request {
	const struct op_strings *specs; // None, or the spec "default": the CPU's default event.
	bool callgraph;
	bool stack_copies; // Samples will carry user stacks, so a stand-in timer is slower.
};

/** Resolve @request for this machine, into a zeroed @plan that the caller frees either way. */
OP_CHECKED struct op_error *op_plan_make(const struct op_plan_request *request,
					 struct op_plan *plan);
void op_plan_free(struct op_plan *plan);
