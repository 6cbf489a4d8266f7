// Reading JSON lists, and passing each entry to the reader of its kind.
#include "utils/opevents/json.h"

#include <json.h>

#include "libop/base/file.h"
#include "libop/base/text.h"

#define JSON_FILE_LIMIT (64u << 20)

static void release_json(struct json_object **object)
{
	json_object_put(*object);
}
#define auto_json op_scoped(release_json) struct json_object *

static struct op_error *parse_file(const char *path, struct json_object **ret)
{
	op_autofree char *text = NULL;
	OP_TRY(op_file_read_text(path, JSON_FILE_LIMIT, &text));
	const char *start = op_text_after(text, "\xef\xbb\xbf") ?: text;
	struct json_tokener *tokener = json_tokener_new();
	*ret = json_tokener_parse_ex(tokener, start, (int)strlen(start) + 1);
	enum json_tokener_error status = json_tokener_get_error(tokener);
	size_t end = json_tokener_get_parse_end(tokener);
	json_tokener_free(tokener);
	if (status == json_tokener_success)
		return NULL;
	unsigned line = 1;
	for (size_t i = 0; i < end && start[i]; i++)
		line += start[i] == '\n';
	return op_error_new("%s:%u: not JSON: %s", path, line, json_tokener_error_desc(status));
}

static struct op_error *load_file(const char *path, bool required, struct json_object *entries)
{
	auto_json root = NULL;
	OP_TRY(parse_file(path, &root));
	struct json_object *list = json_object_object_get(root, "Events") ?: root;
	if (!json_object_is_type(list, json_type_array))
		return required ? op_error_new("%s: holds no list of events", path) : NULL;
	for (size_t i = 0; i < json_object_array_length(list); i++)
		json_object_array_add(entries, json_object_get(json_object_array_get_idx(list, i)));
	return NULL;
}

// Append the entries of a file, or of a folder's files, to the array @entries.
static struct op_error *load(const char *path, struct json_object *entries)
{
	if (!op_path_is_dir(path))
		return load_file(path, true, entries);
	op_autostrings struct op_strings names = { 0 };
	OP_TRY(op_dir_list(path, &names));
	op_each(name, &names) {
		op_autofree char *file = op_path_join(path, *name);
		if (op_text_ends_with(file, ".json"))
			OP_TRY(load_file(file, false, entries));
	}
	return NULL;
}

const char *json_text(const struct json_entry *entry, const char *key)
{
	const char *text =
		json_object_get_string(json_object_object_get(entry->own, key)
					       ?: json_object_object_get(entry->standard, key));
	return text && *text ? text : NULL;
}

uint64_t json_number(struct json_entry *entry, const char *key, uint64_t max)
{
	const char *text = json_text(entry, key) ?: "0";
	op_autofree char *copy = op_strndup(text, strcspn(text, ","));
	const char *first = op_text_trim(copy);
	uint64_t value = 0;
	if (!op_parse_u64(first, strncasecmp(first, "0x", 2) ? 10 : 16, &value) || value > max)
		entry->bad_field = key;
	return value;
}

static struct json_object *find_standard(struct json_object *standard, const char *name)
{
	for (size_t i = 0; i < json_object_array_length(standard); i++) {
		struct json_entry entry = { json_object_array_get_idx(standard, i) };
		const char *known =
			json_text(&entry, "EventName") ?: json_text(&entry, "MetricName");
		if (known && strcasecmp(known, name) == 0)
			return entry.own;
	}
	return NULL;
}

struct list_reader {
	struct table *table;
	const char *pmu;
	size_t conflicts; // Entries that give a name a second, different meaning.
	size_t unknown; // Entries that are named, and are neither an event nor one of Linux's
			// metrics.
};

static struct op_error *add_event(struct list_reader *r, struct json_entry *entry)
{
	struct table_row row = { .pmu = op_pool_intern(&r->table->pool, r->pmu) };
	OP_TRY(op_error_wrap(json_read_event(r->table, entry, &row), "event %s",
			     json_text(entry, "EventName")));
	const struct table_row *known = table_find(r->table, &row);
	if (known)
		r->conflicts += !event_code_equal(&known->code, &row.code);
	else
		table_add_row(r->table, row);
	return NULL;
}

static struct op_error *add_metric(struct list_reader *r, const struct json_entry *entry)
{
	struct table_metric metric;
	OP_TRY(json_read_metric(r->table, entry, &metric));
	op_each(known, &r->table->metrics) {
		if (known->pmu == metric.pmu && strcasecmp(known->name, metric.name) == 0) {
			r->conflicts += known->formula != metric.formula;
			return NULL;
		}
	}
	op_vec_push(&r->table->metrics, metric);
	return NULL;
}

static struct op_error *add_entry(struct list_reader *r, struct json_entry *entry,
				  struct json_object *standard)
{
	const char *reference = json_text(entry, "ArchStdEvent");
	if (reference && !(entry->standard = find_standard(standard, reference)))
		return op_error_new("no file beside mapfile.csv defines ArchStdEvent %s",
				    reference);
	// An entry may be both, or neither: Linux also lists how many counters each unit has.
	if (json_text(entry, "EventName"))
		OP_TRY(add_event(r, entry));
	if (json_text(entry, "MetricExpr"))
		return add_metric(r, entry);
	r->unknown += json_text(entry, "MetricName") != NULL;
	return NULL;
}

struct op_error *json_read_list(struct table *table, const char *path, const char *pmu,
				const char *shared)
{
	auto_json entries = json_object_new_array();
	auto_json standard = json_object_new_array();
	OP_TRY(load(path, entries));
	if (shared)
		OP_TRY(load(shared, standard));

	struct list_reader r = { table, pmu };
	for (size_t i = 0; i < json_object_array_length(entries); i++) {
		struct json_entry entry = { json_object_array_get_idx(entries, i) };
		OP_TRY(op_error_wrap(add_entry(&r, &entry, standard), "%s", path));
	}
	if (r.conflicts)
		op_warn("%s: left out entries that give a name a second meaning: %zu", table->type,
			r.conflicts);
	if (r.unknown)
		op_warn("%s: left out metrics without a MetricExpr: %zu", table->type, r.unknown);
	return NULL;
}

struct op_error *json_guess_vendor(const char *path, const struct vendor **ret)
{
	auto_json entries = json_object_new_array();
	OP_TRY(load(path, entries));
	*ret = &vendor_arm;
	for (size_t i = 0; i < json_object_array_length(entries) && *ret != &vendor_intel; i++) {
		struct json_entry entry = { json_object_array_get_idx(entries, i) };
		if (json_text(&entry, "SampleAfterValue") || json_text(&entry, "Counter"))
			*ret = &vendor_intel;
		else if (json_text(&entry, "UMask"))
			*ret = &vendor_amd;
		else if (op_text_after(json_text(&entry, "EventName") ?: "", "PM_"))
			*ret = &vendor_power;
		else if (op_streq(json_text(&entry, "Unit"), "CPU-M-CF"))
			*ret = &vendor_s390;
		else if (op_text_after(json_text(&entry, "EventName") ?: "", "FW_"))
			*ret = &vendor_riscv;
	}
	return NULL;
}

struct op_error *json_count(const char *path, size_t *events, size_t *metrics)
{
	auto_json entries = json_object_new_array();
	OP_TRY(load(path, entries));
	for (size_t i = 0; i < json_object_array_length(entries); i++) {
		struct json_entry entry = { json_object_array_get_idx(entries, i) };
		*events += json_text(&entry, "EventName") != NULL;
		*metrics += json_text(&entry, "MetricName") != NULL;
	}
	return NULL;
}
