#include "utils/ocount/report.h"

#include <inttypes.h>

#include "libop/base/buffer.h"
#include "libop/base/clock.h"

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
		if (!row->some_cores && share_counted(row) < SCALING_THRESHOLD)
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
		if (report->target->separate)
			fprintf(out, "%u,", row->id);
		fprintf(out, strchr(row->label, ',') ? "\"%s\"," : "%s,", row->label);
		fprintf(out, "%" PRIu64 ",", count_of(row, scaled));
		print_share(row, out);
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
}
