// A rule: for one instruction, how to compute the caller's registers from the current ones.
#pragma once

#include "libop/unwind/abi.h"

/** As a register's number: the canonical frame address, which is the caller's stack pointer. */
#define OP_CFI_CFA 254
/** As many as a signal frame holds on x86-64, besides the program counter and the frame pointer. */
#define OP_MAX_SAVED 15

/** A register's number in a table, as the unwinder has it. */
static inline uint8_t op_cfi_register(uint64_t number)
{
	return number < OP_MAX_REGISTERS ? (uint8_t)number : OP_NO_REGISTER;
}

enum op_cfi_how {
	OP_CFI_LOST, // The tables say something that we cannot follow.
	OP_CFI_UNDEFINED, // They say that there is no such value.
	OP_CFI_SAME, // The register still has the caller's value.
	OP_CFI_SUM, // @reg plus @offset.
	OP_CFI_EXPRESSION, // The result of the @length bytes at @offset in the tables.
};

/** How to compute one of the caller's values. */
struct op_cfi_place {
	int32_t offset;
	uint8_t how; // enum op_cfi_how.
	uint8_t reg, length;
	bool in_memory; // What is computed is the value's address.
};

/** @reg plus @offset, or the word there. */
struct op_cfi_place op_cfi_sum(uint8_t reg, uint64_t offset, bool in_memory);

/** The registers besides the frame pointer, a bit for each. One in neither mask is unchanged. */
struct op_cfi_others {
	uint32_t saved, lost;
	int32_t offset; // Of the lowest saved one, from the register @base.
	uint8_t base;
	uint8_t slots[OP_MAX_SAVED]; // For each saved one in turn, how many words above that it is.
};

enum op_cfi_kind {
	OP_CFI_NONE, // Nothing is known about this address.
	OP_CFI_CALLED,
	OP_CFI_SIGNAL, // A signal trampoline: its "caller" was interrupted, and made no call.
	OP_CFI_INJECTED, // The same, but its own frame is ordinary: Go preempts code in this way.
	OP_CFI_OUTERMOST, // Where a process or a thread starts.
	OP_CFI_PLANTED, // A return address that follows no call, as at the start of a coroutine.
};

struct op_cfi_rule {
	struct op_cfi_place cfa, return_address, fp;
	struct op_cfi_others others;
	int16_t cfa_addend; // Added to a CFA that is read from memory.
	uint8_t kind; // enum op_cfi_kind.
	bool chained : 1; // The frame pointer points at the caller's, and at the return address.
	bool fp_only_if_chained : 1; // @fp holds only while the frame pointer points at its slot.
	bool skips_frames : 1; // Frames between this one and the next are on a stack that we lack.
	bool starts_function : 1; // A return address that was put there to stand for this function.

	/* What reading the code showed, where no table covers it. */
	bool inferred : 1;
	bool follows_call : 1; // This is a return address.
	bool never_returns : 1;
	bool may_jump_away : 1; // It reaches a computed jump without touching the stack pointer.
};

/** The rule at any function's first instruction. */
struct op_cfi_rule op_cfi_entry_rule(const struct op_abi *abi);
/** The rule at a call to rt_sigreturn on x86-64. */
struct op_cfi_rule op_cfi_x86_64_signal_rule(const struct op_abi *abi);
/** Complete @rule, which has its CFA and its return address, from the place of each register. */
void op_cfi_set_registers(struct op_cfi_rule *rule, const struct op_abi *abi,
			  const struct op_cfi_place places[OP_MAX_REGISTERS]);
