// From the list that --metrics takes to formulas over the events of one machine or profile.
#pragma once

#include "libop/event/formula.h"
#include "libop/event/metrics.h"

#define OP_MAX_METRICS 1000

/** An event that a metric needs. */
struct op_metric_input {
	const char *name; // As the formula has it: NAME or PMU/TERMS/, perhaps with :k or :u.
	const char *pmu; // The type of core that the metric is for, or NULL.
	uint32_t event; // Where op_metric_value() finds its count.
	uint32_t sources; // How many PMUs add up to that count.
};

/** A metric with the others that it uses, and the machine's constants, worked in. */
struct op_bound_metric {
	const char *name; // PMU/NAME/ if it is for one type of core.
	const char *unit;
	enum op_grouping grouping;
	struct op_formula formula;
	struct OP_VEC(struct op_metric_input) inputs; // Distinct. A branch not taken adds none.
};

/** Zeroed means empty. It borrows nothing. */
struct op_bound_metrics {
	struct OP_VEC(struct op_bound_metric) all;
	/** For each member of a group that was left out, a sentence that says why. */
	struct op_strings left_out;
	/** A metrics file of all that was used, each constant as a metric called #NAME. */
	struct op_buffer definitions;
	struct op_pool pool;
};

/** What the names in a formula mean. An error says why there is no such thing here. */
struct op_metric_scope {
	/** Fill in @input's event and sources. */
	struct op_error *(*find_event)(void *context, struct op_metric_input *input);
	/** @name has no '#'. strcmp_cpuid_str(ID) asks for "cpu_is:ID". */
	struct op_error *(*constant)(void *context, const char *name, double *ret);
	void *context;
	bool sampled; // The counts come from samples, so duration_time has no meaning.
};

/**
 * Bind what @lists ask for, each a comma-separated list of names, groups and NAME=FORMULA. The last
 * are added to @known. It is an error if a name, or every member of a group, cannot be had. The
 * caller frees @bound either way.
 */
OP_CHECKED struct op_error *op_metrics_bind(const struct op_strings *lists,
					    struct op_metrics *known,
					    const struct op_metric_scope *scope,
					    struct op_bound_metrics *bound);
/** Append the one definition @metric, which belongs to @known. */
OP_CHECKED struct op_error *op_metric_bind(const struct op_metric *metric,
					   const struct op_metrics *known,
					   const struct op_metric_scope *scope,
					   struct op_bound_metrics *bound);
/** The error for @item, which is neither a metric nor a group, with those that are like it. */
OP_ALLOCATES struct op_error *op_metrics_unknown(const struct op_metrics *known, const char *item);
void op_bound_metrics_free(struct op_bound_metrics *bound);

/**
 * The value in @metric's unit, from @counts, which its inputs index, taken over @seconds. It is NaN
 * where there is none: after a division by 0, or from a count that is NaN.
 */
double op_metric_value(const struct op_bound_metric *metric, const double *counts, double seconds);

/** @value for people: three decimals, more digits if it is small, and "-" for NaN. */
OP_ALLOCATES char *op_metric_text(double value);

/** Cut :k or :u off @name, in place, and say which modes it counts. */
OP_CHECKED struct op_error *op_metric_input_modes(char *name, bool *kernel, bool *user);
