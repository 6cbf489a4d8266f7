// --format=csv: RFC 4180, with plain newlines.
#include "pp/format/csv.h"

#include <inttypes.h>

#include "libop/base/text.h"
#include "pp/format/format.h"

void op_csv_put(const char *text, FILE *out)
{
	if (!text)
		return;
	op_autofree char *safe = op_text_printable(text, "\n\t");
	bool formula = *safe && strchr("=+-@\t", *safe);
	const char *quote = !*safe || strpbrk(safe, ",\"\n") ? "\"" : "";
	fprintf(out, "%s%s", quote, formula ? "'" : "");
	for (const char *c = safe; *c; c++) {
		if (*c == '"')
			putc_unlocked('"', out);
		putc_unlocked(*c, out);
	}
	fputs(quote, out);
}

static bool any_weighted(const struct op_query *query)
{
	op_each(event, &query->events)
		if (op_profile_event(&query->profile, *event)->flags & OP_EVENT_FREQUENCY)
			return true;
	return false;
}

static void put_row(const struct op_report *report, const struct op_group *group, bool weighted,
		    FILE *out)
{
	op_csv_put(op_profile_event(&report->query->profile, group->example.event)->name, out);
	for (size_t i = 0; i < report->keys.len; i++) {
		op_autofree char *text = op_value_text(
			op_key_value(report->query, report->keys.at[i], &group->example));
		putc(',', out);
		op_csv_put(text, out);
	}
	fprintf(out, ",%" PRIu64, group->amount.samples);
	if (weighted)
		fprintf(out, ",%" PRIu64, group->amount.weight);
	putc('\n', out);
}

struct op_error *op_write_csv(const struct op_report *report, FILE *out)
{
	op_autovec struct op_groups groups = { 0 };
	op_autovec struct op_event_totals totals = { 0 };
	op_report_groups(report, &groups, &totals);
	bool weighted = any_weighted(report->query);
	if (!report->no_header) {
		fputs("event", out);
		for (size_t i = 0; i < report->keys.len; i++)
			fprintf(out, ",%s", op_key_name(report->keys.at[i]));
		fprintf(out, ",samples%s\n", weighted ? ",weight" : "");
	}
	op_each(group, &groups)
		put_row(report, group, weighted, out);
	return NULL;
}
