// --format=json and jsonl. Rows are made and written one at a time, so memory does not grow.
#include "pp/format/json.h"

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "pp/format/format.h"

struct json_object *op_json_text(const char *text)
{
	op_autofree char *valid = text ? op_text_printable(text, OP_CONTROL_CHARACTERS) : NULL;
	return valid ? json_object_new_string(valid) : NULL;
}

struct json_object *op_json_value(struct op_value value)
{
	if (value.type == OP_VALUE_NUMBER)
		return json_object_new_uint64(value.number);
	op_autofree char *text = op_value_text(value);
	if (value.type == OP_VALUE_SECONDS)
		return json_object_new_double_s((double)value.number / OP_SECOND, text);
	return op_json_text(text);
}

void op_json_add(struct json_object *object, const char *name, struct json_object *value)
{
	json_object_object_add_ex(object, name, value, JSON_C_OBJECT_KEY_IS_CONSTANT);
}

void op_json_put(struct json_object *object, FILE *out)
{
	fputs(json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE), out);
	json_object_put(object);
}

static void add_number(struct json_object *object, const char *name, uint64_t number)
{
	op_json_add(object, name, json_object_new_uint64(number));
}

static void add_gaps(struct json_object *object, const struct op_tally *tally, uint64_t truncated)
{
	add_number(object, "lost", tally->lost);
	add_number(object, "damaged", tally->damaged);
	add_number(object, "expired", tally->expired);
	add_number(object, "truncated", truncated);
	add_number(object, "throttles", tally->throttles);
	add_number(object, "throttled_ns", tally->throttled_ns);
	add_number(object, "unsampled_ns", tally->unsampled_ns);
}

static struct json_object *event_object(const struct op_query *query, uint32_t index,
					const struct op_event_total *total)
{
	const struct op_event *event = op_profile_event(&query->profile, index);
	const struct op_tally *tally = op_profile_tally(&query->profile, index);
	struct json_object *object = json_object_new_object();
	op_json_add(object, "name", op_json_text(event->name));
	add_number(object, "count", event->count);
	add_number(object, "samples", total->amount.samples);
	add_number(object, "unit_mask", event->unit_mask);
	if (event->flags & OP_EVENT_FREQUENCY)
		add_number(object, "weight", total->amount.weight);
	if (event->asked_name) {
		op_json_add(object, "asked_name", op_json_text(event->asked_name));
		add_number(object, "asked_count", event->asked_count);
	}
	add_gaps(object, tally, total->truncated);
	add_number(object, "enabled_ns", tally->enabled_ns);
	add_number(object, "running_ns", tally->running_ns);
	return object;
}

struct json_object *op_json_events(const struct op_query *query,
				   const struct op_event_totals *totals)
{
	struct json_object *array = json_object_new_array();
	op_each(event, &query->events)
		json_object_array_add(array, event_object(query, *event, &totals->at[*event]));
	return array;
}

// Where @event's name is not enough to tell it from the others: its place among them.
static void add_event_index(struct json_object *row, const struct op_query *query, uint32_t event)
{
	const char *name = op_profile_event(&query->profile, event)->name;
	size_t namesakes = 0, place = 0;
	op_each(other, &query->events) {
		namesakes += op_profile_event(&query->profile, *other)->name == name;
		place += *other < event;
	}
	if (namesakes > 1)
		add_number(row, "event_index", place);
}

static struct json_object *row_object(const struct op_report *report, const struct op_group *group)
{
	struct op_query *query = report->query;
	const struct op_event *event = op_profile_event(&query->profile, group->example.event);
	struct json_object *row = json_object_new_object();
	op_json_add(row, "event", op_json_text(event->name));
	add_event_index(row, query, group->example.event);
	for (size_t i = 0; i < report->keys.len; i++)
		op_json_add(
			row, op_key_name(report->keys.at[i]),
			op_json_value(op_key_value(query, report->keys.at[i], &group->example)));
	add_number(row, "samples", group->amount.samples);
	if (event->flags & OP_EVENT_FREQUENCY)
		add_number(row, "weight", group->amount.weight);
	return row;
}

// All of the object but its rows and its closing brace.
static void put_opening(const struct op_query *query, const struct op_event_totals *totals,
			FILE *out)
{
	struct op_tally sum = { 0 };
	uint64_t truncated = 0;
	op_each(event, &query->events) {
		op_tally_add(&sum, op_profile_tally(&query->profile, *event));
		truncated += totals->at[*event].truncated;
	}
	struct json_object *object = json_object_new_object();
	op_json_add(object, "events", op_json_events(query, totals));
	add_gaps(object, &sum, truncated);
	const char *text = json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE);
	fwrite(text, 1, strlen(text) - 1, out);
	json_object_put(object);
}

struct op_error *op_write_json(const struct op_report *report, FILE *out)
{
	op_autovec struct op_groups groups = { 0 };
	op_autovec struct op_event_totals totals = { 0 };
	op_report_groups(report, &groups, &totals);
	put_opening(report->query, &totals, out);
	fputs(",\n\"rows\":[", out);
	op_each(group, &groups) {
		fputs(group == groups.at ? "\n" : ",\n", out);
		op_json_put(row_object(report, group), out);
	}
	fputs("]}\n", out);
	return NULL;
}

struct op_error *op_write_jsonl(const struct op_report *report, FILE *out)
{
	op_autovec struct op_groups groups = { 0 };
	op_autovec struct op_event_totals totals = { 0 };
	op_report_groups(report, &groups, &totals);
	op_each(group, &groups) {
		op_json_put(row_object(report, group), out);
		putc('\n', out);
	}
	return NULL;
}
