// Opening a processor's catalog: finding its CPU type, and loading its tables and PMUs.
#include "libop/event/catalog.h"

#include <inttypes.h>

#include "libop/base/text.h"
#include "libop/event/builtin.h"
#include "libop/event/ibs.h"
#include "libop/event/layers.h"
#include "libop/event/nearest.h"

#define ASSUMED_COUNTERS 8

const struct op_cpu_type op_timer_cpu = { NULL, "timer", "CPU with timer interrupt",
					  "TIMER:250000" };
const struct op_cpu_type op_generic_cpu = { NULL, "generic", "Generic processor", "cycles" };

static void match(struct op_catalog *c, const struct op_strings *keys)
{
	c->cpu_id = keys->len ? op_strdup(keys->at[0]) : NULL;
	const struct op_cpu_type *line = op_cpu_map_match(&c->map, keys);
	// Counters that CPUID does not announce are not the architectural ones: a Pentium 4's, say.
	if (line && line->last_resort && c->cpu.vendor == OP_VENDOR_INTEL && !c->cpu.perfmon &&
	    c->machine && op_machine_has_counters(c->machine))
		line = NULL;
	line = op_layers_of_processor(&c->map, line, keys, &c->layers);
	c->type = line ? *line : op_generic_cpu;
}

// For a type chosen by name: the vendor decides the encoding, and AMD's model the IBS events.
static void assume_cpu(struct op_catalog *c)
{
	op_each(line, &c->map.lines) {
		if (!line->processors || !op_streq(line->type, c->type.type))
			continue;
		enum op_vendor vendor = op_vendor_of(line->processors);
		op_autofree char *id =
			vendor == OP_VENDOR_AMD ? op_cpu_map_example(&c->map, line->type) : NULL;
		op_autostrings struct op_strings keys = { 0 };
		if (id)
			op_cpu_from_id(id, &c->cpu, &keys);
		c->cpu.vendor = vendor;
		return;
	}
	if (op_text_after(c->type.type, "i386/"))
		c->cpu.vendor = OP_VENDOR_INTEL;
	else if (op_text_after(c->type.type, "x86-64/"))
		c->cpu.vendor = OP_VENDOR_AMD;
}

static const struct op_cpu_type *tableless(const char *type)
{
	if (op_streq(type, op_timer_cpu.type))
		return &op_timer_cpu;
	return op_streq(type, op_generic_cpu.type) ? &op_generic_cpu : NULL;
}

static struct op_error *invalid_type(const struct op_catalog *c, const char *type)
{
	struct op_error *err = op_error_legacy("cpu_type '%s' is not valid", type);
	if (op_cpu_map_find(&c->map, type))
		return op_error_hint(err,
				     "Its table is not installed; set OPROFILE_EVENTS_DIR to a "
				     "folder that has it.");
	op_autostrings struct op_strings types = { 0 };
	op_each(line, &c->map.lines)
		if (op_event_table_exists(&c->roots, line->type))
			op_vec_push(&types, op_strdup(line->type));
	return op_hint_nearest(err, type, &types);
}

// An addition of the same name does not rename a type.
static const struct op_cpu_type *find_line(const struct op_catalog *c, const char *type)
{
	op_each(line, &c->map.lines)
		if (!line->adds && op_streq(line->type, type))
			return line;
	return op_cpu_map_find(&c->map, type);
}

static struct op_error *choose(struct op_catalog *c, const char *type)
{
	const struct op_cpu_type *line = tableless(type);
	if (!line && !op_event_table_exists(&c->roots, type))
		return invalid_type(c, type);
	if (!line) {
		op_layers_of_type(&c->map, type, &c->layers);
		line = find_line(c, type);
	}
	c->type = line ? *line : (struct op_cpu_type){ .type = type, .name = type };
	assume_cpu(c);
	return NULL;
}

// Family 11h is a later form of family 0fh. 0 is an unknown family.
static bool has_ibs(uint32_t family)
{
	return !family || (family >= 0x10 && family != 0x11);
}

static const char *common_type(const struct op_catalog *c)
{
	if (c->cpu.vendor == OP_VENDOR_AMD)
		return has_ibs(c->cpu.family) ? "x86-64/ibs" : NULL;
	bool architectural =
		c->cpu.perfmon || (c->cpu.vendor == OP_VENDOR_INTEL &&
				   !(c->machine && op_machine_has_counters(c->machine)));
	return architectural ? "i386/arch_perfmon" : NULL;
}

static struct op_error *load_map(struct op_catalog *c)
{
	op_event_roots(&c->roots);
	c->map.warnings = c->warnings;
	return op_cpu_map_load(&c->roots, &c->map);
}

static struct op_error *load_tables(struct op_catalog *c)
{
	OP_TRY(op_event_table_load_layers(&c->roots, &c->layers, &c->table));
	const char *common = common_type(c);
	if (common && op_event_table_exists(&c->roots, common))
		OP_TRY(op_event_table_load(&c->roots, common, &c->common));
	return op_catalog_pmus(c, NULL, &c->cores);
}

struct op_error *op_catalog_open(const struct op_machine *machine, const char *cpu_type,
				 struct op_catalog *c)
{
	OP_TRY(load_map(c));
	if (cpu_type) {
		OP_TRY(choose(c, cpu_type));
	} else {
		op_autostrings struct op_strings keys = { 0 };
		c->machine = machine;
		c->cpu = op_machine_identify(machine, &keys);
		match(c, &keys);
	}
	return load_tables(c);
}

