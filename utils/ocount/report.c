// Printing counts as OProfile's ocount did, and the metrics below them.
#include "utils/ocount/report.h"

#include <inttypes.h>
#include <math.h>

#include "libop/base/buffer.h"
#include "libop/base/clock.h"
#include "libop/base/text.h"

#define LABEL_MARGIN 8
#define ID_WIDTH 10
#define COUNT_WIDTH 25
#define SCALING_THRESHOLD 0.99

static double share_counted(const struct row *row)
{
	const struct reading *sum = &row->sum;
	return sum->running < sum->enabled ? (double)sum->running / (double)sum->enabled : 1;
}

static bool needs_scaling(const struct counters *counters)
{
	op_each(row, &counters->rows)
		if (!row->hidden && !row->some_cores && share_counted(row) < SCALING_THRESHOLD)
			return true;
	return false;
}

static uint64_t count_of(const struct row *row, bool scaled)
{
	if (!scaled || row->some_cores || !row->sum.running)
		return row->sum.value;
	double count = (double)row->sum.value / share_counted(row) + 0.5;
	return count < 0x1p64 ? (uint64_t)count : UINT64_MAX;
}

static void add_grouped(struct op_buffer *out, uint64_t number)
{
	if (number >= 1000)
		add_grouped(out, number / 1000);
	op_buffer_printf(out, number >= 1000 ? ",%03u" : "%u", (unsigned)(number % 1000));
}

static void print_share(const struct row *row, FILE *out)
{
	if (row->sum.running)
		fprintf(out, "%.2f\n", 100 * share_counted(row));
	else
		fputs("Event not counted\n", out);
}

static void print_duration(uint64_t ns, FILE *out)
{
	uint64_t seconds = ns / OP_SECOND, minutes = seconds / 60;
	fputs("Events were actively counted for ", out);
	if (!seconds)
		fprintf(out, "%" PRIu64 " nanoseconds.\n", ns);
	else if (!minutes)
		fprintf(out, "%.1f seconds.\n", (double)ns / OP_SECOND);
	else
		fprintf(out, " %" PRIu64 " minute%s and %" PRIu64 " seconds.\n", minutes,
			minutes == 1 ? "" : "s", seconds % 60);
}

static void print_time(const struct report *report, FILE *out)
{
	const char *brief = report->target->kind == TARGET_COMMAND ? "timestamp," : "t:";
	fprintf(out, "%s%" PRIu64, report->brief ? brief : "Current time (seconds since epoch): ",
		report->now / OP_SECOND);
	if (report->interval_ms % 1000)
		fprintf(out, ".%" PRIu64, report->now % OP_SECOND / (OP_SECOND / 10));
	fputc('\n', out);
}

// OProfile allowed for a colon before the mask, given or not, and for three bytes of ":K:U".
static int label_width(const struct counters *counters)
{
	size_t widest = 0;
	op_each(row, &counters->rows) {
		size_t colons = 0;
		for (const char *c = row->label; *c; c++)
			colons += *c == ':';
		widest = OP_MAX(widest, strlen(row->label) + (colons % 2 == 0) - (colons >= 2));
	}
	return (int)widest + LABEL_MARGIN;
}

static void print_table(const struct report *report, bool scaled, FILE *out)
{
	const struct target *target = report->target;
	int width = label_width(report->counters);
	fprintf(out, "Event counts (%s) for %s:\n", scaled ? "scaled" : "actual", target->subject);
	fprintf(out, "\t%-*s", width, "Event");
	if (target->separate)
		fprintf(out, "%-*s", ID_WIDTH, target->kind == TARGET_CPUS ? "CPU" : "Task ID");
	fprintf(out, "%-*s%% time counted\n", COUNT_WIDTH, "Count");
	op_each(row, &report->counters->rows) {
		if (row->hidden)
			continue;
		fprintf(out, "\t%-*s", width, row->label);
		if (target->separate)
			fprintf(out, "%-*u", ID_WIDTH, row->id);
		op_autovec struct op_buffer count = { 0 };
		add_grouped(&count, count_of(row, scaled));
		fprintf(out, "%-*s ", COUNT_WIDTH - 1, op_buffer_text(&count));
		print_share(row, out);
	}
}

