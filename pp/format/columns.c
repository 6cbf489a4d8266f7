// Text with --group-by: a table for each event, with a column for each key.
#include "pp/format/columns.h"

#include <inttypes.h>

#include "libop/base/text.h"
#include "pp/format/format.h"
#include "pp/format/heading.h"

#define WIDEST_COLUMN 48 // One long C++ name should not push the other rows off the screen.

struct columns {
	struct op_strings cells; // Row after row, safe for a terminal.
	size_t len;
};

static void add_titles(const struct op_report *report, struct columns *columns)
{
	static const char *const titles[] = { "samples", "%", "cum. samples", "cum. %" };
	size_t amounts = report->accumulated ? 4 : 2;
	columns->len = amounts + report->keys.len;
	for (size_t i = 0; i < columns->len && !report->no_header; i++)
		op_vec_push(&columns->cells,
			    op_strdup(i < amounts ? titles[i]
						  : op_key_name(report->keys.at[i - amounts])));
}

static void add_amount(struct columns *columns, struct op_amount amount, struct op_amount whole)
{
	op_vec_push(&columns->cells, op_format("%" PRIu64, amount.samples));
	op_vec_push(&columns->cells,
		    op_strdup(op_percent_text(op_amount_percent(amount, whole), false).text));
}

static void add_keys(const struct op_report *report, struct columns *columns,
		     const struct op_group *group)
{
	for (size_t i = 0; i < report->keys.len; i++)
		op_vec_push(&columns->cells,
			    op_columns_cell(op_key_value(report->query, report->keys.at[i],
							 &group->example)));
}

char *op_columns_cell(struct op_value value)
{
	op_autofree char *text = op_value_text(value);
	return op_text_printable(text ?: "-", "");
}

void op_columns_put(const struct op_strings *cells, size_t count, FILE *out)
{
	op_autofree size_t *widths = op_calloc(count, sizeof(size_t));
	for (size_t i = 0; i < cells->len; i++) {
		size_t width = OP_MIN(strlen(cells->at[i]), WIDEST_COLUMN);
		widths[i % count] = OP_MAX(widths[i % count], width);
	}
	for (size_t i = 0; i < cells->len; i++) {
		if ((i + 1) % count)
			fprintf(out, "%-*s  ", (int)widths[i % count], cells->at[i]);
		else
			fprintf(out, "%s\n", cells->at[i]);
	}
}

static void put_line(char *owned, FILE *out)
{
	op_put_name(owned, out);
	putc('\n', out);
	free(owned);
}

static void put_event(const struct op_report *report, const struct op_groups *groups,
		      uint32_t event, struct op_amount whole, FILE *out)
{
	struct columns columns = { 0 };
	struct op_amount so_far = { 0 };
	add_titles(report, &columns);
	op_each(group, groups) {
		if (group->example.event != event)
			continue;
		op_amount_add(&so_far, group->amount);
		add_amount(&columns, group->amount, whole);
		if (report->accumulated)
			add_amount(&columns, so_far, whole);
		add_keys(report, &columns, group);
	}
	op_columns_put(&columns.cells, columns.len, out);
	op_strings_free(&columns.cells);
}

struct op_error *op_write_columns(const struct op_report *report, FILE *out)
{
	const struct op_query *query = report->query;
	op_autovec struct op_groups groups = { 0 };
	op_autovec struct op_event_totals totals = { 0 };
	op_report_groups(report, &groups, &totals);
	op_each(event, &query->events) {
		uint32_t unit_mask = op_profile_event(&query->profile, *event)->unit_mask;
		if (event != query->events.at)
			putc('\n', out);
		else if (!report->no_header)
			put_line(op_heading_cpu(query, *event), out);
		if (!report->no_header)
			put_line(op_heading_event(query, *event, unit_mask), out);
		put_event(report, &groups, *event, totals.at[*event].amount, out);
	}
	return NULL;
}