struct op_error *op_catalog_open_id(const char *cpu_id, struct op_catalog *c)
{
	op_autostrings struct op_strings keys = { 0 };
	if (!op_cpu_from_id(cpu_id, &c->cpu, &keys))
		return op_error_hint(
			op_error_new("'%s' is not a processor's id", cpu_id),
			"Write it as Linux's mapfile.csv matches it: GenuineIntel-6-AD-1, "
			"0x00000000410fd4f0 (Arm),\n0x00800200 (POWER), IBM,3931,704,A01,3.7,002f or "
			"0x489-0x8000000000000007-0x0 (RISC-V).");
	OP_TRY(load_map(c));
	match(c, &keys);
	return load_tables(c);
}

void op_catalog_free(struct op_catalog *c)
{
	op_event_table_free(&c->table);
	op_event_table_free(&c->common);
	op_pmus_free(&c->cores);
	op_vec_free(&c->layers);
	free(op_steal(&c->cpu_id));
	op_strings_free(&c->roots);
	op_cpu_map_free(&c->map);
}

bool op_catalog_has_model(const struct op_catalog *c)
{
	return c->layers.len && !c->type.last_resort;
}

const struct op_event_table *op_catalog_table_of(const struct op_catalog *c, const char *name)
{
	if (op_event_table_find(&c->table, name, NULL))
		return &c->table;
	return op_event_table_find(&c->common, name, NULL) ? &c->common : NULL;
}

// A model's table may repeat an architectural event without saying that it is one.
static uint32_t filter_of(const struct op_catalog *c, const struct op_event_def *event)
{
	const struct op_event_def *twin = op_event_table_find(&c->common, event->name, NULL);
	return event->filter | (twin && twin->code == event->code ? twin->filter : 0);
}

struct op_error *op_catalog_check(const struct op_catalog *c, const struct op_event_def *event)
{
	if (event->ibs && !op_ibs_is_valid(event->code, c->cpu.family, c->cpu.model))
		return op_error_new("event %s has no meaning on this processor (family %xh, model "
				    "%xh): its IBS registers do not tell",
				    event->name, c->cpu.family, c->cpu.model);
	// On a hybrid processor, CPUID answers for whichever core happened to be asked.
	if (filter_of(c, event) & c->cpu.withdrawn && c->cores.len == 1)
		return op_error_hint(op_error_legacy("Cannot find event %s", event->name),
				     "This processor withdraws it, by CPUID or by an erratum.");
	return NULL;
}

struct op_error *op_catalog_pmus(const struct op_catalog *c, const char *name, struct op_pmus *pmus)
{
	// With its small cores switched off, or under a hypervisor, a hybrid processor has "cpu".
	if (c->machine && op_streq(name, "cpu_core") && op_streq(c->cores.at[0].name, "cpu"))
		name = NULL;
	size_t first = pmus->len;
	if (c->machine)
		OP_TRY(op_pmus_find(c->machine, name, pmus));
	if (pmus->len == first && (!c->machine || !name))
		op_pmus_assume(pmus, name ? name : "cpu", c->cpu.vendor);
	op_each(pmu, pmus)
		pmu->vendor = c->cpu.vendor;
	return NULL;
}

struct op_error *op_catalog_hint(const struct op_catalog *c, const char *name, struct op_error *err)
{
	op_autostrings struct op_strings names = { 0 };
	op_each(pmu, &c->cores)
		op_pmu_list_events(pmu, &names);
	for (size_t i = 0; op_builtin_at(i); i++)
		op_vec_push(&names, op_strdup(op_builtin_at(i)->name));
	op_each(event, &c->table.events)
		op_vec_push(&names, op_strdup(event->name));
	op_each(event, &c->common.events)
		op_vec_push(&names, op_strdup(event->name));
	err = op_hint_nearest(err, name, &names);
	if (c->cpu_id && !op_catalog_has_model(c) &&
	    (!c->machine || op_machine_has_counters(c->machine)))
		err = op_error_hint(err, "This processor has no table of its own: "
					 "ophelp says how to get one.");
	return err;
}

uint32_t op_catalog_counters(const struct op_catalog *c)
{
	uint32_t count = c->cpu.counters, named = 0;
	op_each(event, &c->table.events)
		named |= event->counters;
	if (!count)
		count = named ? OP_MAX_COUNTERS - (uint32_t)__builtin_clz(named) : ASSUMED_COUNTERS;
	return count >= OP_MAX_COUNTERS ? UINT32_MAX : (UINT32_C(1) << count) - 1;
}

// For a type whose line in the CPU map, if it has one, names no event that its table has.
static const char *guess_default(const struct op_catalog *c)
{
	op_each(event, &c->table.events)
		if (op_name_is_cycles(event->name))
			return event->name;
	return op_generic_cpu.default_event;
}

char *op_catalog_default(const struct op_catalog *c, bool callgraph)
{
	op_autofree char *copy = op_strdup(c->type.default_event ? c->type.default_event : "");
	char *mask = copy;
	const char *name = strsep(&mask, ":"), *digits = strsep(&mask, ":");
	uint64_t count;
	if (!digits || !op_parse_u64(digits, 10, &count))
		count = OP_DEFAULT_COUNT;
	if (!op_catalog_table_of(c, name) && !op_builtin_find(name)) {
		name = guess_default(c);
		mask = NULL;
	}
	const struct op_event_table *table = op_catalog_table_of(c, name);
	uint64_t least = table ? op_event_table_find(table, name, NULL)->minimum : 0;
	count = OP_MAX(count, callgraph ? least * OP_CALLGRAPH_FACTOR : least);
	return op_format("%s:%" PRIu64 "%s%s", name, count, mask ? ":" : "", mask ? mask : "");
}
