// Binding metrics to a profile's events, and evaluating them for a row.
#include "pp/query/metrics.h"

#include <math.h>

#include "libop/base/text.h"
#include "libop/event/builtin.h"
#include "libop/event/plan.h"
#include "pp/query/metric-events.h"

struct binding {
	struct op_view_metrics *metrics;
	struct op_catalog catalog;
	bool has_catalog;
};

static void binding_free(struct binding *binding)
{
	op_catalog_free(&binding->catalog);
}

static struct op_error *find_event(void *context, struct op_metric_input *input)
{
	struct binding *binding = context;
	struct op_view_metrics *metrics = binding->metrics;
	input->event = (uint32_t)metrics->sums.len;
	return op_metric_columns(metrics->comparison,
				 binding->has_catalog ? &binding->catalog : NULL, input,
				 op_vec_extend(&metrics->sums, 1));
}

static struct op_error *no_constant(OP_UNUSED void *context, const char *name,
				    OP_UNUSED double *ret)
{
	return op_error_hint(op_error_new("the profile does not say what #%s was", name),
			     "'operf --metrics' stores the constants that a metric needs.");
}

// Those that the recorder stored come first, then those of the processor's table, if we have it.
static struct op_error *load_known(struct binding *binding, struct op_metrics *known)
{
	const struct op_comparison *comparison = binding->metrics->comparison;
	const struct op_query *query = comparison->query[OP_AFTER];
	op_each(origin, &query->profile.origins)
		if (origin->key.metrics)
			OP_TRY(op_metrics_parse(origin->key.metrics, "the profile's metrics",
						known));
	const char *type =
		comparison->pairs.len
			? op_query_origin(query, op_comparison_event(comparison, 0)->origin)
				  ->cpu_type
			: NULL;
	op_auto(op_error) unknown = type ? op_catalog_open(NULL, type, &binding->catalog) : NULL;
	binding->has_catalog = type && !unknown;
	if (binding->has_catalog)
		OP_TRY(op_catalog_metrics(&binding->catalog, known));
	op_metrics_add_builtin(known, true);
	return NULL;
}

static const struct op_event *first_event(const struct op_view_metrics *metrics,
					  const struct op_metric_input *input)
{
	return op_comparison_event(metrics->comparison, metrics->sums.at[input->event].at[0]);
}

static void warn_of_mixed_modes(const struct op_view_metrics *metrics,
				const struct op_bound_metric *metric)
{
	const struct op_event *first = NULL;
	op_each(input, &metric->inputs) {
		const struct op_event *event = first_event(metrics, input);
		if (op_text_ends_with(input->name, ":u") || op_text_ends_with(input->name, ":k"))
			continue;
		first = first ?: event;
		if ((first->flags ^ event->flags) & (OP_EVENT_KERNEL | OP_EVENT_USER)) {
			op_warn("metric %s relates %s and %s, which were not sampled in the same modes",
				metric->name, first->name, event->name);
			return;
		}
	}
}

static uint32_t choose_main_column(const struct op_view_metrics *metrics)
{
	uint32_t first = OP_NONE;
	op_each(metric, &metrics->bound.all) {
		op_each(input, &metric->inputs) {
			uint32_t column = metrics->sums.at[input->event].at[0];
			if (op_streq(op_generic_name(input->name), "cycles"))
				return column;
			first = first == OP_NONE ? column : first;
		}
	}
	return first == OP_NONE ? 0 : first;
}

struct op_error *op_view_metrics_bind(struct op_view_metrics *metrics,
				      const struct op_strings *lists,
				      const struct op_comparison *comparison)
{
	metrics->comparison = comparison;
	op_scoped(binding_free) struct binding binding = { metrics };
	op_scoped(op_metrics_free) struct op_metrics known = { 0 };
	OP_TRY(load_known(&binding, &known));
	const struct op_metric_scope scope = { find_event, no_constant, &binding, .sampled = true };
	OP_TRY(op_metrics_bind(lists, &known, &scope, &metrics->bound));
	op_each(reason, &metrics->bound.left_out)
		op_warn("%s", *reason);
	op_each(metric, &metrics->bound.all) {
		warn_of_mixed_modes(metrics, metric);
		op_vec_push(&metrics->baseline_names, op_format("baseline_%s", metric->name));
	}
	metrics->main_column = choose_main_column(metrics);
	return NULL;
}

void op_view_metrics_free(struct op_view_metrics *metrics)
{
	op_bound_metrics_free(&metrics->bound);
	op_each(columns, &metrics->sums)
		op_vec_free(columns);
	op_vec_free(&metrics->sums);
	op_strings_free(&metrics->baseline_names);
}

static double share_counted(const struct op_comparison *comparison, enum op_side side,
			    uint32_t column)
{
	const struct op_tally *tally = op_profile_tally(&comparison->query[side]->profile,
							comparison->pairs.at[column].event[side]);
	return tally->running_ns < tally->enabled_ns
		       ? (double)tally->running_ns / (double)tally->enabled_ns
		       : 1;
}

double op_view_metric(const struct op_view_metrics *metrics, const struct op_bound_metric *metric,
		      const struct op_row *row, enum op_measure measure)
{
	enum op_side side = measure < OP_MEASURE_BASELINE ? OP_AFTER : OP_BEFORE;
	op_autofree double *counts = op_calloc(metrics->sums.len, sizeof(*counts));
	op_each(input, &metric->inputs)
		op_each(column, &metrics->sums.at[input->event])
			counts[input->event] +=
				(double)op_row_cell(row, *column)->of[measure].weight /
				share_counted(metrics->comparison, side, *column);
	return op_metric_value(metric, counts, NAN);
}

double op_view_metric_counted(const struct op_view_metrics *metrics,
			      const struct op_bound_metric *metric)
{
	const struct op_comparison *comparison = metrics->comparison;
	double least = 1;
	for (enum op_side side = comparison->first; side < OP_SIDES; side++)
		op_each(input, &metric->inputs)
			op_each(column, &metrics->sums.at[input->event])
				least = fmin(least, share_counted(comparison, side, *column));
	return least;
}
