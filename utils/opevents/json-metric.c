// One metric of a JSON list. Its formula is kept as the vendor wrote it.
#include "libop/base/text.h"
#include "utils/opevents/json.h"

static const struct {
	const char *constraint, *grouping;
} groupings[] = {
	{ "NO_GROUP_EVENTS", "never" },
	{ "NO_GROUP_EVENTS_NMI", "without_watchdog" },
	{ "NO_NMI_WATCHDOG", "without_watchdog" },
	{ "NO_GROUP_EVENTS_SMT", "without_smt" },
};

// @text as one word, which a metric's line can hold.
static const char *word_of(struct table *table, const char *text)
{
	op_autofree char *word = op_strdup(table_text(table, text));
	for (char *c = word; (c = strpbrk(c, " ,:="));)
		*c = '_';
	return op_pool_intern(&table->pool, word);
}

static const char *read_groups(struct table *table, const char *list)
{
	op_autostrings struct op_strings given = { 0 }, groups = { 0 };
	op_text_split(list ?: "", ';', &given);
	op_each(item, &given) {
		const char *group = word_of(table, *item);
		if (*group && !op_strings_contain(&groups, group))
			op_vec_push(&groups, op_strdup(group));
	}
	op_autofree char *joined = op_text_join(&groups, ",");
	return groups.len ? op_pool_intern(&table->pool, joined) : NULL;
}

struct op_error *json_read_metric(struct table *table, const struct json_entry *entry,
				  struct table_metric *metric)
{
	const char *unit = json_text(entry, "Unit"), *scale = json_text(entry, "ScaleUnit");
	*metric = (struct table_metric){
		.name = word_of(table, json_text(entry, "MetricName")),
		.formula = table_text(table, json_text(entry, "MetricExpr")),
		.groups = read_groups(table, json_text(entry, "MetricGroup")),
		.pmu = unit && op_text_after(unit, "cpu_") ? table_name(table, unit, true) : NULL,
		.unit = scale ? table_text(table, scale) : NULL,
		.description = table_text(table, json_text(entry, "BriefDescription")
							 ?: json_text(entry, "PublicDescription")),
	};
	for (size_t i = 0; i < OP_ARRAY_LEN(groupings); i++)
		if (op_streq(json_text(entry, "MetricConstraint"), groupings[i].constraint))
			metric->grouping = groupings[i].grouping;
	return *metric->name ? NULL
			     : op_error_new("the metric '%s' has no MetricName", metric->formula);
}
