// Event lists in JSON: Intel's perfmon, and Linux's pmu-events, which has the same fields.
#include <json.h>
#include <strings.h>

#include "libop/base/text.h"
#include "utils/opevents/sources.h"

#define JSON_FILE_LIMIT (64u << 20)
#define MSR_LOAD_LATENCY 0x3f6

// The codes of fixed counters are placeholders. These are the ones by which Linux knows them.
static const struct {
	const char *name;
	uint32_t select, umask;
} fixed_events[] = {
	{ "INST_RETIRED.ANY", 0xc0, 0 },	{ "CPU_CLK_UNHALTED.CORE", 0x3c, 0 },
	{ "CPU_CLK_UNHALTED.THREAD", 0x3c, 0 }, { "CPU_CLK_UNHALTED.THREAD_ANY", 0x3c, 0 },
	{ "CPU_CLK_UNHALTED.REF", 0, 3 },	{ "CPU_CLK_UNHALTED.REF_TSC", 0, 3 },
};

// The values of "Unit" that stand for one PMU. Intel's uncore units are many PMUs each.
static const struct {
	const char *unit, *pmu;
} units[] = {
	{ "cpu", NULL },
	{ "cpu_core", "cpu_core" },
	{ "cpu_atom", "cpu_atom" },
	{ "cpu_lowpower", "cpu_lowpower" },
	{ "L3PMC", "amd_l3" },
	{ "DFPMC", "amd_df" },
};

// Fields that change what is counted and that event files cannot express.
static const char *const unsupported_fields[] = { "Equal", "ConfigCode", "RdWrMask" };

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

static struct op_error *load_file(const char *path, bool required, struct json_object *events)
{
	auto_json root = NULL;
	OP_TRY(parse_file(path, &root));
	struct json_object *list = json_object_object_get(root, "Events") ?: root;
	if (!json_object_is_type(list, json_type_array))
		return required ? op_error_new("%s: holds no list of events", path) : NULL;
	for (size_t i = 0; i < json_object_array_length(list); i++)
		json_object_array_add(events, json_object_get(json_object_array_get_idx(list, i)));
	return NULL;
}

// Append the entries of a file, or of a folder's files, to the array @events.
static struct op_error *load(const char *path, struct json_object *events)
{
	if (!op_path_is_dir(path))
		return load_file(path, true, events);
	op_autostrings struct op_strings names = { 0 };
	OP_TRY(op_dir_list(path, &names));
	op_each(name, &names) {
		op_autofree char *file = op_path_join(path, *name);
		if (op_text_ends_with(file, ".json"))
			OP_TRY(load_file(file, false, events));
	}
	return NULL;
}

struct entry {
	struct json_object *own, *standard; // Fields not in the first are taken from the second.
	const char *bad_field;
};

static const char *text_field(const struct entry *entry, const char *key)
{
	const char *text =
		json_object_get_string(json_object_object_get(entry->own, key)
					       ?: json_object_object_get(entry->standard, key));
	return text && *text ? text : NULL;
}

// Decimal or 0x hex; the first, where several are listed; 0 if absent.
static uint64_t number_field(struct entry *entry, const char *key, uint64_t max)
{
	const char *text = text_field(entry, key) ?: "0";
	op_autofree char *copy = op_strndup(text, strcspn(text, ","));
	const char *first = op_text_trim(copy);
	uint64_t value = 0;
	if (!op_parse_u64(first, strncasecmp(first, "0x", 2) ? 10 : 16, &value) || value > max)
		entry->bad_field = key;
	return value;
}

static struct event_code read_code(struct entry *entry, const char *name)
{
	struct event_code code = {
		.select = number_field(entry, "EventCode", UINT32_MAX),
		.umask = number_field(entry, "UMask", UINT16_MAX),
		.cmask = number_field(entry, "CounterMask", UINT8_MAX),
		.edge = number_field(entry, "EdgeDetect", 1),
		.inv = number_field(entry, "Invert", 1),
		.any = number_field(entry, "AnyThread", 1),
	};
	code.umask |= number_field(entry, "UMaskExt", UINT8_MAX) << 8;
	if (number_field(entry, "MSRIndex", UINT32_MAX))
		code.config1 = number_field(entry, "MSRValue", UINT64_MAX);

	bool fixed = op_text_after(text_field(entry, "Counter") ?: "", "Fixed") || !code.select;
	for (size_t i = 0; fixed && i < OP_ARRAY_LEN(fixed_events); i++) {
		if (strcasecmp(name, fixed_events[i].name) == 0) {
			code.select = fixed_events[i].select;
			code.umask = fixed_events[i].umask;
		}
	}
	return code;
}

