// opreport without -l: each application, and under it the images that it ran in.
#include <inttypes.h>

#include "libop/base/text.h"
#include "pp/format/legacy/text.h"

#define TITLE_WIDTH 17

struct summary {
	const struct op_report *report;
	FILE *out;
	struct op_classes classes;
	enum op_axis axis;
	struct op_table images, apps;
	struct op_amount *totals;
};

static void summary_free(struct summary *summary)
{
	op_classes_free(&summary->classes);
	op_table_free(&summary->images);
	op_table_free(&summary->apps);
	free(summary->totals);
}

static void put_title(const struct summary *summary, const struct op_class *class)
{
	op_autofree char *raw = op_class_title(summary->report->query, class, summary->axis);
	op_autofree char *title = op_text_printable(raw, "");
	if (strlen(title) > TITLE_WIDTH)
		fprintf(summary->out, "%.*s...|", TITLE_WIDTH - 3, title);
	else
		fprintf(summary->out, "%*s|", TITLE_WIDTH, title);
}

static void put_titles(const struct summary *summary, const char *indent)
{
	static const char *const below[] = { "  samples|      %|", "------------------" };
	if (summary->report->no_header)
		return;
	fputs(indent, summary->out);
	op_each(class, &summary->classes.list)
		put_title(summary, class);
	for (size_t i = 0; i < OP_ARRAY_LEN(below); i++) {
		fprintf(summary->out, "\n%s", indent);
		op_each(class, &summary->classes.list)
			fputs(below[i], summary->out);
	}
	putc('\n', summary->out);
}

// Percentages are of @whole, or without one, of everything.
static void put_row(const struct summary *summary, const char *indent, const struct op_row *row,
		    const struct op_row *whole)
{
	const struct op_report *report = summary->report;
	fputs(indent, summary->out);
	for (uint32_t i = 0; i < summary->classes.list.len; i++) {
		struct op_amount amount = op_row_amount(row, i);
		double percent = op_amount_percent(amount, whole ? op_row_amount(whole, i)
								 : summary->totals[i]);
		fprintf(summary->out, "%9" PRIu64 " %s ", amount.samples,
			op_percent_text(percent, false).text);
	}
	uint32_t image = row->subject.item;
	op_put_name(report->long_filenames ? op_query_image_label(report->query, image)
					   : op_query_image_title(report->query, image, false),
		    summary->out);
	putc('\n', summary->out);
}

static int compare_amounts(const struct op_report *report, const struct op_row *a,
			   const struct op_row *b)
{
	uint64_t left = op_row_amount(a, 0).weight, right = op_row_amount(b, 0).weight;
	return report->order.reverse ? OP_COMPARE(left, right) : OP_COMPARE(right, left);
}

static int compare_labels(struct op_query *query, const struct op_row *a, const struct op_row *b)
{
	return strcmp(op_query_image_label(query, a->subject.item),
		      op_query_image_label(query, b->subject.item))
		       ?: OP_COMPARE(a->subject.item, b->subject.item);
}

static int compare_apps(const void *a, const void *b, void *context)
{
	const struct op_report *report = context;
	return compare_amounts(report, a, b) ?: compare_labels(report->query, a, b);
}

// OProfile met the application first, then each class's files: {anon}, {kern} and {root}.
static uint64_t file_order(struct op_query *query, const struct op_row *row)
{
	if (row->subject.item == row->subject.app)
		return 0;
	const char *label = op_query_image_label(query, row->subject.item);
	bool kernel = op_profile_image(&query->profile, row->subject.item)->mode != OP_MODE_USER;
	unsigned folder = label[0] != '/' ? 1 : kernel && !strchr(label + 1, '/') ? 2 : 3;
	return (uint64_t)row->cells->column << 2 | folder;
}

static int compare_images(const void *a, const void *b, void *context)
{
	const struct op_report *report = context;
	uint64_t left = file_order(report->query, a), right = file_order(report->query, b);
	return compare_amounts(report, a, b) ?: OP_COMPARE(left, right)
					     ?: compare_labels(report->query, a, b);
}

static void put_dependents(const struct summary *summary, const struct op_row *app)
{
	const struct op_rows *all = &summary->images.rows;
	op_autovec struct op_rows rows = { 0 };
	size_t end = op_vec_upper_bound(all, subject.app, app->subject.app);
	for (; end && all->at[end - 1].subject.app == app->subject.app; end--)
		op_vec_push(&rows, all->at[end - 1]);
	if (rows.len == 1 && rows.at->subject.item == app->subject.app)
		return;
	op_vec_sort(&rows, compare_images, summary->report);
	put_titles(summary, "\t");
	op_each(row, &rows)
		put_row(summary, "\t", row, summary->report->global_percent ? NULL : app);
}

struct op_error *op_write_summary(const struct op_report *report, FILE *out)
{
	struct op_query *query = report->query;
	op_scoped(summary_free) struct summary summary = { .report = report, .out = out };
	op_classes_find(query, &summary.classes);
	OP_TRY(op_text_heading(report, &summary.classes, out, &summary.axis));

	op_table_add_counts(&summary.images, query, &summary.classes, OP_BY_IMAGE);
	op_table_finish(&summary.images);
	summary.totals = op_calloc(summary.classes.list.len, sizeof(struct op_amount));
	op_each(row, &summary.images.rows) {
		uint32_t app = row->subject.app;
		op_table_add_row(&summary.apps, (struct op_subject){ .app = app, .item = app },
				 row);
		op_row_add_to(row, summary.totals);
	}
	op_table_finish(&summary.apps);
	op_vec_sort(&summary.apps.rows, compare_apps, report);

	put_titles(&summary, "");
	op_each(app, &summary.apps.rows) {
		if (op_amount_percent(op_row_amount(app, 0), summary.totals[0]) <
		    query->options->threshold)
			continue;
		put_row(&summary, "", app, NULL);
		put_dependents(&summary, app);
	}
	return NULL;
}
