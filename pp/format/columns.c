// Text with --group-by or --total: a table for each event, with a column for each measure and each
// key.
#include <inttypes.h>
#include <math.h>

#include "libop/base/text.h"
#include "pp/format/heading.h"
#include "pp/format/summary.h"
#include "pp/query/fields.h"

#define SCALING_THRESHOLD 0.99
#define WIDEST_COLUMN 48 // One long C++ name should not push the other rows off the screen.

// One event's table.
struct grid {
	const struct op_report *report;
	const struct op_view *view;
	const struct op_event *event;
	struct op_amount whole, so_far;
	struct op_buffer cells; // Row after row, safe for a terminal, each with its NUL.
	size_t cell_start; // Of the one being written,
	size_t column; // and its column.
	struct OP_VEC(size_t) widths; // By column.
};

static void end_cell(struct grid *grid)
{
	size_t *width = &grid->widths.at[grid->column];
	*width = OP_MAX(*width, OP_MIN(grid->cells.len - grid->cell_start, WIDEST_COLUMN));
	op_vec_push(&grid->cells, 0);
	grid->cell_start = grid->cells.len;
	grid->column = grid->column + 1 < grid->widths.len ? grid->column + 1 : 0;
}

static void add_cell(struct grid *grid, const char *text)
{
	op_text_add_printable(&grid->cells, text, "");
	end_cell(grid);
}

static void take_cell(struct grid *grid, char *text)
{
	add_cell(grid, text ?: "-");
	free(text);
}

static void add_number(struct grid *grid, uint64_t number)
{
	op_buffer_decimal(&grid->cells, number);
	end_cell(grid);
}

static void add_value(struct grid *grid, struct op_value value)
{
	if (value.type == OP_VALUE_TEXT)
		add_cell(grid, value.text);
	else if (value.type == OP_VALUE_NUMBER)
		add_number(grid, value.number);
	else
		take_cell(grid, op_value_text(value));
}

static void add_title(struct grid *grid, const char *title)
{
	grid->column = grid->widths.len;
	op_vec_push(&grid->widths, 0);
	if (!grid->report->no_header)
		add_cell(grid, title);
	grid->column = 0;
}

// Waits differ so much in length that their number says little.
static bool shows_time(const struct grid *grid)
{
	return op_event_unit(grid->event) == OP_UNIT_WALL_NS;
}

static void add_titles(struct grid *grid)
{
	const struct op_report *report = grid->report;
	if (report->baseline) {
		add_title(grid, "before");
		add_title(grid, "after");
		add_title(grid, "change");
	} else if (report->totals) {
		add_title(grid, "total");
		add_title(grid, "%");
		add_title(grid, "self");
		add_title(grid, "%");
	} else {
		add_title(grid, shows_time(grid) ? "time" : "samples");
		add_title(grid, "%");
	}
	if (!report->baseline && report->accumulated) {
		add_title(grid, shows_time(grid) ? "cum. time" : "cum. samples");
		add_title(grid, "cum. %");
	}
	op_autovec struct op_fields metrics = { 0 };
	op_view_metric_fields(grid->view, NULL, &metrics);
	op_each(metric, &metrics)
		add_title(grid, metric->name);
	for (size_t i = 0; i < report->keys.len; i++)
		add_title(grid, op_key_name(report->keys.at[i]));
}

static void add_change(struct grid *grid, const struct op_cell *cell)
{
	const struct op_table *table = &grid->view->table;
	for (enum op_side side = OP_BEFORE; side < OP_SIDES; side++)
		take_cell(grid,
			  op_weight_text(grid->event, op_cell_amount(table, cell, side).weight));
	take_cell(grid, op_change_text(op_cell_change(table, cell)));
}

static void add_amount(struct grid *grid, struct op_amount amount)
{
	if (shows_time(grid))
		take_cell(grid, op_weight_text(grid->event, amount.weight));
	else
		add_number(grid, amount.samples);
	add_cell(grid, op_percent_text(op_amount_percent(amount, grid->whole), false).text);
}

static void add_metrics(const struct op_view *view, const struct op_row *row,
			struct op_strings *cells)
{
	op_autovec struct op_fields metrics = { 0 };
	op_view_metric_fields(view, row, &metrics);
	op_each(metric, &metrics)
		op_vec_push(cells,
			    op_metric_text(metric->value.type == OP_VALUE_REAL ? metric->value.real
									       : NAN));
}

