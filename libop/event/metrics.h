// The definitions of metrics, as a CPU type's file "metrics" gives them: see reprofile-events(5).
#pragma once

#include "libop/base/buffer.h"
#include "libop/base/error.h"
#include "libop/base/pool.h"

/** Metrics may be defined by others, to this depth. */
#define OP_METRIC_MAX_DEPTH 64

/** When a metric's events may be opened as one group. */
enum op_grouping {
	OP_GROUPING_ALWAYS,
	OP_GROUPING_NEVER,
	OP_GROUPING_WITHOUT_WATCHDOG, // Only while the NMI watchdog leaves its counter free.
	OP_GROUPING_WITHOUT_SMT,
};

struct op_metric {
	const char *name, *description, *formula;
	const char *groups; // Separated by commas; or NULL.
	const char *pmu; // The type of core that it is for; NULL for all.
	const char *unit; // Of the formula's value times @scale; may be empty.
	double scale;
	enum op_grouping grouping;

	const char *file; // NULL unless it was read from one.
	unsigned line;
};

/** Zeroed means empty. Of several with one name and PMU, the first counts. */
struct op_metrics {
	struct OP_VEC(struct op_metric) all;
	struct op_pool pool;
};

/**
 * Append the metrics of @cpu_type, which need not have any. Each file comes from the first of
 * @roots that has it; NULL means op_event_roots(). Formulas are parsed only when they are used.
 */
OP_CHECKED struct op_error *op_metrics_load(const struct op_strings *roots, const char *cpu_type,
					    struct op_metrics *metrics);
/** The same for the content of such a file, without includes. @name is for messages. */
OP_CHECKED struct op_error *op_metrics_parse(const char *text, const char *name,
					     struct op_metrics *metrics);
/** Append ipc and the miss ratios; and @with_topdown, Intel's top-down unless one is there. */
void op_metrics_add_builtin(struct op_metrics *metrics, bool with_topdown);
void op_metrics_free(struct op_metrics *metrics);

/** Append "FILE:LINE: CAUSE" to @faults for each fault, like op_event_table_lint(). */
void op_metrics_lint(const struct op_strings *roots, const char *cpu_type,
		     struct op_strings *faults);

/** The metric @name, in either case, for the cores @pmu or else for all; or NULL. */
const struct op_metric *op_metrics_find(const struct op_metrics *metrics, const char *name,
					const char *pmu);
bool op_metric_in_group(const struct op_metric *metric, const char *group);
/** Append @metric as a file would have it, without its description. */
void op_metric_format(const struct op_metric *metric, struct op_buffer *out);
