/*
 * The entries of .eh_frame and .debug_frame. Private to this folder.
 *
 * An FDE holds the instructions that describe one function's frame, and refers to a CIE with what
 * many functions share. A root daemon reads them from files that other users chose. libdw makes
 * room for any register that an instruction names, gigabytes if need be; here nothing is allocated.
 */
#pragma once

#include "libop/unwind/cfi.h"

struct op_frame_table {
	struct op_cursor bytes; // From its position to its end. Places count from the data's start.
	uint64_t address; // Of the first byte.
	uint8_t word; // Bytes in an address.
	bool is_debug_frame;
};

struct op_cie {
	size_t position;
	uint64_t code_factor, data_factor; // The latter is signed, modulo 2^64.
	uint64_t return_column;
	uint8_t encoding; // Of addresses: DW_EH_PE_*.
	bool is_augmented, is_signal;
	struct op_cursor instructions;
};

struct op_fde {
	struct op_cie cie;
	uint64_t start, size;
	struct op_cursor instructions;
};

/**
 * Step @at over one entry of @table. True if it is a sound FDE. @fde starts zeroed, and is best
 * passed again: its CIE is not read twice in a row.
 */
bool op_fde_read(const struct op_frame_table *table, struct op_cursor *at, struct op_fde *fde);
/** An address in the DW_EH_PE_* @encoding. One that cannot be followed is an overrun. */
uint64_t op_fde_address(const struct op_frame_table *table, struct op_cursor *at, uint8_t encoding);

/** Run @fde's instructions as far as @address. False if they make no sense. */
bool op_fde_rule(const struct op_frame_table *table, const struct op_fde *fde,
		 const struct op_abi *abi, uint64_t address, struct op_cfi_rule *ret);
