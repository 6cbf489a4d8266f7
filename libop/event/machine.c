#include "libop/event/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/event/cpumap.h"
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

enum op_vendor op_vendor_of(const char *text)
{
	if (strstr(text, "GenuineIntel"))
		return OP_VENDOR_INTEL;
	bool amd = strstr(text, "AuthenticAMD") || strstr(text, "HygonGenuine");
	return amd ? OP_VENDOR_AMD : OP_VENDOR_OTHER;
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
	struct op_cpu cpu = {
		.vendor = op_vendor_of(vendor),
		.family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff),
		.model = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0),
		.stepping = signature & 0xf,
	};
	if (cpu.vendor == OP_VENDOR_AMD)
		cpu.counters = machine->cpuid(LEAF_AMD_FEATURES).ecx & AMD_SIX_COUNTERS ? 6 : 4;
	else if (top.eax >= LEAF_PERFMON)
		read_perfmon(machine->cpuid(LEAF_PERFMON), &cpu);

	// Intel's maps give a model two digits and Linux's do not; either may add the stepping.
	for (int digits = 1; digits <= (cpu.model < 0x10 ? 2 : 1); digits++) {
		char *key = op_format("%s-%u-%0*X", vendor, cpu.family, digits, cpu.model);
		op_vec_push(keys, op_format("%s-%X", key, cpu.stepping));
		op_vec_push(keys, key);
	}
	return cpu;
}

struct op_cpu op_machine_identify(const struct op_machine *machine, struct op_strings *keys)
{
	if (machine->cpuid)
		return identify_x86(machine, keys);
	uint64_t midr = op_machine_midr(machine, 0);
	if (midr)
		op_vec_push(keys, op_cpu_midr_key(midr));
	const char *platform = machine->platform ? machine->platform() : NULL;
	if (platform)
		op_vec_push(keys, op_strdup(platform));
	return (struct op_cpu){ 0 };
}
