// Listing a processor's metrics, with the reason for each that cannot be had.
#include "utils/ophelp/metrics.h"

#include <stdio.h>

#include "libop/base/text.h"
#include "libop/event/plan.h"
#include "utils/ophelp/advice.h"
#include "utils/ophelp/listing.h"

static bool is_in_force(const struct op_metrics *known, const struct op_metric *metric)
{
	return op_metrics_find(known, metric->name, metric->pmu) == metric;
}

static bool matches(const struct op_metric *metric, const char *name)
{
	return strcasecmp(metric->name, name) == 0 || op_metric_in_group(metric, name);
}

static void print_labelled(const char *label, const char *text)
{
	op_autofree char *line = op_format("%s%s", label, text);
	listing_print_paragraph(line);
}

static void print_metric(const struct op_catalog *catalog, const struct op_metrics *known,
			 const struct op_metric *metric)
{
	op_autovec struct op_buffer heading = { 0 };
	op_buffer_printf(&heading, "%s:", metric->name);
	if (*metric->unit)
		op_buffer_printf(&heading, " (unit: %s)", metric->unit);
	if (metric->groups)
		op_buffer_printf(&heading, " (groups: %s)", metric->groups);
	if (metric->pmu)
		op_buffer_printf(&heading, " (pmu: %s)", metric->pmu);
	op_autofree char *printable = op_text_printable(op_buffer_text(&heading), "");
	puts(printable);
	if (*metric->description)
		listing_print_paragraph(metric->description);
	op_autofree char *factor = op_format("= %g * (%s)", metric->scale, metric->formula);
	print_labelled(metric->scale == 1 ? "= " : "",
		       metric->scale == 1 ? metric->formula : factor);

	const struct op_plan_request request = { .counting = true,
						 .whole_machine = true,
						 .catalog = catalog };
	op_auto(op_error) err = op_plan_check_metric(&request, known, metric);
	if (!err)
		return;
	const char *why = op_error_message(err);
	op_autofree char *first_line = op_strndup(why, strcspn(why, "\n"));
	print_labelled("Not available: ", first_line);
}

static void print_groups(const struct op_metrics *known)
{
	op_autostrings struct op_strings groups = { 0 };
	op_each(metric, &known->all)
		if (metric->groups)
			op_text_split(metric->groups, ',', &groups);
	op_strings_sort(&groups);
	puts("\nGroups:\n");
	op_each(group, &groups) {
		if (group > groups.at && op_streq(group[-1], *group))
			continue;
		op_autostrings struct op_strings members = { 0 };
		op_each(metric, &known->all)
			if (op_metric_in_group(metric, *group) &&
			    !op_strings_contain(&members, metric->name))
				op_vec_push(&members, op_strdup(metric->name));
		op_autofree char *name = op_text_printable(*group, "");
		op_autofree char *list = op_text_join(&members, ", ");
		printf("%s:\n", name);
		listing_print_paragraph(list);
	}
}

struct op_error *metrics_print(const struct op_catalog *catalog, const struct op_strings *names)
{
	op_scoped(op_metrics_free) struct op_metrics known = { 0 };
	OP_TRY(op_catalog_metrics(catalog, &known));
	op_each(name, names) {
		bool found = false;
		op_each(metric, &known.all)
			found |= matches(metric, *name);
		if (!found)
			return op_metrics_unknown(&known, *name);
	}

	op_autofree char *cpu = op_text_printable(catalog->type.name, "");
	printf("oprofile: available metrics for CPU type \"%s\"\n\n", cpu);
	op_autofree char *advice = names->len ? NULL : advice_on_metrics(catalog);
	if (advice)
		printf("%s\n\n", advice);
	op_each(metric, &known.all) {
		bool wanted = !names->len;
		op_each(name, names)
			wanted |= matches(metric, *name);
		if (wanted && is_in_force(&known, metric))
			print_metric(catalog, &known, metric);
	}
	if (!names->len)
		print_groups(&known);
	return NULL;
}
