// What is kept of a binary to unwind through it. Private to this folder.
#pragma once

#include "libop/base/buffer.h"
#include "libop/image/elf.h"
#include "libop/unwind/fde.h"
#include "libop/unwind/go-table.h"

/** Some code, and where its FDE or its copy is. */
struct op_indexed_range {
	uint32_t start; // Its address, less that of the first segment.
	uint32_t size;
	uint32_t position;
};

/** In order of address. */
struct op_range_index OP_VEC(struct op_indexed_range);

struct op_indexed_table {
	struct op_frame_table table;
	struct op_range_index keys;
};

struct op_cfi {
	uint32_t serial; // No other in this process has it.
	const struct op_abi *abi;
	uint64_t entry;
	struct op_elf_parts segments; // Those that are loaded. Never empty.
	struct op_elf_parts stubs; // The PLT, for which only some linkers write rules.
	struct op_buffer bytes; // All three tables.
	struct op_indexed_table tables[2]; // .eh_frame, then .debug_frame.
	struct op_go_table go; // Without functions, unless it is a Go program.
	struct op_range_index untabled; // The code that no table covers,
	struct op_buffer code; // and a copy of it.
	size_t memory;
};

/** Fill in @cfi's untabled code, up to @limit bytes, from those of @elf that are in @parts. */
void op_copy_untabled_code(struct op_cfi *cfi, struct op_elf *elf, const struct op_elf_parts *parts,
			   size_t limit);
/** The rule for Go's code at @pc, as op_cfi_rule() defines it. False if it is not Go's. */
bool op_go_rule(const struct op_go_table *table, const struct op_abi *abi, uint64_t pc,
		bool is_return, struct op_cfi_rule *ret);
