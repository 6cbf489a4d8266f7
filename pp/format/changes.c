// { A } { B } with --group-by, as text, JSON or CSV.
#include "pp/query/changes.h"

#include <inttypes.h>
#include <math.h>

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "pp/format/columns.h"
#include "pp/format/csv.h"
#include "pp/format/format.h"
#include "pp/format/json.h"

#define CHANGES op_scoped(op_changes_free) struct op_changes

static struct op_error *collect(const struct op_report *report, struct op_changes *changes)
{
	return op_changes_collect(changes, report->baseline, report->query, &report->keys);
}

/** In percent of the cost before; not finite if there was none. */
static double percent_change(const struct op_change *change)
{
	double before = change->cost[OP_BEFORE];
	return before > 0 ? 100 * (change->cost[OP_AFTER] - before) / before : NAN;
}

/* JSON and CSV */

enum {
	SAMPLES,
	BASELINE_SAMPLES,
	COST,
	BASELINE_COST,
	CHANGE,
	FIGURES
};

static const char *const figure_names[FIGURES] = { "samples", "baseline_samples", "cost",
						   "baseline_cost", "change" };

/** Append the numbers as text; NULL for one that has no value. */
static void add_figures(const struct op_change *change, struct op_strings *figures)
{
	char **figure = op_vec_extend(figures, FIGURES);
	figure[SAMPLES] = op_format("%" PRIu64, change->samples[OP_AFTER]);
	figure[BASELINE_SAMPLES] = op_format("%" PRIu64, change->samples[OP_BEFORE]);
	figure[COST] = op_format("%.0f", change->cost[OP_AFTER]);
	figure[BASELINE_COST] = op_format("%.0f", change->cost[OP_BEFORE]);
	if (isfinite(percent_change(change)))
		figure[CHANGE] = op_format("%.6g", percent_change(change));
}

static struct json_object *row_object(const struct op_changes *changes,
				      const struct op_change_row *row)
{
	struct json_object *object = json_object_new_object();
	op_json_add(object, "event",
		    op_json_text(op_comparison_event(&changes->comparison, row->pair)->name));
	for (size_t i = 0; i < changes->keys->len; i++)
		op_json_add(object, op_key_name(changes->keys->at[i]),
			    op_json_value(changes->values.at[row->values + i]));
	op_autostrings struct op_strings figures = { 0 };
	add_figures(&row->change, &figures);
	for (size_t i = 0; i < FIGURES; i++) {
		const char *text = figures.at[i];
		op_json_add(object, figure_names[i],
			    text ? json_object_new_double_s(strtod(text, NULL), text) : NULL);
	}
	op_json_add(object, "significant",
		    json_object_new_boolean(op_change_is_significant(&row->change)));
	return object;
}

static void put_json_side(const struct op_query *query, const char *prefix, FILE *out)
{
	op_autovec struct op_event_totals totals = { 0 };
	op_query_totals(query, &totals);
	uint64_t lost = 0;
	op_each(event, &query->events)
		lost += op_profile_tally(&query->profile, *event)->lost;
	fprintf(out, "\"%sevents\":", prefix);
	op_json_put(op_json_events(query, &totals), out);
	fprintf(out, ",\"%slost\":%" PRIu64 ",\n", prefix, lost);
}

struct op_error *op_compare_json(const struct op_report *report, FILE *out)
{
	CHANGES changes = { 0 };
	OP_TRY(collect(report, &changes));
	putc('{', out);
	put_json_side(report->query, "", out);
	put_json_side(report->baseline, "baseline_", out);
	fputs("\"rows\":[", out);
	op_each(row, &changes.rows) {
		fputs(row == changes.rows.at ? "\n" : ",\n", out);
		op_json_put(row_object(&changes, row), out);
	}
	fputs("]}\n", out);
	return NULL;
}

struct op_error *op_compare_jsonl(const struct op_report *report, FILE *out)
{
	CHANGES changes = { 0 };
	OP_TRY(collect(report, &changes));
	op_each(row, &changes.rows) {
		op_json_put(row_object(&changes, row), out);
		putc('\n', out);
	}
	return NULL;
}