static void print_brief(const struct report *report, bool scaled, FILE *out)
{
	op_each(row, &report->counters->rows) {
		if (row->hidden)
			continue;
		if (report->target->separate)
			fprintf(out, "%u,", row->id);
		fprintf(out, strchr(row->label, ',') ? "\"%s\"," : "%s,", row->label);
		fprintf(out, "%" PRIu64 ",", count_of(row, scaled));
		print_share(row, out);
	}
}

struct metric_row {
	char *name;
	const char *unit;
	double value;
	struct row least; // That of its events which was counted for the least of the time.
};

struct metric_rows OP_VEC(struct metric_row);

static void metric_rows_free(struct metric_rows *rows)
{
	op_each(row, rows)
		free(row->name);
	op_vec_free(rows);
}

// Always scaled, so that counts from different groups can be related. NaN if there is no estimate.
static double estimate(const struct row *row)
{
	if (!row->sum.running)
		return row->has_counter && !row->sum.enabled ? 0 : NAN;
	return (double)row->sum.value / share_counted(row) * row->scale;
}

static void evaluate(const struct report *report, struct metric_rows *results)
{
	const struct counters *c = report->counters;
	size_t events = c->rows.len / c->columns;
	op_autofree double *counts = op_calloc(c->rows.len, sizeof(*counts));
	for (size_t i = 0; i < c->rows.len; i++)
		counts[i % c->columns * events + i / c->columns] = estimate(&c->rows.at[i]);
	op_each(metric, &report->metrics->all) {
		for (size_t column = 0; column < c->columns; column++) {
			struct metric_row result = {
				op_text_printable(metric->name, ""),
				metric->unit,
				op_metric_value(metric, counts + column * events,
						(double)c->elapsed / OP_SECOND),
				{ .id = c->rows.at[column].id, .sum.running = 1 },
			};
			op_each(input, &metric->inputs) {
				const struct row *row =
					&c->rows.at[input->event * c->columns + column];
				if (result.least.sum.running &&
				    (!row->sum.running ||
				     share_counted(row) < share_counted(&result.least)))
					result.least = *row;
			}
			op_vec_push(results, result);
		}
	}
}

static void print_metric_table(const struct target *target, const struct metric_rows *rows,
			       FILE *out)
{
	size_t widest = 0;
	bool scaled = false;
	op_each(row, rows) {
		widest = OP_MAX(widest, strlen(row->name));
		scaled |= share_counted(&row->least) < SCALING_THRESHOLD;
	}
	int width = (int)widest + LABEL_MARGIN;
	fprintf(out, "\nMetrics (%s) for %s:\n", scaled ? "scaled" : "actual", target->subject);
	fprintf(out, "\t%-*s", width, "Metric");
	if (target->separate)
		fprintf(out, "%-*s", ID_WIDTH, target->kind == TARGET_CPUS ? "CPU" : "Task ID");
	fprintf(out, "%-*s%% time counted\n", COUNT_WIDTH, "Value");
	op_each(row, rows) {
		fprintf(out, "\t%-*s", width, row->name);
		if (target->separate)
			fprintf(out, "%-*u", ID_WIDTH, row->least.id);
		op_autofree char *number = op_metric_text(row->value);
		op_autofree char *unit = op_text_printable(isnan(row->value) ? "" : row->unit, "");
		op_autofree char *value = op_format("%s %s", number, unit);
		fprintf(out, "%-*s ", COUNT_WIDTH - 1, value);
		print_share(&row->least, out);
	}
}

static void print_metrics(const struct report *report, FILE *out)
{
	op_scoped(metric_rows_free) struct metric_rows rows = { 0 };
	evaluate(report, &rows);
	if (!report->brief) {
		print_metric_table(report->target, &rows, out);
		return;
	}
	op_each(row, &rows) {
		if (report->target->separate)
			fprintf(out, "%u,", row->least.id);
		fprintf(out, isnan(row->value) ? "%s,," : "%s,%.10g,", row->name, row->value);
		print_share(&row->least, out);
	}
}

void report_print(const struct report *report, FILE *out)
{
	fputc('\n', out);
	if (report->interval_ms)
		print_time(report, out);
	else if (!report->brief)
		print_duration(report->counters->longest, out);
	(report->brief ? print_brief : print_table)(report, needs_scaling(report->counters), out);
	if (report->metrics && report->metrics->all.len)
		print_metrics(report, out);
}
