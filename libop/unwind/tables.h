// What is kept of a binary to unwind through it. Private to this folder.
#pragma once

#include "libop/base/buffer.h"
#include "libop/image/elf.h"
#include "libop/unwind/fde.h"

struct op_fde_key {
	uint32_t start; // The function's address, less that of the first segment.
	uint32_t position;
};

struct op_indexed_table {
	struct op_frame_table table;
	struct OP_VEC(struct op_fde_key) keys; // In order of address.
};

struct op_cfi {
	uint32_t serial; // No other in this process has it.
	const struct op_abi *abi;
	uint64_t entry;
	struct op_elf_parts segments; // Those that are loaded. Never empty.
	struct op_elf_parts stubs; // The PLT, for which only some linkers write rules.
	struct op_buffer bytes; // Both tables.
	struct op_indexed_table tables[2]; // .eh_frame, then .debug_frame.
	size_t memory;
};
