// A frame's registers over a copy of the stack, and the ways to get from them to the caller's.
#pragma once

#include "libop/base/cursor.h"
#include "libop/unwind/abi.h"
#include "libop/unwind/cfi.h"

struct op_stack_copy {
	struct op_cursor bytes;
	uint64_t address; // Of the first byte.
	const struct op_abi *abi;
};

struct op_registers {
	uint64_t value[OP_MAX_REGISTERS]; // By DWARF number.
	uint64_t known; // A bit for each.
	bool interrupted; // The program counter is the next instruction, not a return address.
	bool vague_sp; // The stack pointer is only a lower bound.
};

static inline bool op_stack_read(const struct op_stack_copy *stack, uint64_t address, uint64_t *ret)
{
	struct op_cursor at = stack->bytes;
	op_cursor_seek(&at, address - stack->address);
	*ret = stack->abi->word == 8 ? op_cursor_u64(&at) : op_cursor_u32(&at);
	return !at.overrun;
}

static inline bool op_register_get(const struct op_registers *regs, uint8_t reg, uint64_t *ret)
{
	if (reg >= OP_MAX_REGISTERS || !(regs->known >> reg & 1))
		return false;
	*ret = regs->value[reg];
	return true;
}

static inline void op_register_set(struct op_registers *regs, uint8_t reg, uint64_t value)
{
	regs->value[reg] = value;
	regs->known |= UINT64_C(1) << reg;
}

/* Each turns @regs into the caller's, or returns false and leaves them alone. */

/** By @rule, which is one of @cfi's. */
bool op_step_by_rule(const struct op_stack_copy *stack, const struct op_cfi *cfi,
		     const struct op_cfi_rule *rule, struct op_registers *regs);
bool op_step_by_frame_pointer(const struct op_stack_copy *stack, struct op_registers *regs);
/** Over arm64's signal frame, known by its content: the kernel gives its trampoline no rules. */
bool op_step_over_arm64_signal(const struct op_stack_copy *stack, struct op_registers *regs);
