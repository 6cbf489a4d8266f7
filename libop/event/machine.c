// Asking the running system what its processor is, and whether it has counters.
#include "libop/event/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/event/open.h"
#include "libop/event/pmu.h"

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#define HOST_CPUID host_cpuid
static struct op_cpuid host_cpuid(uint32_t leaf)
{
	struct op_cpuid r;
	__cpuid_count(leaf, 0, r.eax, r.ebx, r.ecx, r.edx);
	return r;
}
#else
#define HOST_CPUID NULL
#endif

#define PROC_FILE_LIMIT (16u << 20)
#define LEAF_PERFMON 0xa
#define LEAF_AMD_FEATURES 0x80000001
#define AMD_SIX_COUNTERS (UINT32_C(1) << 23)
#define REFERENCE_CYCLES (UINT32_C(1) << 2)

static uint64_t host_midr(void)
{
	uint64_t midr = 0;
#ifdef __aarch64__
	if (getauxval(AT_HWCAP) & HWCAP_CPUID)
		__asm__ volatile("mrs %0, midr_el1" : "=r"(midr));
#endif
	return midr;
}

static const char *host_platform(void)
{
	return (const char *)getauxval(AT_PLATFORM); // NOLINT(performance-no-int-to-ptr)
}

static int host_probe(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.disabled = 1,
		.exclude_kernel = 1,
	};
	op_autoclose int fd = op_event_open(&attr, 0, -1, -1, 0);
	return fd < 0 ? errno : 0;
}

const struct op_machine *op_machine_host(void)
{
	static const struct op_machine host = {
		"/sys", "/proc", HOST_CPUID, host_midr, host_platform, host_probe,
	};
	return &host;
}

bool op_machine_has_counters(const struct op_machine *machine)
{
	int errnum = machine->probe();
	if (!errnum || op_event_is_unsupported(errnum))
		return !errnum;
	// We were not allowed to ask.
	op_scoped(op_pmus_free) struct op_pmus cores = { 0 };
	op_error_free(op_pmus_find(machine, NULL, &cores));
	return cores.len;
}

static uint64_t sys_cpu_number(const struct op_machine *machine, uint32_t cpu, const char *name)
{
	op_autofree char *path =
		op_format("%s/devices/system/cpu/cpu%u/%s", machine->sys, cpu, name);
	op_autofree char *line = op_file_line(path);
	uint64_t value;
	return line && op_parse_u64(line, 0, &value) ? value : 0;
}

uint64_t op_machine_khz(const struct op_machine *machine)
{
	uint64_t khz = sys_cpu_number(machine, 0, "cpufreq/cpuinfo_max_freq");
	if (khz)
		return khz;
	// The kernel describes only as many CPUs as are read, and the first will do.
	op_autofree char *path = op_path_join(machine->proc, "cpuinfo");
	op_autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	char text[512] = "";
	if (fd < 0 || read(fd, text, sizeof(text) - 1) < 0)
		return 0;
	const char *label = strstr(text, "\ncpu MHz");
	label = label ? label : strstr(text, "\nclock\t");
	const char *colon = label ? strchr(label, ':') : NULL;
	double mhz = colon ? strtod(colon + 1, NULL) : 0;
	return mhz > 0 && mhz < 1e6 ? (uint64_t)(mhz * 1000 + 0.5) : 0;
}

uint64_t op_machine_midr(const struct op_machine *machine, uint32_t cpu)
{
	uint64_t midr = sys_cpu_number(machine, cpu, "regs/identification/midr_el1");
	return midr || !machine->midr ? midr : machine->midr();
}

static void read_perfmon(struct op_cpuid leaf, struct op_cpu *cpu)
{
	uint32_t version = leaf.eax & 0xff, counters = leaf.eax >> 8 & 0xff, known = leaf.eax >> 24;
	if (!version || !counters)
		return;
	cpu->perfmon = true;
	cpu->counters = counters;
	cpu->withdrawn = leaf.ebx | (known < 32 ? UINT32_MAX << known : 0);
	// Erratum AAJ79: early Nehalem claims reference cycles, and cannot count them.
	if (cpu->family == 6 && cpu->model == 0x1a && cpu->stepping <= 4)
		cpu->withdrawn |= REFERENCE_CYCLES;
}

static struct op_cpu identify_x86(const struct op_machine *machine, struct op_strings *keys)
{
	struct op_cpuid top = machine->cpuid(0);
	const uint32_t words[] = { top.ebx, top.edx, top.ecx };
	char vendor[13] = "";
	for (size_t i = 0; i < 12; i++)
		vendor[i] = (char)(words[i / 4] >> (8 * (i % 4)));