static enum precision read_precision(struct entry *entry)
{
	uint64_t msr = number_field(entry, "MSRIndex", UINT32_MAX);
	uint64_t pebs = number_field(entry, "PEBS", 2);
	if (pebs == 2 || msr == MSR_LOAD_LATENCY)
		return PRECISE_ALWAYS;
	return pebs || number_field(entry, "Precise", 1) ? PRECISE_POSSIBLE : PRECISE_NEVER;
}

// Returns false if the event is for a PMU, or needs a field, that we cannot describe.
static bool read_pmu(struct entry *entry, const char **pmu)
{
	const char *unit = text_field(entry, "Unit");
	bool known = !unit;
	for (size_t i = 0; i < OP_ARRAY_LEN(units); i++) {
		if (op_streq(unit, units[i].unit)) {
			*pmu = units[i].pmu;
			known = true;
		}
	}
	for (size_t i = 0; known && i < OP_ARRAY_LEN(unsupported_fields); i++)
		known = !number_field(entry, unsupported_fields[i], UINT64_MAX);
	return known;
}

static void read_name(struct table *table, const char *name, struct table_row *row)
{
	size_t length = strcspn(name, ".:");
	op_autofree char *event = op_strndup(name, length);
	row->name = table_name(table, event, table->vendor->lower_case);
	row->mask = name[length] ? table_mask_name(table, name + length + 1) : NULL;
}

static struct op_error *read_event(struct table *table, struct entry *entry, const char *name,
				   struct table_row *row)
{
	read_name(table, name, row);
	row->code = read_code(entry, name);
	row->precision = read_precision(entry);
	row->usual_count = number_field(entry, "SampleAfterValue", UINT64_MAX);
	row->description = table_text(table, text_field(entry, "BriefDescription")
						     ?: text_field(entry, "PublicDescription"));
	if (!*row->name)
		entry->bad_field = "EventName";
	if (!text_field(entry, "EventCode") && !text_field(entry, "UMask") && !row->code.select &&
	    !row->code.umask)
		return op_error_new("it has no EventCode");
	if (entry->bad_field)
		return op_error_new("%s cannot be '%s'", entry->bad_field,
				    text_field(entry, entry->bad_field));
	return NULL;
}

static struct json_object *find_standard(struct json_object *standard, const char *name)
{
	for (size_t i = 0; i < json_object_array_length(standard); i++) {
		struct entry entry = { json_object_array_get_idx(standard, i) };
		const char *known =
			text_field(&entry, "EventName") ?: text_field(&entry, "MetricName");
		if (known && strcasecmp(known, name) == 0)
			return entry.own;
	}
	return NULL;
}

struct op_error *json_read_events(struct table *table, const char *path, const char *pmu,
				  const char *shared)
{
	auto_json events = json_object_new_array();
	auto_json standard = json_object_new_array();
	OP_TRY(load(path, events));
	if (shared)
		OP_TRY(load(shared, standard));

	size_t skipped = 0;
	for (size_t i = 0; i < json_object_array_length(events); i++) {
		struct entry entry = { json_object_array_get_idx(events, i) };
		const char *reference = text_field(&entry, "ArchStdEvent");
		if (reference && !(entry.standard = find_standard(standard, reference)))
			return op_error_new(
				"%s: no file beside mapfile.csv defines ArchStdEvent %s", path,
				reference);
		const char *name = text_field(&entry, "EventName");
		struct table_row row = { .pmu = pmu };
		if (!name) // A metric.
			continue;
		if (!read_pmu(&entry, &row.pmu)) {
			skipped++;
			continue;
		}
		OP_TRY(op_error_wrap(read_event(table, &entry, name, &row), "%s: event %s", path,
				     name));
		if (!table_find(table, &row))
			op_vec_push(&table->rows, row);
	}
	if (skipped)
		op_warn("%s: events left out for an unsupported unit or field: %zu", path, skipped);
	return NULL;
}

struct op_error *json_guess_vendor(const char *path, const struct vendor **ret)
{
	auto_json events = json_object_new_array();
	OP_TRY(load(path, events));
	*ret = &vendor_arm;
	for (size_t i = 0; i < json_object_array_length(events) && *ret != &vendor_intel; i++) {
		struct entry entry = { json_object_array_get_idx(events, i) };
		if (text_field(&entry, "SampleAfterValue") || text_field(&entry, "Counter"))
			*ret = &vendor_intel;
		else if (text_field(&entry, "UMask"))
			*ret = &vendor_amd;
	}
	return NULL;
}
