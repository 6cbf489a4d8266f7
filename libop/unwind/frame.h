// A frame's registers over a copy of the stack, and the ways to get from them to the caller's.
#pragma once

#include "libop/base/cursor.h"
#include "libop/unwind/cfi.h"

struct op_stack_part {
	const uint8_t *data;
	uint64_t address; // Of the first byte.
	size_t size;
};

struct op_stack_copy {
	struct op_stack_part parts[2]; // The stack in use, and any that the thread left for it.
	const struct op_abi *abi;
	bool big_endian;
};

struct op_registers {
	uint64_t value[OP_MAX_REGISTERS]; // By DWARF number.
	uint64_t known; // A bit for each.
	bool interrupted; // The program counter is the next instruction, not a return address.
	bool vague_sp; // The stack pointer is only a lower bound.
};

/** The copy from @address up; empty if it does not have that. */
static inline struct op_cursor op_stack_from(const struct op_stack_copy *stack, uint64_t address)
{
	const struct op_stack_part *part = stack->parts;
	part += address - part->address >= part->size;
	uint64_t into = address - part->address;
	if (into >= part->size)
		return op_cursor_over(NULL, 0, stack->big_endian);
	return op_cursor_over(part->data + into, part->size - into, stack->big_endian);
}

static inline bool op_leads_to_second_stack(const struct op_stack_copy *stack, uint64_t sp,
					    uint64_t address)
{
	const struct op_stack_part *first = &stack->parts[0], *second = &stack->parts[1];
	return sp - first->address < first->size && address - second->address < second->size;
}

static inline bool op_stack_read(const struct op_stack_copy *stack, uint64_t address, uint64_t *ret)
{
	struct op_cursor at = op_stack_from(stack, address);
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

/** Make @regs those of a caller of which only @pc and @sp are known. */
static inline void op_enter_caller(const struct op_abi *abi, struct op_registers *regs, uint64_t pc,
				   uint64_t sp)
{
	regs->known = 0;
	regs->interrupted = regs->vague_sp = false;
	op_register_set(regs, abi->pc, pc);
	op_register_set(regs, abi->sp, sp);
}

/* Each turns @regs into the caller's, or returns false and leaves them alone. */

/** By @rule, which is one of @cfi's if it has expressions. */
bool op_step_by_rule(const struct op_stack_copy *stack, const struct op_cfi *cfi,
		     const struct op_cfi_rule *rule, struct op_registers *regs);
bool op_step_by_frame_pointer(const struct op_stack_copy *stack, struct op_registers *regs);
/** Over arm64's signal frame, known by its content: the kernel gives its trampoline no rules. */
bool op_step_over_arm64_signal(const struct op_stack_copy *stack, struct op_registers *regs);