	uint32_t signature = machine->cpuid(1).eax;
	op_autofree char *id =
		op_format("%s-%u-%X-%X", vendor, (signature >> 8 & 0xf) + (signature >> 20 & 0xff),
			  (signature >> 4 & 0xf) | (signature >> 12 & 0xf0), signature & 0xf);
	struct op_cpu cpu;
	op_cpu_from_id(id, &cpu, keys);
	if (cpu.vendor == OP_VENDOR_AMD)
		cpu.counters = machine->cpuid(LEAF_AMD_FEATURES).ecx & AMD_SIX_COUNTERS ? 6 : 4;
	else if (top.eax >= LEAF_PERFMON)
		read_perfmon(machine->cpuid(LEAF_PERFMON), &cpu);
	return cpu;
}

// What follows the colon in the first line of /proc/@file that starts with @label, or NULL.
static char *proc_value(const struct op_machine *machine, const char *file, const char *label)
{
	op_autofree char *path = op_path_join(machine->proc, file);
	op_autofree char *text = NULL;
	op_auto(op_error) absent = op_file_read_text(path, PROC_FILE_LIMIT, &text);
	if (absent)
		return NULL;
	struct op_lines lines = op_lines_of(text);
	for (char *value; (value = op_lines_next(&lines));)
		if (op_streq(op_text_trim(strsep(&value, ":")), label) && value)
			return op_strdup(op_text_trim(value));
	return NULL;
}

static char *arm_id(const struct op_machine *machine)
{
	uint64_t midr = op_machine_midr(machine, 0);
	return midr ? op_format("0x%016" PRIx64, midr) : NULL;
}

// From "revision : 2.0 (pvr 0080 0200)".
static char *power_id(const struct op_machine *machine)
{
	op_autofree char *revision = proc_value(machine, "cpuinfo", "revision");
	const char *pvr = revision ? strstr(revision, "(pvr ") : NULL;
	char high[5], low[5];
	if (!pvr || sscanf(pvr, "(pvr %4s %4s", high, low) != 2)
		return NULL;
	return op_format("0x%s%s", high, low);
}

static char *riscv_id(const struct op_machine *machine)
{
	op_autofree char *vendor = proc_value(machine, "cpuinfo", "mvendorid");
	if (!vendor)
		return NULL;
	op_autofree char *design = proc_value(machine, "cpuinfo", "marchid");
	op_autofree char *version = proc_value(machine, "cpuinfo", "mimpid");
	return design && version ? op_format("%s-%s-%s", vendor, design, version) : NULL;
}

static char *s390_id(const struct op_machine *machine)
{
	op_autofree char *maker = proc_value(machine, "sysinfo", "Manufacturer");
	op_autofree char *type = proc_value(machine, "sysinfo", "Type");
	op_autofree char *model = proc_value(machine, "sysinfo", "Model");
	if (!maker || !type || !model)
		return NULL;
	struct op_buffer id = { 0 };
	op_buffer_printf(&id, "%s,%s", maker, type);
	char *rest = model;
	for (const char *word; (word = op_text_word(&rest));)
		op_buffer_printf(&id, ",%s", word);

	// "Counter facility: version=3.7 authorization=002f", which a z/VM guest lacks.
	op_autofree char *facility = proc_value(machine, "service_levels", "CPU-MF");
	rest = facility;
	for (const char *word; rest && (word = op_text_word(&rest));)
		if (op_text_after(word, "version=") || op_text_after(word, "authorization="))
			op_buffer_printf(&id, ",%s", strchr(word, '=') + 1);
	return op_buffer_steal_text(&id);
}

struct op_cpu op_machine_identify(const struct op_machine *machine, struct op_strings *keys)
{
	struct op_cpu cpu = { 0 };
	const char *chosen = machine == op_machine_host() ? getenv("OPROFILE_CPU_ID") : NULL;
	if (chosen && *chosen) {
		op_cpu_from_id(chosen, &cpu, keys);
		cpu.perfmon = cpu.vendor == OP_VENDOR_INTEL;
		return cpu;
	}
	if (machine->cpuid)
		return identify_x86(machine, keys);
	op_autofree char *id =
		arm_id(machine) ?: s390_id(machine) ?: power_id(machine) ?: riscv_id(machine);
	if (id)
		op_cpu_from_id(id, &cpu, keys);
	const char *platform = machine->platform ? machine->platform() : NULL;
	if (platform)
		op_vec_push(keys, op_strdup(platform));
	return cpu;
}
