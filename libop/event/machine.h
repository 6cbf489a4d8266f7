// All that is asked of the running system before an event is opened. Tests pass a made-up one.
#pragma once

#include "libop/event/cpuid.h"

struct op_cpuid {
	uint32_t eax, ebx, ecx, edx;
};

struct op_machine {
	const char *sys, *proc; // Normally "/sys" and "/proc".
	struct op_cpuid (*cpuid)(uint32_t leaf); // NULL unless this is x86.
	uint64_t (*midr)(void); // Asked on Arm if sysfs does not say; may be NULL.
	const char *(*platform)(void); // The kernel's word for other processors; may be NULL.
	int (*probe)(void); // Try to count cycles: 0, or the errno.
};

const struct op_machine *op_machine_host(void);

/** Whether there are hardware counters, even if this user may not use them. */
bool op_machine_has_counters(const struct op_machine *machine);
/** The processor's clock rate, or 0 if the kernel does not say. It reads one small file. */
uint64_t op_machine_khz(const struct op_machine *machine);
/** The MIDR of Arm CPU number @cpu, or 0. */
uint64_t op_machine_midr(const struct op_machine *machine, uint32_t cpu);

/** Identify the processor, and append its @keys as op_cpu_from_id() does. There may be none. */
struct op_cpu op_machine_identify(const struct op_machine *machine, struct op_strings *keys);
