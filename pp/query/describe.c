// OProfile stored an event's numbers only. Its words are in the event tables.
#include "pp/query/describe.h"

#include "libop/base/text.h"
#include "libop/event/table.h"

static void describe(struct op_profile *profile, struct op_event *event, const char *cpu_type)
{
	op_scoped(op_event_table_free) struct op_event_table table = { 0 };
	op_auto(op_error) unknown_cpu = op_event_table_load(NULL, cpu_type, &table);
	if (unknown_cpu)
		return; // The heading does without.
	const struct op_event_def *def = op_event_table_find(&table, event->name, NULL);
	def = def ?: op_event_table_find_code(&table, event->code, event->unit_mask);
	if (!def)
		return;
	event->description = op_pool_intern(&profile->pool, def->description);
	event->mask_description =
		op_pool_intern(&profile->pool, op_mask_describe(def->masks, event->unit_mask));
}

void op_query_describe_events(struct op_query *query)
{
	op_each(index, &query->events) {
		struct op_event *event = op_profile_event(&query->profile, *index);
		const char *cpu_type = op_query_origin(query, event->origin)->cpu_type;
		if (!event->description && cpu_type && !op_streq(event->name, "TIMER"))
			describe(&query->profile, event, cpu_type);
	}
}
