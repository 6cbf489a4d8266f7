// Reading a formula's constants from sysfs and CPUID, with the meanings that perf gives them.
#include "libop/event/constants.h"

#include <fcntl.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/event/open.h"

#define LEAF_TSC 0x15
#define MIDR_VERSION UINT64_C(0xf0000f) // The variant, then the revision.

// A package, die or core is told by the list of its CPUs.
static const struct {
	const char *name, *file;
} topology_counts[] = {
	{ "num_packages", "package_cpus_list" },
	{ "num_dies", "die_cpus_list" },
	{ "num_cores", "core_cpus_list" },
};

static bool file_says(const char *root, const char *name, const char *text)
{
	op_autofree char *path = op_path_join(root, name);
	op_autofree char *line = op_file_line(path);
	return op_streq(line, text);
}

bool op_watchdog_is_on(const struct op_machine *machine)
{
	return file_says(machine->proc, "sys/kernel/nmi_watchdog", "1");
}

static void read_cpus(const struct op_machine *machine, const char *which, struct op_u32s *cpus)
{
	op_autofree char *path = op_format("%s/devices/system/cpu/%s", machine->sys, which);
	op_autofree char *list = op_file_line(path);
	if (list && !op_parse_ranges(list, OP_MAX_CPU_ID, cpus))
		cpus->len = 0;
}

static double count_cpus(const struct op_machine *machine, const char *which)
{
	op_autovec struct op_u32s cpus = { 0 };
	read_cpus(machine, which, &cpus);
	return (double)cpus.len;
}

static double count_distinct(const struct op_machine *machine, const char *file)
{
	op_autovec struct op_u32s cpus = { 0 };
	read_cpus(machine, "online", &cpus);
	op_autostrings struct op_strings lists = { 0 };
	op_each(cpu, &cpus) {
		op_autofree char *path = op_format("%s/devices/system/cpu/cpu%u/topology/%s",
						   machine->sys, *cpu, file);
		op_autofree char *list = op_file_line(path);
		if (list && !op_strings_contain(&lists, list))
			op_vec_push(&lists, op_steal(&list));
	}
	return (double)lists.len;
}

// Cores before Ice Lake do not give the crystal's rate, but have "@ 3.40GHz" in their name.
static double tsc_hz(const struct op_machine *machine)
{
	if (machine->cpuid && machine->cpuid(0).eax >= LEAF_TSC) {
		struct op_cpuid leaf = machine->cpuid(LEAF_TSC);
		if (leaf.eax && leaf.ebx && leaf.ecx)
			return (double)leaf.ecx * leaf.ebx / leaf.eax;
	}
	op_autofree char *path = op_path_join(machine->proc, "cpuinfo");
	op_autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	char text[512] = "";
	const char *at =
		fd >= 0 && read(fd, text, sizeof(text) - 1) > 0 ? strstr(text, " @ ") : NULL;
	return at ? strtod(at + 3, NULL) * 1e9 : 0;
}

static double slots_per_cycle(const struct op_catalog *catalog)
{
	op_autofree char *line = op_pmu_read(catalog->cores.at, "caps", "slots");
	uint64_t slots;
	return line && op_parse_u64(line, 0, &slots) ? (double)slots : 0;
}

// For an Arm core: the same design, in @wanted's version or a later one.
static bool cpu_is(const char *id, const char *wanted)
{
	uint64_t own, least;
	if (!id || !op_cpu_parse_midr(id, &own) || !op_cpu_parse_midr(wanted, &least))
		return id && strncasecmp(id, wanted, strlen(wanted)) == 0;
	return (own & ~MIDR_VERSION) == (least & ~MIDR_VERSION) &&
	       (own & MIDR_VERSION) >= (least & MIDR_VERSION);
}

// One that is 0 where the machine does not say; or -1 if there is none called @name.
static double positive_constant(const struct op_catalog *catalog, const char *name)
{
	const struct op_machine *machine = catalog->machine;
	for (size_t i = 0; i < OP_ARRAY_LEN(topology_counts); i++)
		if (op_streq(name, topology_counts[i].name))
			return machine ? count_distinct(machine, topology_counts[i].file) : 1;
	if (op_streq(name, "num_cpus"))
		return machine ? count_cpus(machine, "present") : 1;
	if (op_streq(name, "num_cpus_online"))
		return machine ? count_cpus(machine, "online") : 1;
	if (op_streq(name, "system_tsc_freq"))
		return machine ? tsc_hz(machine) : 1;
	if (op_streq(name, "slots"))
		return machine ? slots_per_cycle(catalog) : 1;
	return -1;
}

struct op_error *op_constant_of(const struct op_catalog *catalog, const char *name,
				bool whole_cores, double *ret)
{
	const struct op_machine *machine = catalog->machine;
	bool smt = machine && file_says(machine->sys, "devices/system/cpu/smt/active", "1");
	const char *id = op_text_after(name, "cpu_is:");
	if (id) {
		*ret = cpu_is(catalog->cpu_id, id);
	} else if (op_streq(name, "smt_on")) {
		*ret = smt;
	} else if (op_streq(name, "core_wide")) {
		*ret = whole_cores || !smt;
	} else if (op_streq(name, "has_pmem")) {
		op_autofree char *table =
			machine ? op_path_join(machine->sys, "firmware/acpi/tables/NFIT") : NULL;
		*ret = table && op_path_exists(table);
	} else if ((*ret = positive_constant(catalog, name)) <= 0) {
		return op_error_new(*ret < 0 ? "there is no constant #%s"
					     : "this machine does not say what #%s is",
				    name);
	}
	return NULL;
}