static void add_entry(struct grid *grid, const struct op_entry *entry)
{
	const struct op_report *report = grid->report;
	op_amount_add(&grid->so_far, entry->cell->amount);
	if (!report->baseline && report->totals)
		add_amount(grid, entry->cell->total);
	if (report->baseline)
		add_change(grid, entry->cell);
	else
		add_amount(grid, entry->cell->amount);
	if (!report->baseline && report->accumulated)
		add_amount(grid, grid->so_far);
	op_autostrings struct op_strings metrics = { 0 };
	add_metrics(grid->view, entry->row, &metrics);
	op_each(metric, &metrics)
		add_cell(grid, *metric);
	for (size_t i = 0; i < report->keys.len; i++)
		add_value(grid, op_view_value(grid->view, entry->row, report->keys.at[i]));
}

static void put_aligned(const struct grid *grid, FILE *out)
{
	op_autovec struct op_buffer line = { 0 };
	for (size_t at = 0; at < grid->cells.len; line.len = 0) {
		op_each(width, &grid->widths) {
			size_t length = strlen((const char *)grid->cells.at + at);
			op_buffer_add(&line, grid->cells.at + at, length);
			if (width != op_vec_last(&grid->widths))
				op_buffer_blanks(&line, OP_MAX(*width, length) - length + 2);
			at += length + 1;
		}
		op_vec_push(&line, '\n');
		fwrite_unlocked(line.at, 1, line.len, out);
	}
}

static void put_line(char *owned, FILE *out)
{
	op_put_name(owned, out);
	putc('\n', out);
	free(owned);
}

static void put_heading(const struct grid *grid, uint32_t column, bool first, FILE *out)
{
	const struct op_query *query = grid->report->query;
	uint32_t event = grid->view->comparison.pairs.at[column].event[OP_AFTER];
	if (grid->report->totals) {
		op_put_summary(grid->report, grid->view, column, out);
		return;
	}
	if (grid->report->baseline) {
		put_line(op_comparison_summary(grid->view, column), out);
		return;
	}
	if (first)
		put_line(op_heading_cpu(query, event), out);
	put_line(op_heading_event(query, event, grid->event->unit_mask), out);
}

static void put_overall_metrics(const struct op_view *view, FILE *out)
{
	op_autostrings struct op_strings values = { 0 };
	add_metrics(view, view->wholes.rows.at, &values);
	char **value = values.at;
	op_each(metric, &view->metrics.bound.all) {
		const char *before = view->request.baseline ? *value++ : "";
		put_line(op_format("Overall %s: %s%s%s%s%s", metric->name, before,
				   *before ? " before, then " : "", *value++,
				   *metric->unit ? " " : "", metric->unit),
			 out);
		double counted = op_view_metric_counted(&view->metrics, metric);
		if (counted < SCALING_THRESHOLD)
			put_line(
				op_format(
					"%s is scaled: its events were counted for %.1f%% of the time",
					metric->name, 100 * counted),
				out);
	}
}

static void put_table(const struct op_report *report, const struct op_view *view, uint32_t column,
		      bool first, FILE *out)
{
	struct grid grid = { report, view, op_view_event(view, column),
			     op_view_whole(view, column)->amount };
	if (!first)
		putc('\n', out);
	if (!report->no_header) {
		put_heading(&grid, column, first, out);
		put_overall_metrics(view, out);
	}
	add_titles(&grid);
	op_each(entry, &view->entries) {
		// Once sorted, entries jump about in the table.
		if (op_vec_last(&view->entries) - entry >= OP_MAP_LOOK_AHEAD) {
			__builtin_prefetch(entry[OP_MAP_LOOK_AHEAD].row);
			__builtin_prefetch(entry[OP_MAP_LOOK_AHEAD].cell);
			__builtin_prefetch(&entry[OP_MAP_LOOK_AHEAD].cell->column);
		}
		if (entry->cell->column == column)
			add_entry(&grid, entry);
	}
	put_aligned(&grid, out);
	op_vec_free(&grid.cells);
	op_vec_free(&grid.widths);
}

struct op_error *op_write_columns(const struct op_report *report, FILE *out)
{
	op_scoped(op_view_free) struct op_view view = { 0 };
	OP_TRY(op_report_build_rows(report, &view));
	if (report->metrics.len && view.comparison.pairs.len) {
		put_table(report, &view, view.metrics.main_column, true, out);
		return NULL;
	}
	for (uint32_t i = 0; i < view.comparison.pairs.len; i++) {
		// One profile's events keep their own order, with samples or not.
		uint32_t column = report->baseline
					  ? i
					  : op_comparison_pair(&view.comparison, OP_AFTER,
							       report->query->events.at[i]);
		put_table(report, &view, column, i == 0, out);
	}
	return NULL;
}
