/*
 * A processor's id: the text that Linux's pmu-events/arch/ARCH/mapfile.csv is matched against.
 *
 *   x86      GenuineIntel-6-AD-1             vendor, family (decimal), model, stepping
 *   arm64    0x00000000410fd4f0              MIDR
 *   powerpc  0x00800200                      PVR
 *   s390     IBM,3931,704,A01,3.7,002f       maker, type, model, counter versions, authorization
 *   riscv    0x489-0x8000000000000007-0x0    mvendorid, marchid, mimpid
 */
#pragma once

#include "libop/base/vec.h"

enum op_vendor {
	OP_VENDOR_OTHER,
	OP_VENDOR_INTEL,
	OP_VENDOR_AMD
};

/** What is known of an x86 processor. For any other it is zeroed. */
struct op_cpu {
	enum op_vendor vendor;
	uint32_t family, model, stepping;
	uint32_t counters; // General ones, for each logical CPU; 0 if CPUID does not say.
	bool perfmon; // It has Intel's architectural events.
	uint32_t withdrawn; // Those that it lacks, as bits of CPUID.0xA:EBX.
};

/** The vendor that an id, or a pattern of the CPU map, names. */
enum op_vendor op_vendor_of(const char *text);

/**
 * Fill @cpu from @id, and append to @keys the ways in which a CPU map may spell it, the id itself
 * first. False if @id has none of the forms above.
 */
bool op_cpu_from_id(const char *id, struct op_cpu *cpu, struct op_strings *keys);

/** Whether @text is a MIDR in hex. A PVR is written alike, and is a smaller number. */
bool op_cpu_parse_midr(const char *text, uint64_t *midr);
/** A MIDR as a key: in hex, without the variant and the revision. The caller frees it. */
OP_ALLOCATES char *op_cpu_midr_key(uint64_t midr);
