// The numbers by which OProfile's sample files name a CPU type.
#pragma once

#include <stdint.h>

struct op_legacy_cpu {
	int number; // In version 0x13; -1 for a type that OProfile 1.0 dropped.
	int old_number; // In versions 0x11 and 0x12; -1 for a type that came later.
	const char *type; // "i386/core_i7"
	const char *name; // "Intel Core/i7"
};

/* Both give NULL for a type that OProfile did not have. */
const struct op_legacy_cpu *op_legacy_cpu_by_number(uint32_t file_version, uint32_t number);
const struct op_legacy_cpu *op_legacy_cpu_by_type(const char *type);
