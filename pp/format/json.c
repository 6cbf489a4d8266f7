// --format=json and jsonl. Rows are made and written one at a time, so memory does not grow.
#include "pp/format/json.h"

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "pp/format/format.h"
#include "pp/query/fields.h"
#include "pp/query/noise.h"

struct json_object *op_json_text(const char *text)
{
	op_autofree char *valid = text ? op_text_printable(text, OP_CONTROL_CHARACTERS) : NULL;
	return valid ? json_object_new_string(valid) : NULL;
}

static struct json_object *stack_array(const struct op_stack_tree *tree, uint32_t node)
{
	op_autovec struct op_u32s path = { 0 };
	op_stack_tree_path(tree, node, &path);
	struct json_object *array = json_object_new_array();
	op_each(name, &path)
		json_object_array_add(array, op_json_text(tree->names.at[*name].key.text));
	return array;
}

static struct json_object *value_object(const struct op_view *view, struct op_value value)
{
	if (value.type == OP_VALUE_STACK)
		return stack_array(&view->stacks, (uint32_t)value.number);
	if (value.type == OP_VALUE_NUMBER)
		return json_object_new_uint64(value.number);
	if (value.type == OP_VALUE_BOOLEAN)
		return json_object_new_boolean(value.number != 0);
	op_autofree char *text = op_value_text(value);
	if (value.type == OP_VALUE_SECONDS)
		return json_object_new_double_s((double)value.number / OP_SECOND, text);
	if (value.type == OP_VALUE_REAL)
		return json_object_new_double_s(value.real, text);
	return op_json_text(text);
}

struct json_object *op_json_add(struct json_object *object, const char *name,
				struct json_object *value)
{
	json_object_object_add_ex(object, name, value, JSON_C_OBJECT_KEY_IS_CONSTANT);
	return value;
}

// Write @object on one line, without a newline, and release it.
static void put_object(struct json_object *object, FILE *out)
{
	fputs(json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE), out);
	json_object_put(object);
}

void op_json_add_number(struct json_object *object, const char *name, uint64_t number)
{
	op_json_add(object, name, json_object_new_uint64(number));
}

static void add_gaps(struct json_object *object, const struct op_tally *tally, uint64_t truncated)
{
	op_json_add_number(object, "lost", tally->lost);
	op_json_add_number(object, "damaged", tally->damaged);
	op_json_add_number(object, "expired", tally->expired);
	op_json_add_number(object, "truncated", truncated);
	op_json_add_number(object, "throttles", tally->throttles);
	op_json_add_number(object, "throttled_ns", tally->throttled_ns);
	op_json_add_number(object, "unsampled_ns", tally->unsampled_ns);
}

static struct json_object *event_object(const struct op_query *query, uint32_t index,
					const struct op_event_total *total)
{
	const struct op_event *event = op_profile_event(&query->profile, index);
	const struct op_tally *tally = op_profile_tally(&query->profile, index);
	struct json_object *object = json_object_new_object();
	op_json_add(object, "name", op_json_text(event->name));
	op_json_add_number(object, "count", event->count);
	struct op_amount mean = op_series_mean(
		&(struct op_series){ (uint32_t)op_query_runs(query), total->amount });
	op_json_add_number(object, "samples", mean.samples);
	op_json_add_number(object, "unit_mask", event->unit_mask);
	bool kernel = event->flags & OP_EVENT_KERNEL, user = event->flags & OP_EVENT_USER;
	if (kernel != user)
		op_json_add(object, "mode", op_json_text(kernel ? "kernel" : "user"));
	if (op_event_is_weighted(event)) {
		op_json_add_number(object, "weight", mean.weight);
		op_json_add(object, "unit", op_json_text(op_unit_name(event)));
	}
	if (event->asked_name) {
		op_json_add(object, "asked_name", op_json_text(event->asked_name));
		op_json_add_number(object, "asked_count", event->asked_count);
	}
	const char *sampler = op_query_origin(query, event->origin)->sampler;
	if (sampler)
		op_json_add(object, "sampler", op_json_text(sampler));
	add_gaps(object, tally, total->truncated);
	op_json_add_number(object, "enabled_ns", tally->enabled_ns);
	op_json_add_number(object, "running_ns", tally->running_ns);
	return object;
}

