// Saying in two lines what a report is about.
#include "pp/format/summary.h"

#include <inttypes.h>
#include <math.h>

#include "libop/base/buffer.h"
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "pp/format/heading.h"
#include "pp/query/select.h"

char *op_weight_text(const struct op_event *event, uint64_t weight)
{
	return op_event_unit(event) == OP_UNIT_EVENTS
		       ? op_format("%" PRIu64, weight)
		       : op_format("%.3fs", (double)weight / OP_SECOND);
}

char *op_change_text(struct op_change change)
{
	if (!change.significant)
		return op_strdup("unchanged");
	return isfinite(change.percent) ? op_format("%+.1f%%", change.percent) : op_strdup("new");
}

static void add_side(struct op_buffer *line, const struct op_view *view, uint32_t column,
		     enum op_side side)
{
	struct op_amount amount = op_cell_amount(&view->wholes, op_view_whole(view, column), side);
	op_autofree char *weight = op_weight_text(op_view_event(view, column), amount.weight);
	op_buffer_printf(line, "%s %s (%" PRIu64 " samples", weight,
			 side == OP_BEFORE ? "before" : "after", amount.samples);
	if (view->table.runs[side] > 1)
		op_buffer_printf(line, ", the mean of %" PRIu32 " runs", view->table.runs[side]);
	op_buffer_printf(line, ")");
}

char *op_comparison_summary(const struct op_view *view, uint32_t column)
{
	op_autofree char *change =
		op_change_text(op_cell_change(&view->wholes, op_view_whole(view, column)));
	struct op_buffer line = { 0 };
	op_buffer_printf(&line, "%s: ", view->comparison.pairs.at[column].title);
	add_side(&line, view, column, OP_BEFORE);
	op_buffer_printf(&line, ", ");
	add_side(&line, view, column, OP_AFTER);
	op_buffer_printf(&line, ": %s", change);
	return op_buffer_steal_text(&line);
}

static void add_programs(struct op_buffer *line, const struct op_query *query, uint32_t event)
{
	op_automap struct OP_MAP(const char *, uint64_t) programs = { 0 };
	op_each(count, &query->counts) {
		uint32_t app = op_profile_task(&query->profile, count->task)->app;
		const char *name =
			app == OP_NONE ? NULL : op_profile_image(&query->profile, app)->name;
		if (name && count->event == event)
			*op_map_slot(&programs, name) += count->weight;
	}
	if (!programs.len)
		return;
	__auto_type busiest = programs.at;
	op_each(program, &programs)
		busiest = program->value > busiest->value ? program : busiest;
	op_buffer_printf(line, ", in %s", op_path_base(busiest->key));
	if (programs.len > 1)
		op_buffer_printf(line, " and %zu more", programs.len - 1);
}

static char *describe_selection(const struct op_view *view, uint32_t column)
{
	static const char *const units[] = { [OP_UNIT_EVENTS] = "events",
					     [OP_UNIT_CPU_NS] = "of CPU time",
					     [OP_UNIT_WALL_NS] = "of threads' time" };
	const struct op_query *query = view->request.query;
	const struct op_event_pair *pair = &view->comparison.pairs.at[column];
	const struct op_event *event = op_view_event(view, column);
	struct op_amount whole = op_view_whole(view, column)->amount;
	op_autofree char *weight = op_weight_text(event, whole.weight);
	struct op_buffer line = { 0 };
	op_buffer_printf(&line, "%s: %" PRIu64 " samples", pair->title, whole.samples);
	if (!op_event_is_timer_interrupt(event))
		op_buffer_printf(&line, ", %s %s", weight, units[op_event_unit(event)]);
	add_programs(&line, query, pair->event[OP_AFTER]);
	if (query->options->focus.len || query->options->ignore.len) {
		struct op_amount all = { .weight = op_selector_unfocused(query->selector,
									 pair->event[OP_AFTER]) };
		op_buffer_printf(&line, "; %.1f%% of the profile", op_amount_percent(whole, all));
	}
	return op_buffer_steal_text(&line);
}

static void add_recording(struct op_buffer *line, const struct op_query *query, uint32_t event)
{
	const struct op_time_span *span = &query->span;
	op_autofree char *start = op_local_time_text(span->first);
	if (span->first >= OP_EARLIEST_DATE)
		op_buffer_printf(line, "%s, ", start);
	if (span->end > span->first && op_query_runs(query) == 1)
		op_buffer_printf(line, "for %.1f s, ",
				 (double)(span->end - span->first) / OP_SECOND);

	const struct op_tally *tally = op_profile_tally(&query->profile, event);
	uint64_t missing = tally->lost + tally->damaged + tally->expired;
	if (missing)
		op_buffer_printf(line, "%" PRIu64 " samples lost", missing);
	else
		op_buffer_printf(line, "no samples lost");
	if (tally->throttles)
		op_buffer_printf(line, ", throttled");
	op_autovec struct op_event_totals totals = { 0 };
	op_query_totals(query, &totals);
	const struct op_event_total *total = &totals.at[event];
	if (total->truncated)
		op_buffer_printf(line, ", %" PRIu64 " stacks truncated", total->truncated);
	if (total->amount.samples && total->flat == total->amount.samples)
		op_buffer_printf(line, ", no stacks (operf -g records them)");
}

static void put_quietly(const struct op_report *report, const char *line, FILE *out)
{
	fputs(op_terminal_style(&report->terminal, OP_STYLE_QUIET), out);
	op_put_name(line, out);
	fprintf(out, "%s\n", op_terminal_style(&report->terminal, OP_STYLE_PLAIN));
}

void op_put_summary(const struct op_report *report, const struct op_view *view, uint32_t column,
		    FILE *out)
{
	const struct op_comparison *comparison = &view->comparison;
	op_autofree char *what = report->baseline ? op_comparison_summary(view, column)
						  : describe_selection(view, column);
	op_autovec struct op_buffer when = { 0 };
	for (enum op_side side = comparison->first; side < OP_SIDES; side++) {
		if (report->baseline)
			op_buffer_printf(&when, side == OP_BEFORE ? "Before: " : ". After: ");
		add_recording(&when, comparison->query[side],
			      comparison->pairs.at[column].event[side]);
	}
	put_quietly(report, what, out);
	put_quietly(report, op_buffer_text(&when), out);
}
