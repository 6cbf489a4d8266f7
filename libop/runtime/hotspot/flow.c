/*
 * Which PcDesc speaks for an interrupted instruction, on x86-64.
 *
 * With -XX:+DebugNonSafepoints, each PcDesc ends a stretch of instructions, so it is the next one.
 * By default only calls and safepoint polls have one, and the next by address may belong to a quite
 * different part of the method. So the instructions are followed to the next that will run: a loop
 * is taken to go round once more, and no other branch is taken. A branch that is met again goes the
 * other way, since one of those must be the loop's exit. Past a loop that has no safepoint, only a
 * poll will do, which belongs to that loop or to one around it: a call may hardly ever run.
 */
#include <elf.h>

#include "libop/runtime/hotspot/vm.h"
#include "libop/unwind/instruction.h"

#define MAX_INSTRUCTIONS 512
#define WINDOW 1024

/** A part of the code that has been read. */
struct window {
	struct op_memory *memory;
	uint64_t start;
	uint8_t bytes[WINDOW];
};

static struct op_cursor code_at(struct window *window, uint64_t pc)
{
	if (pc - window->start > WINDOW - OP_MAX_INSTRUCTION_SIZE) {
		window->start = pc;
		op_memory_read(window->memory, pc, window->bytes, WINDOW);
	}
	size_t into = pc - window->start;
	return op_cursor_over(window->bytes + into, WINDOW - into, false);
}

// test [register], eax
static bool is_poll(struct op_cursor code)
{
	uint8_t opcode = op_cursor_u8(&code);
	opcode = opcode == 0x41 ? op_cursor_u8(&code) : opcode;
	return opcode == 0x85 && (op_cursor_u8(&code) & 0xb8) == 0;
}

/** The branches that have been met. */
struct branches {
	uint64_t at[MAX_INSTRUCTIONS];
	size_t len;
	bool repeated;
};

static bool is_taken(struct branches *met, uint64_t pc, bool goes_back)
{
	bool taken = goes_back;
	for (size_t i = 0; i < met->len; i++) {
		taken ^= met->at[i] == pc;
		met->repeated |= met->at[i] == pc;
	}
	met->at[met->len++] = pc;
	return taken;
}

static struct op_vm_pc_desc *follow(struct window *window, const struct op_vm_blob *blob,
				    uint64_t pc)
{
	const struct op_abi *abi = op_abi_find(EM_X86_64, false);
	struct branches met = { .len = 0 };
	for (size_t i = 0; i < MAX_INSTRUCTIONS && pc >= blob->code && pc < blob->stubs; i++) {
		struct op_cursor code = code_at(window, pc);
		struct op_decoded instruction = op_decode_x86(abi, code);
		enum op_flow flow = instruction.flow;
		uint64_t next = pc + instruction.size;
		uint64_t place = flow == OP_FLOW_CALL ? next : is_poll(code) ? pc : 0;
		if (place && op_vm_is_call_site(blob, place))
			return flow == OP_FLOW_CALL && met.repeated
				       ? NULL
				       : op_vm_next_pc_desc(blob, place - 1);
		if (flow == OP_FLOW_STOP || flow > OP_FLOW_JUMP)
			break;
		bool taken = flow == OP_FLOW_JUMP ||
			     (flow == OP_FLOW_BRANCH && is_taken(&met, pc, instruction.target < 0));
		pc = taken ? pc + (uint64_t)(int64_t)instruction.target : next;
	}
	return NULL;
}

struct op_vm_pc_desc *op_vm_pc_desc_for_leaf(struct op_vm *vm, const struct op_vm_blob *blob,
					     uint64_t pc)
{
	struct window window = { vm->runtime.memory };
	struct op_vm_pc_desc *next = op_vm_next_pc_desc(blob, pc);
	uint64_t place = next ? blob->code + next->offset : 0;
	if (next && !op_vm_follows_call(vm, place) && !is_poll(code_at(&window, place)))
		return next;
	return follow(&window, blob, pc);
}
