// One event of a JSON list: its name, its PMU and its encoding, as Linux's jevents.py reads them.
#include "libop/base/buffer.h"
#include "libop/base/text.h"
#include "utils/opevents/json.h"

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

// The values of "Unit" whose PMU is not named by the rule in pmu_of_unit(). NULL is the cores'.
static const struct {
	const char *unit, *pmu;
} units[] = {
	{ "cpu", NULL },
	{ "cpu_core", "cpu_core" },
	{ "cpu_atom", "cpu_atom" },
	{ "cpu_lowpower", "cpu_lowpower" },
	{ "CBO", "uncore_cbox" },
	{ "SBO", "uncore_sbox" },
	{ "QPI LL", "uncore_qpi" },
	{ "UPI LL", "uncore_upi" },
	{ "iMPH-U", "uncore_arb" },
	{ "L3PMC", "amd_l3" },
	{ "DFPMC", "amd_df" },
	{ "UMCPMC", "amd_umc" },
	{ "CPU-M-CF", NULL },
	{ "CPU-M-SF", "cpum_sf" },
};

// Fields that event files have no word for, with their names in the PMU's format folder.
static const struct {
	const char *key, *field;
} other_fields[] = {
	{ "PortMask", "ch_mask" },	  { "FCMask", "fc_mask" },
	{ "RdWrMask", "rdwrmask" },	  { "EnAllCores", "enallcores" },
	{ "EnAllSlices", "enallslices" }, { "SliceId", "sliceid" },
	{ "ThreadMask", "threadmask" },	  { "EventidCode", "eventid" },
	{ "NodeType", "type" },		  { "Equal", "eq" },
};

static const char *pmu_of_unit(struct table *table, const char *unit)
{
	for (size_t i = 0; i < OP_ARRAY_LEN(units); i++)
		if (op_streq(unit, units[i].unit))
			return op_pool_intern(&table->pool, units[i].pmu);
	const char *comma = strchr(unit, ',');
	if (!comma)
		return op_pool_format(&table->pool, "%s%s",
				      table->vendor == &vendor_intel ? "uncore_" : "",
				      table_name(table, unit, true));
	// "hisi_sccl,l3c" stands for hisi_sccl1_l3c0 and the like.
	op_autofree char *first = op_strndup(unit, (size_t)(comma - unit));
	return op_pool_format(&table->pool, "%s*_%s*", table_name(table, first, true),
			      table_name(table, comma + 1, true));
}

// Linux's "Filter" is a list of FIELD=NUMBER. Intel's only names a register's bits.
static void add_filter(struct table *table, struct json_entry *entry, struct op_buffer *fields)
{
	const char *filter = json_text(entry, "Filter");
	if (!filter || !strchr(filter, '='))
		return;
	op_autofree char *copy = op_strdup(filter);
	for (char *rest = copy; rest;) {
		char *number = strsep(&rest, ",");
		const char *name = table_name(table, strsep(&number, "="), true);
		uint64_t value = 1;
		if (!*name || (number && !op_parse_u64(op_text_trim(number), 0, &value)))
			entry->bad_field = "Filter";
		table_add_field(fields, name, value);
	}
}

static void read_code(struct table *table, struct json_entry *entry, struct table_row *row)
{
	struct event_code *code = &row->code;
	*code = (struct event_code){
		.select = json_number(entry, "EventCode", UINT64_MAX),
		.cmask = (uint32_t)json_number(entry, "CounterMask", UINT8_MAX),
		.edge = json_number(entry, "EdgeDetect", 1),
		.inv = json_number(entry, "Invert", 1),
		.any = json_number(entry, "AnyThread", 1),
	};
	code->select |= json_number(entry, "ExtSel", 1) << 8;
	if (json_number(entry, "MSRIndex", UINT32_MAX))
		code->config1 = json_number(entry, "MSRValue", UINT64_MAX);

	op_autovec struct op_buffer fields = { 0 };
	uint64_t umask = json_number(entry, "UMask", UINT64_MAX);
	umask |= json_number(entry, "UMaskExt", UINT32_MAX) << 8;
	code->umask = (uint32_t)umask;
	if (umask > UINT32_MAX)
		table_add_field(&fields, "umask", umask);

	// ConfigCode is the whole of config, as a code is on a core that has no masks.
	uint64_t config = json_number(entry, "ConfigCode", UINT64_MAX);
	if (row->pmu || table->vendor->x86)
		table_add_field(&fields, "config", config);
	else
		code->select |= config;

	for (size_t i = 0; i < OP_ARRAY_LEN(other_fields); i++)
		table_add_field(&fields, other_fields[i].field,
				json_number(entry, other_fields[i].key, UINT64_MAX));
	add_filter(table, entry, &fields);
	code->fields = fields.len ? op_pool_intern(&table->pool, op_buffer_text(&fields)) : NULL;
}

// Returns whether the event is one of fixed_events.
static bool read_fixed(const struct json_entry *entry, const char *name, struct event_code *code)
{
	bool fixed = op_text_after(json_text(entry, "Counter") ?: "", "Fixed") || !code->select;
	for (size_t i = 0; fixed && i < OP_ARRAY_LEN(fixed_events); i++) {
		if (strcasecmp(name, fixed_events[i].name) == 0) {
			code->select = fixed_events[i].select;
			code->umask = fixed_events[i].umask;
			return true;
		}
	}
	return false;
}

static enum precision read_precision(struct json_entry *entry)
{
	uint64_t msr = json_number(entry, "MSRIndex", UINT32_MAX);
	uint64_t pebs = json_number(entry, "PEBS", 2);
	if (pebs == 2 || msr == MSR_LOAD_LATENCY)
		return PRECISE_ALWAYS;
	return pebs || json_number(entry, "Precise", 1) ? PRECISE_POSSIBLE : PRECISE_NEVER;
}

struct op_error *json_read_event(struct table *table, struct json_entry *entry,
				 struct table_row *row)
{
	const char *name = json_text(entry, "EventName"), *unit = json_text(entry, "Unit");
	size_t length = strcspn(name, ".:");
	op_autofree char *event = op_strndup(name, length);
	row->name = table_name(table, event, table->vendor->lower_case);
	const char *mask = name + length + (name[length] != '\0');
	row->mask = *mask ? table_mask_name(table, mask) : NULL;
	if (unit)
		row->pmu = pmu_of_unit(table, unit);
	read_code(table, entry, row);
	bool fixed = read_fixed(entry, name, &row->code);
	row->precision = read_precision(entry);
	row->usual_count = json_number(entry, "SampleAfterValue", UINT64_MAX);
	row->description = table_text(table, json_text(entry, "BriefDescription")
						     ?: json_text(entry, "PublicDescription"));
	if (!*row->name || (row->pmu && !*row->pmu))
		entry->bad_field = *row->name ? "Unit" : "EventName";
	if (entry->bad_field)
		return op_error_new("%s cannot be '%s'", entry->bad_field,
				    json_text(entry, entry->bad_field));

	// Linux's lists leave out every field that is 0, so an uncore's clock has only its Unit.
	if (!unit && !fixed && !json_text(entry, "EventCode") && !json_text(entry, "UMask") &&
	    !json_text(entry, "ConfigCode"))
		return op_error_new("it has no EventCode");
	return NULL;
}
