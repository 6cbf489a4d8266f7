// --metrics: measures that formulas work out from the weights of several events in one row.
#pragma once

#include "libop/event/bind.h"
#include "pp/query/compare.h"

/** Zeroed means none. */
struct op_view_metrics {
	struct op_bound_metrics bound; // Each input's event is an index in @sums.
	struct OP_VEC(struct op_u32s) sums; // The columns whose weights are added up.
	/** The column that gives the lines their samples and order: cycles, if a metric uses them.
	 */
	uint32_t main_column;
	struct op_strings baseline_names; // For each metric, in a comparison.
	const struct op_comparison *comparison;
};

/** Bind what @lists ask for to @comparison's events. The caller frees @metrics either way. */
OP_CHECKED struct op_error *op_view_metrics_bind(struct op_view_metrics *metrics,
						 const struct op_strings *lists,
						 const struct op_comparison *comparison);
void op_view_metrics_free(struct op_view_metrics *metrics);

/** @metric's value from @measure of @row's cells, scaled for multiplexing; NaN if it has none. */
double op_view_metric(const struct op_view_metrics *metrics, const struct op_bound_metric *metric,
		      const struct op_row *row, enum op_measure measure);
/** The least share of the time, from 0 to 1, for which one of @metric's events was counted. */
double op_view_metric_counted(const struct op_view_metrics *metrics,
			      const struct op_bound_metric *metric);
