// What the unwinder needs to know about each architecture's registers.
#pragma once

#include "libop/base/alloc.h"

#define OP_MAX_REGISTERS 33
#define OP_NO_REGISTER UINT8_MAX

/** Registers go by their DWARF numbers. */
struct op_abi {
	uint16_t machine; // EM_*
	uint8_t word; // Bytes in an address.
	uint8_t pc, sp, fp;
	uint8_t link; // Where a call leaves its return address; OP_NO_REGISTER if it is pushed.
	uint64_t preserved; // Those that a function must give back unchanged, a bit for each.
	uint64_t sampled; // All general registers, by perf's numbers: any may hold a frame's
			  // address.
	uint8_t from_perf[OP_MAX_REGISTERS]; // By perf's number: DWARF's plus one, or 0 for none.
};

/** The ABI of a task under a kernel built for @machine; NULL if it cannot be unwound. */
const struct op_abi *op_abi_find(uint16_t machine, bool is_32bit);
