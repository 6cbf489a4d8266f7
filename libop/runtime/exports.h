/*
 * The symbols that a loaded ELF file exports, found in the process's memory. That works for a file
 * that is stripped, in a container, or deleted since, and gives addresses that need no adjusting.
 */
#pragma once

#include "libop/runtime/memory.h"

struct op_exports {
	struct op_memory *memory;
	uint16_t machine; // EM_*
	uint64_t bias; // Added to the file's addresses, this gives the process's.
	uint64_t gnu_hash, hash, symbols, strings; // The dynamic section's tables, or 0.
};

struct op_export {
	uint64_t address, size; // 0 if there is no such symbol.
};

/**
 * For the 64-bit file whose code is mapped at @start, from @offset. False if there is none, or if
 * the loader has not mapped all of it yet.
 */
bool op_exports_open(struct op_memory *memory, uint64_t start, uint64_t offset,
		     struct op_exports *ret);
struct op_export op_exports_find(const struct op_exports *exports, const char *name);