static void put_csv_row(const struct op_changes *changes, const struct op_change_row *row,
			FILE *out)
{
	op_csv_put(op_comparison_event(&changes->comparison, row->pair)->name, out);
	for (size_t i = 0; i < changes->keys->len; i++) {
		op_autofree char *text = op_value_text(changes->values.at[row->values + i]);
		putc(',', out);
		op_csv_put(text, out);
	}
	op_autostrings struct op_strings figures = { 0 };
	add_figures(&row->change, &figures);
	op_each(figure, &figures)
		fprintf(out, ",%s", *figure ?: "");
	fputs(op_change_is_significant(&row->change) ? ",true\n" : ",false\n", out);
}

struct op_error *op_compare_csv(const struct op_report *report, FILE *out)
{
	CHANGES changes = { 0 };
	OP_TRY(collect(report, &changes));
	if (!report->no_header) {
		fputs("event", out);
		for (size_t i = 0; i < report->keys.len + FIGURES; i++)
			fprintf(out, ",%s",
				i < report->keys.len ? op_key_name(report->keys.at[i])
						     : figure_names[i - report->keys.len]);
		fputs(",significant\n", out);
	}
	op_each(row, &changes.rows)
		put_csv_row(&changes, row, out);
	return NULL;
}

/* Text */

static char *cost_text(const struct op_event *event, double cost)
{
	return event->flags & OP_EVENT_CLOCK ? op_format("%.3fs", cost / OP_SECOND)
					     : op_format("%.0f", cost);
}

static void add_cells(const struct op_event *event, const struct op_change *change,
		      struct op_strings *cells)
{
	op_vec_push(cells, cost_text(event, change->cost[OP_BEFORE]));
	op_vec_push(cells, cost_text(event, change->cost[OP_AFTER]));
	if (!op_change_is_significant(change))
		op_vec_push(cells, op_strdup("unchanged"));
	else if (isfinite(percent_change(change)))
		op_vec_push(cells, op_format("%+.1f%%", percent_change(change)));
	else
		op_vec_push(cells, op_strdup("new"));
}

static void put_heading(const struct op_event *event, const struct op_change *total, FILE *out)
{
	op_autostrings struct op_strings words = { 0 };
	add_cells(event, total, &words);
	op_autofree char *name = op_text_printable(event->name, "");
	fprintf(out, "%s: %s before (%" PRIu64 " samples), %s after (%" PRIu64 " samples): %s\n",
		name, words.at[0], total->samples[OP_BEFORE], words.at[1], total->samples[OP_AFTER],
		words.at[2]);
}

static void put_table(const struct op_report *report, const struct op_changes *changes,
		      uint32_t pair, FILE *out)
{
	static const char *const titles[] = { "before", "after", "change" };
	const struct op_event *event = op_comparison_event(&changes->comparison, pair);
	op_autostrings struct op_strings cells = { 0 };
	if (!report->no_header) {
		put_heading(event, &changes->totals.at[pair], out);
		for (size_t i = 0; i < OP_ARRAY_LEN(titles); i++)
			op_vec_push(&cells, op_strdup(titles[i]));
		for (size_t i = 0; i < report->keys.len; i++)
			op_vec_push(&cells, op_strdup(op_key_name(report->keys.at[i])));
	}
	op_each(row, &changes->rows) {
		if (row->pair != pair)
			continue;
		add_cells(event, &row->change, &cells);
		for (size_t i = 0; i < report->keys.len; i++)
			op_vec_push(&cells, op_columns_cell(changes->values.at[row->values + i]));
	}
	op_columns_put(&cells, OP_ARRAY_LEN(titles) + report->keys.len, out);
}

struct op_error *op_compare_columns(const struct op_report *report, FILE *out)
{
	CHANGES changes = { 0 };
	OP_TRY(collect(report, &changes));
	for (uint32_t pair = 0; pair < changes.comparison.pairs.len; pair++) {
		if (pair > 0)
			putc('\n', out);
		put_table(report, &changes, pair, out);
	}
	return NULL;
}
