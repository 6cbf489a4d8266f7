/*
 * Machine instructions, decoded only as far as following a function's stack pointer needs: their
 * length, where they lead, and how they move whole registers.
 */
#pragma once

#include <elf.h>

#include "libop/base/cursor.h"
#include "libop/unwind/abi.h"

#define OP_MAX_INSTRUCTION_SIZE 15

enum op_flow {
	OP_FLOW_STOP, // A trap, or bytes that are no instruction.
	OP_FLOW_NEXT,
	OP_FLOW_NOP,
	OP_FLOW_CALL,
	OP_FLOW_BRANCH, // To its target, or to the next instruction.
	OP_FLOW_JUMP,
	OP_FLOW_COMPUTED_JUMP,
	OP_FLOW_RETURN,
};

enum op_effect_kind {
	OP_EFFECT_SET, // reg = base + offset
	OP_EFFECT_LOAD, // reg = the word at base + offset
	OP_EFFECT_STORE, // The word at base + offset = reg
};

/** Registers go by their DWARF numbers. OP_NO_REGISTER is a value that is not followed. */
struct op_effect {
	int32_t offset;
	uint8_t kind; // enum op_effect_kind.
	uint8_t reg, base;
};

struct op_decoded {
	int32_t target; // Of a branch or a jump, from this instruction's start.
	uint8_t size;
	uint8_t flow; // enum op_flow.
	uint8_t effect_count;
	struct op_effect effects[3]; // In order.
};

/** The instruction at the start of @code. */
struct op_decoded op_decode_x86(const struct op_abi *abi, struct op_cursor code);
struct op_decoded op_decode_arm64(const struct op_abi *abi, struct op_cursor code);

static inline struct op_decoded op_decode(const struct op_abi *abi, const uint8_t *code,
					  size_t size)
{
	struct op_cursor at = op_cursor_over(code, size, false);
	return abi->machine == EM_AARCH64 ? op_decode_arm64(abi, at) : op_decode_x86(abi, at);
}

static inline void op_add_effect(struct op_decoded *instruction, enum op_effect_kind kind,
				 uint8_t reg, uint8_t base, int32_t offset)
{
	instruction->effects[instruction->effect_count++] =
		(struct op_effect){ offset, kind, reg, base };
}
