#include "libop/event/catalog.h"

#include <inttypes.h>

#include "libop/base/text.h"
#include "libop/event/builtin.h"
#include "libop/event/ibs.h"
#include "libop/event/nearest.h"

#define ASSUMED_COUNTERS 8
#define FIRST_IBS_FAMILY 0x10

const struct op_cpu_type op_timer_cpu = { NULL, "timer", "CPU with timer interrupt",
					  "TIMER:250000" };
const struct op_cpu_type op_generic_cpu = { NULL, "generic", "Generic processor", "cycles" };

static void detect(struct op_catalog *c)
{
	op_autostrings struct op_strings keys = { 0 };
	c->cpu = op_machine_identify(c->machine, &keys);
	const struct op_cpu_type *line = op_cpu_map_match(&c->map, &c->roots, &keys);
	// Counters that CPUID does not announce are not the architectural ones: a Pentium 4's, say.
	if (line && line->last_resort && c->cpu.vendor == OP_VENDOR_INTEL && !c->cpu.perfmon &&
	    op_machine_has_counters(c->machine))
		line = NULL;
	c->type = line ? *line : op_generic_cpu;
}

// Which IBS events have a meaning depends on the model: find one that @line would be taken for.
static void imagine_amd_model(struct op_catalog *c, const struct op_cpu_type *line)
{
	const char *family = op_text_after(line->processors, "AuthenticAMD-");
	c->cpu.family = family ? (uint32_t)strtoul(family, NULL, 10) : 0;
	const struct op_cpu_map alone = { { (struct op_cpu_type *)line, 1 } };
	const struct op_cpu_map *maps[] = { &c->map, &alone };
	for (size_t i = 0; c->cpu.family && i < OP_ARRAY_LEN(maps); i++) {
		for (uint32_t model = 0; model <= 0xff; model += 0x10) {
			op_autostrings struct op_strings keys = { 0 };
			op_vec_push(&keys, op_format("AuthenticAMD-%u-%X", c->cpu.family, model));
			const struct op_cpu_type *taken =
				op_cpu_map_match(maps[i], &c->roots, &keys);
			if (taken && op_streq(taken->type, line->type)) {
				c->cpu.model = model;
				return;
			}
		}
	}
}

static void imagine_cpu(struct op_catalog *c)
{
	op_each(line, &c->map.lines) {
		if (!line->processors || !op_streq(line->type, c->type.type))
			continue;
		c->cpu.vendor = op_vendor_of(line->processors);
		if (c->cpu.vendor == OP_VENDOR_AMD)
			imagine_amd_model(c, line);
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

static struct op_error *choose(struct op_catalog *c, const char *type)
{
	const struct op_cpu_type *line = tableless(type);
	if (!line && !op_event_table_exists(&c->roots, type))
		return invalid_type(c, type);
	line = line ? line : op_cpu_map_find(&c->map, type);
	c->type = line ? *line : (struct op_cpu_type){ .type = type, .name = type };
	imagine_cpu(c);
	return NULL;
}

static const char *common_type(const struct op_catalog *c)
{
	if (c->cpu.vendor == OP_VENDOR_AMD)
		return !c->cpu.family || c->cpu.family >= FIRST_IBS_FAMILY ? "x86-64/ibs" : NULL;
	bool architectural =
		c->cpu.perfmon || (c->cpu.vendor == OP_VENDOR_INTEL &&
				   !(c->machine && op_machine_has_counters(c->machine)));
	return architectural ? "i386/arch_perfmon" : NULL;
}

struct op_error *op_catalog_open(const struct op_machine *machine, const char *cpu_type,
				 struct op_catalog *c)
{
	op_event_roots(&c->roots);
	OP_TRY(op_cpu_map_load(&c->roots, &c->map));
	c->machine = cpu_type ? NULL : machine;
	if (cpu_type)
		OP_TRY(choose(c, cpu_type));
	else
		detect(c);

	if (!tableless(c->type.type))
		OP_TRY(op_event_table_load(&c->roots, c->type.type, &c->table));
	const char *common = common_type(c);
	if (common && op_event_table_exists(&c->roots, common))
		OP_TRY(op_event_table_load(&c->roots, common, &c->common));
	return op_catalog_pmus(c, NULL, &c->cores);
}

void op_catalog_free(struct op_catalog *c)
{
	op_event_table_free(&c->table);
	op_event_table_free(&c->common);
	op_pmus_free(&c->cores);
	op_strings_free(&c->roots);
	op_cpu_map_free(&c->map);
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
	return op_hint_nearest(err, name, &names);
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
