/*
 * Frames of HotSpot's interpreter, on x86-64.
 *
 * A complete frame is at rbp, and names its method and bytecode. But a tenth or more of an
 * interpreted program's time goes to making frames and taking them down, when rbp is still, or
 * again, the caller's. Following it then would lose a call, so those instructions are told apart:
 *
 *	entry:	pop rax			rbx is the Method and r13 the caller's sp
 *		push 0 ...		the locals
 *		push rax; push rbp; mov rbp, rsp; push r13; push 0; push rbx; ...
 *	exit:	leave; ...; pop r13; mov rsp, rbx; ...; jmp r13
 */
#include "libop/runtime/hotspot/vm.h"

/* Below rbp. */
#define CALLER_SP_SLOT 8
#define METHOD_SLOT 24
#define BYTECODE_SLOT 64

#define MAX_CODELETS 1024 // There are about 270.
#define ENTRY_SIZE 512 // Enough of one to reach its frame.
#define POP_RAX 0x58
#define LEAVE 0xc9

static const uint8_t begin_frame[] = { 0x50, 0x55, 0x48, 0x8b, 0xec };
static const uint8_t pop_return_address[] = { 0x41, 0x5d, 0x48, 0x8b, 0xe3 };

// The last `pop rax` is followed by the `lea r14` that finds the locals.
static void add_entry(struct op_vm *vm, uint64_t start, uint64_t size)
{
	uint8_t code[ENTRY_SIZE];
	op_memory_read(vm->runtime.memory, start, code, sizeof(code));
	const uint8_t *push =
		memmem(code, OP_MIN(size, ENTRY_SIZE), begin_frame, sizeof(begin_frame));
	struct op_vm_entry entry = { start, start + size };
	if (push) {
		entry.pop = entry.push = start + (uint64_t)(push - code);
		entry.end = entry.push + sizeof(begin_frame);
		for (const uint8_t *at = code; at < push; at++)
			if (at[0] == POP_RAX && at[1] == 0x4c && at[2] == 0x8d)
				entry.pop = start + (uint64_t)(at - code);
	}
	op_vec_push(&vm->entries, entry);
}

// The interpreter is a row of codelets, each of which says what it is for.
static void read_entries(struct op_vm *vm)
{
	uint64_t queue = op_vm_member(vm, 0, OP_VM_INTERPRETER);
	uint64_t at = op_vm_member(vm, queue, OP_VM_QUEUE_START);
	uint64_t end = at + op_vm_member(vm, queue, OP_VM_QUEUE_SIZE), size = 1;
	for (size_t i = 0; i < MAX_CODELETS && at < end && size; i++, at += size) {
		char description[32];
		size = op_vm_member(vm, at, OP_VM_CODELET_SIZE);
		op_memory_string(vm->runtime.memory,
				 op_vm_member(vm, at, OP_VM_CODELET_DESCRIPTION), description,
				 sizeof(description));
		if (strstr(description, "method entry point"))
			add_entry(vm, at, size);
		if (strcmp(description, "monitorenter") == 0) {
			vm->monitor_start = at;
			vm->monitor_end = at + size;
		}
	}
}

static const struct op_vm_entry *find_entry(struct op_vm *vm, uint64_t pc)
{
	if (!vm->entries.len)
		read_entries(vm);
	size_t after = op_vec_upper_bound(&vm->entries, start, pc);
	return after && pc < vm->entries.at[after - 1].end ? &vm->entries.at[after - 1] : NULL;
}

static struct op_vm_interpreted entering(struct op_vm_walk *walk, struct op_vm_frame frame,
					 const struct op_registers *regs,
					 const struct op_vm_entry *entry)
{
	uint64_t pc = op_vm_slot(walk, frame.sp);
	if (frame.pc > entry->pop && entry->push) // It stays in rax until the frame is begun.
		pc = regs->value[OP_VM_RAX];
	return (struct op_vm_interpreted){ .method = entry->push ? regs->value[OP_VM_RBX] : 0,
					   .caller = { pc, regs->value[OP_VM_R13], frame.fp } };
}

// The return address, if the frame has been left; otherwise 0.
static uint64_t leaving(struct op_vm_walk *walk, struct op_vm_frame frame,
			const struct op_registers *regs)
{
	if (op_vm_owns(walk->vm, regs->value[OP_VM_R13])) // At all other times it is a bytecode's.
		return regs->value[OP_VM_R13];
	uint8_t code[16];
	op_memory_read(walk->vm->runtime.memory, frame.pc, code, sizeof(code));
	const uint8_t *pop =
		memmem(code, sizeof(code), pop_return_address, sizeof(pop_return_address));
	return pop && !memchr(code, LEAVE, (size_t)(pop - code)) ? op_vm_slot(walk, frame.sp) : 0;
}

struct op_vm_interpreted op_vm_interpreted(struct op_vm_walk *walk, struct op_vm_frame frame,
					   const struct op_registers *regs)
{
	const struct op_vm_entry *entry = regs ? find_entry(walk->vm, frame.pc) : NULL;
	if (entry && regs->interrupted)
		return entering(walk, frame, regs, entry);
	if (entry) // An intrinsic has called a stub or C, and kept the stack aligned.
		return (struct op_vm_interpreted){ 0 };
	uint64_t pc = regs && regs->interrupted ? leaving(walk, frame, regs) : 0;
	if (pc)
		return (struct op_vm_interpreted){ .caller = { pc, regs->value[OP_VM_RBX],
							       frame.fp } };
	if (frame.fp < frame.sp)
		return (struct op_vm_interpreted){ 0 };

	// What has not been pushed yet is still in its register.
	uint64_t size = regs && regs->interrupted ? frame.fp - frame.sp : UINT64_MAX;
	struct op_vm_interpreted found = {
		.method = size < METHOD_SLOT ? regs->value[OP_VM_RBX]
					     : op_vm_slot(walk, frame.fp - METHOD_SLOT),
		.bytecode[1] =
			size < BYTECODE_SLOT ? 0 : op_vm_slot(walk, frame.fp - BYTECODE_SLOT),
		.caller = { op_vm_slot(walk, frame.fp + 8),
			    size < CALLER_SP_SLOT ? regs->value[OP_VM_R13]
						  : op_vm_slot(walk, frame.fp - CALLER_SP_SLOT),
			    op_vm_slot(walk, frame.fp) },
	};
	if (regs)
		op_register_get(regs, OP_VM_R13, &found.bytecode[0]);
	// monitorenter steps on to the next bytecode before it waits for the lock.
	if (size == UINT64_MAX && frame.pc >= walk->vm->monitor_start &&
	    frame.pc < walk->vm->monitor_end)
		found.bytecode[0] = --found.bytecode[1];
	return found;
}
