// The events that the kernel itself names, and the names that mean cycles.
#include "libop/event/builtin.h"

#include <ctype.h>
#include <linux/perf_event.h>

#include "libop/base/text.h"

#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name, OP_USUAL_MINIMUM

static const struct op_builtin builtins[] = {
	{ OP_TIMER, "cpu-clock", SOFTWARE(CPU_CLOCK), 10000, "Nanoseconds of CPU time" },
	{ OP_WALL, NULL, SOFTWARE(CPU_CLOCK), 10000,
	  "Nanoseconds of each thread's time, on a CPU or waiting" },
	{ "PAGE_FAULTS", "page-faults", SOFTWARE(PAGE_FAULTS), 1, "Page faults, minor and major" },
	{ "CONTEXT_SWITCHES", "context-switches", SOFTWARE(CONTEXT_SWITCHES), 1,
	  "Times that a task left a CPU, to wait or to make way for another" },
	{ "CPU_MIGRATIONS", "cpu-migrations", SOFTWARE(CPU_MIGRATIONS), 1,
	  "Times that a task moved to another CPU" },

	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "Core cycles spent running" },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS), "Instructions that ran to completion" },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES),
	  "Accesses to a cache that the kernel picks, usually the last" },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES), "Those of cache-references that missed" },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS),
	  "Branches that ran to completion" },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES), "Branches that were predicted wrongly" },
	{ "bus-cycles", NULL, HARDWARE(BUS_CYCLES), "Ticks of the bus clock while running" },
	{ "stalled-cycles-frontend", NULL, HARDWARE(STALLED_CYCLES_FRONTEND),
	  "Cycles in which no instruction was ready to issue" },
	{ "stalled-cycles-backend", NULL, HARDWARE(STALLED_CYCLES_BACKEND),
	  "Cycles in which instructions waited for the execution units" },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES),
	  "Cycles spent running, at the nominal clock rate" },
};

// A cache event is CACHE-ACCESS, such as LLC-load-misses. Its config has a byte for each part.
static const char *const caches[] = {
	[PERF_COUNT_HW_CACHE_L1D] = "L1-dcache-", [PERF_COUNT_HW_CACHE_L1I] = "L1-icache-",
	[PERF_COUNT_HW_CACHE_LL] = "LLC-",	  [PERF_COUNT_HW_CACHE_DTLB] = "dTLB-",
	[PERF_COUNT_HW_CACHE_ITLB] = "iTLB-",	  [PERF_COUNT_HW_CACHE_BPU] = "branch-",
	[PERF_COUNT_HW_CACHE_NODE] = "node-",
};

#define ACCESS(operation, result) \
	(PERF_COUNT_HW_CACHE_OP_##operation << 8 | PERF_COUNT_HW_CACHE_RESULT_##result << 16)

static const struct {
	const char *name;
	uint32_t config;
} cache_accesses[] = {
	{ "loads", ACCESS(READ, ACCESS) },	    { "load-misses", ACCESS(READ, MISS) },
	{ "stores", ACCESS(WRITE, ACCESS) },	    { "store-misses", ACCESS(WRITE, MISS) },
	{ "prefetches", ACCESS(PREFETCH, ACCESS) }, { "prefetch-misses", ACCESS(PREFETCH, MISS) },
};

// What the timer may stand in for. Compared without regard to case.
static const char *const cycle_names[] = {
	"CPU_CLK_UNHALTED",
	"CPU_CLK",
	"CPU_CYCLES",
	"CYCLES",
	"CYCLES_NOT_IN_HALT",
	"GLOBAL_POWER_EVENTS",
	"LS_NOT_HALTED_CYC",
	"ONE",
	"PM_CYC",
	"PM_RUN_CYC",
	"UNHALTED_CORE_CYCLES",
	"UNHALTED_REFERENCE_CYCLES",
	"cpu-cycles",
	"ref-cycles",
};

// The vendors' names for a core's own cycles and its retired instructions, in either case.
static const struct {
	const char *generic, *spelling;
} spellings[] = {
	{ "cycles", "cycles" },
	{ "cycles", "cpu-cycles" },
	{ "cycles", "CPU_CLK_UNHALTED" },
	{ "cycles", "CPU_CLK_UNHALTED.CORE" },
	{ "cycles", "CPU_CLK_UNHALTED.CORE_P" },
	{ "cycles", "CPU_CLK_UNHALTED.THREAD" },
	{ "cycles", "CPU_CLK_UNHALTED.THREAD_P" },
	{ "cycles", "CPU_CYCLES" },
	{ "cycles", "CYCLES_NOT_IN_HALT" },
	{ "cycles", "LS_NOT_HALTED_CYC" },
	{ "cycles", "PM_CYC" },
	{ "cycles", "PM_RUN_CYC" },
	{ "cycles", "UNHALTED_CORE_CYCLES" },
	{ "instructions", "instructions" },
	{ "instructions", "EX_RET_INSTR" },
	{ "instructions", "INSTRUCTIONS_RETIRED" },
	{ "instructions", "INSTRUCTION_RETIRED" },
	{ "instructions", "INST_RETIRED" },
	{ "instructions", "INST_RETIRED.ANY" },
	{ "instructions", "INST_RETIRED.ANY_P" },
	{ "instructions", "PM_INST_CMPL" },
	{ "instructions", "PM_RUN_INST_CMPL" },
	{ "instructions", "RETIRED_INSTRUCTIONS" },
};

const char *op_generic_name(const char *name)
{
	for (size_t i = 0; i < OP_ARRAY_LEN(spellings); i++)
		if (strcasecmp(name, spellings[i].spelling) == 0)
			return spellings[i].generic;
	return NULL;
}

const struct op_builtin *op_builtin_at(size_t index)
{
	return index < OP_ARRAY_LEN(builtins) ? &builtins[index] : NULL;
}

const struct op_builtin *op_builtin_find(const char *name)
{
	for (size_t i = 0; i < OP_ARRAY_LEN(builtins); i++)
		if (op_streq(name, builtins[i].name) || op_streq(name, builtins[i].alias))
			return &builtins[i];
	return NULL;
}

bool op_name_is_raw(const char *name, uint64_t *config)
{
	const char *digits = *name == 'r' ? name + 1 : op_text_after(name, "0x");
	return digits && isxdigit((unsigned char)*digits) && op_parse_u64(digits, 16, config);
}

bool op_name_is_cache_event(const char *name, uint64_t *config)
{
	for (size_t cache = 0; cache < OP_ARRAY_LEN(caches); cache++) {
		const char *access = op_text_after(name, caches[cache]);
		for (size_t i = 0; i < OP_ARRAY_LEN(cache_accesses); i++) {
			if (op_streq(access, cache_accesses[i].name)) {
				*config = cache | cache_accesses[i].config;
				return true;
			}
		}
	}
	return false;
}

bool op_name_is_cycles(const char *name)
{
	for (size_t i = 0; i < OP_ARRAY_LEN(cycle_names); i++)
		if (strcasecmp(name, cycle_names[i]) == 0)
			return true;
	return false;
}