struct selection {
	struct json_object *events; // The caller's to release.
	struct op_tally tally; // Of all those events.
	uint64_t truncated;
};

static struct selection describe_selection(const struct op_query *query)
{
	op_autovec struct op_event_totals totals = { 0 };
	op_query_totals(query, &totals);
	struct selection selection = { json_object_new_array() };
	op_each(event, &query->events) {
		json_object_array_add(selection.events,
				      event_object(query, *event, &totals.at[*event]));
		op_tally_add(&selection.tally, op_profile_tally(&query->profile, *event));
		selection.truncated += totals.at[*event].truncated;
	}
	return selection;
}

// Write @object's members without its braces, and a comma; and release it.
static void put_members(struct json_object *object, FILE *out)
{
	const char *text = json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE);
	fwrite(text + 1, 1, strlen(text) - 2, out);
	fputs(",\n", out);
	json_object_put(object);
}

static struct json_object *describe_metrics(const struct op_view *view)
{
	const struct op_view_metrics *metrics = &view->metrics;
	const struct op_row *whole = view->wholes.rows.at ?: &(struct op_row){ 0 };
	struct json_object *list = json_object_new_array();
	op_each(metric, &metrics->bound.all) {
		struct json_object *object = json_object_new_object();
		op_json_add(object, "name", op_json_text(metric->name));
		op_json_add(object, "unit", op_json_text(metric->unit));
		op_json_add(object, "value",
			    value_object(view, op_value_of_real(op_view_metric(
						       metrics, metric, whole, OP_MEASURE_SELF))));
		op_json_add(object, "percent_counted",
			    value_object(view, op_value_of_real(100 * op_view_metric_counted(
									      metrics, metric))));
		json_object_array_add(list, object);
	}
	return list;
}

// All of the outer object that comes before its rows.
static void put_opening(const struct op_report *report, const struct op_view *view, FILE *out)
{
	struct selection selection = describe_selection(report->query);
	struct json_object *object = json_object_new_object();
	putc('{', out);
	op_json_add(object, "events", selection.events);
	if (report->metrics.len)
		op_json_add(object, "metrics", describe_metrics(view));
	if (report->baseline) {
		op_json_add_number(object, "lost", selection.tally.lost);
		put_members(object, out);
		selection = describe_selection(report->baseline);
		object = json_object_new_object();
		op_json_add(object, "baseline_events", selection.events);
		op_json_add_number(object, "baseline_lost", selection.tally.lost);
	} else {
		add_gaps(object, &selection.tally, selection.truncated);
	}
	if (report->baseline && report->query->options->runs) {
		op_json_add_number(object, "runs", op_query_runs(report->query));
		op_json_add_number(object, "baseline_runs", op_query_runs(report->baseline));
	}
	put_members(object, out);
}

static void put_row(const struct op_view *view, const struct op_entry *entry,
		    enum op_field_style style, FILE *out)
{
	op_autovec struct op_fields fields = { 0 };
	op_view_fields(view, entry, style, &fields);
	struct json_object *row = json_object_new_object();
	op_each(field, &fields)
		op_json_add(row, field->name, value_object(view, field->value));
	put_object(row, out);
}

struct op_error *op_write_json(const struct op_report *report, FILE *out)
{
	op_scoped(op_view_free) struct op_view view = { 0 };
	OP_TRY(op_report_build_rows(report, &view));
	put_opening(report, &view, out);
	fputs("\"rows\":[", out);
	op_each(entry, &view.entries) {
		fputs(entry == view.entries.at ? "\n" : ",\n", out);
		put_row(&view, entry, OP_FIELDS_JSON, out);
	}
	fputs("]}\n", out);
	return NULL;
}

struct op_error *op_write_jsonl(const struct op_report *report, FILE *out)
{
	op_scoped(op_view_free) struct op_view view = { 0 };
	OP_TRY(op_report_build_rows(report, &view));
	op_each(entry, &view.entries) {
		put_row(&view, entry, OP_FIELDS_JSON_LINES, out);
		putc('\n', out);
	}
	return NULL;
}
