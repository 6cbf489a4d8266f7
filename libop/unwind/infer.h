// Rules for code that no table covers, inferred from its instructions. Private to this folder.
#pragma once

#include "libop/unwind/rule.h"

/** Where instructions come from: a file, or a process. */
struct op_code_reader {
	/** Copy as many of the @size bytes at @address as there are, and say how many. */
	size_t (*read)(const void *context, uint64_t address, uint8_t *out, size_t size);
	const void *context;
	bool is_file; // All that it lacks is covered by tables, and so is other functions' code.
};

/**
 * The rule for a frame whose next instruction is at @pc, which is a return address if @is_return.
 * Its kind is OP_CFI_NONE if the code cannot be read or followed.
 */
struct op_cfi_rule op_infer_rule(const struct op_abi *abi, const struct op_code_reader *reader,
				 uint64_t pc, bool is_return);
/** Whether no jump or return lies between @start and @address, as far as the code can be read. */
bool op_runs_straight_to(const struct op_abi *abi, const struct op_code_reader *reader,
			 uint64_t start, uint64_t address);
