/*
 * Frames of compiled methods and stubs, on x86-64.
 *
 * A compiled method keeps no frame pointer, but its frame has a fixed size, which ends with the
 * caller's rbp and the return address. That holds wherever it calls Java. The innermost frame may
 * be in a prologue, an epilogue or a slow path that has pushed registers, and a stub may have no
 * frame at all, so for those the next few instructions are followed to see what they do to rsp.
 */
#include "libop/runtime/hotspot/vm.h"
#include "libop/unwind/instruction.h"

#define MAX_INSTRUCTIONS 48
#define MAX_ARGUMENT_BYTES 4096 // A method has at most 255 arguments.

/** What following the instructions has shown. */
struct look_ahead {
	uint64_t pc, sp, fp;
	enum op_flow flow; // Of the instruction at which it stopped.
	bool saves_fp, restores_fp; // It passed an instruction that does.
};

static void apply(struct op_vm_walk *walk, struct look_ahead *state, struct op_effect effect)
{
	uint64_t base = effect.base == OP_VM_RSP ? state->sp : state->fp;
	bool known = effect.base == OP_VM_RSP || effect.base == OP_VM_RBP;
	uint64_t value = known ? base + (uint64_t)(int64_t)effect.offset : 0;
	if (effect.reg == OP_VM_RSP && effect.kind != OP_EFFECT_STORE) {
		state->sp = effect.kind == OP_EFFECT_SET ? value : 0;
	} else if (effect.reg == OP_VM_RBP && effect.kind == OP_EFFECT_STORE) {
		state->saves_fp |= effect.base == OP_VM_RSP;
	} else if (effect.reg == OP_VM_RBP) {
		state->restores_fp = effect.kind == OP_EFFECT_LOAD && effect.base == OP_VM_RSP;
		if (effect.kind == OP_EFFECT_SET)
			state->fp = value;
		else if (!known || !op_stack_read(walk->stack, value, &state->fp))
			state->fp = 0;
	}
}

// No branch is taken: the frame has the same shape on either side of one.
static struct look_ahead look_ahead(struct op_vm_walk *walk, struct op_vm_frame frame, uint64_t end)
{
	uint8_t bytes[256];
	op_memory_read(walk->vm->runtime.memory, frame.pc, bytes, sizeof(bytes));
	struct op_cursor code = op_cursor_over(bytes, sizeof(bytes), false);
	struct look_ahead state = { frame.pc, frame.sp, frame.fp };
	for (size_t i = 0; i < MAX_INSTRUCTIONS && state.pc < end; i++) {
		struct op_decoded instruction = op_decode_x86(walk->stack->abi, code);
		state.flow = instruction.flow;
		if (state.flow == OP_FLOW_STOP || state.flow >= OP_FLOW_JUMP)
			break;
		for (size_t j = 0; j < instruction.effect_count; j++)
			apply(walk, &state, instruction.effects[j]);
		op_cursor_bytes(&code, instruction.size);
		state.pc += instruction.size;
	}
	return state;
}

/** The caller of a frame that ends at @sp, with rbp saved as a method saves it. */
static void add_complete(struct op_vm_walk *walk, struct op_vm_callers *callers, uint64_t sp)
{
	op_vm_add_caller(callers, op_vm_slot(walk, sp - 8), sp, op_vm_slot(walk, sp - 16));
}

/** The caller of code that has nothing on the stack but, at @sp, its return address. */
static void add_frameless(struct op_vm_walk *walk, struct op_vm_callers *callers, uint64_t sp,
			  uint64_t fp)
{
	uint64_t pc;
	if (op_stack_read(walk->stack, sp, &pc))
		op_vm_add_caller(callers, pc, sp + 8, fp);
}

static void add_by_frame_pointer(struct op_vm_walk *walk, struct op_vm_callers *callers,
				 struct op_vm_frame frame)
{
	uint64_t pc;
	if (frame.fp >= frame.sp && op_stack_read(walk->stack, frame.fp + 8, &pc))
		add_complete(walk, callers, frame.fp + 16);
}

static void add_in_prologue(struct op_vm_walk *walk, struct op_vm_callers *callers,
			    const struct op_vm_blob *blob, struct op_vm_frame frame)
{
	struct look_ahead ahead = look_ahead(walk, frame, blob->frame_complete);
	if (ahead.pc < blob->frame_complete) { // The check of the receiver's class comes first.
		add_frameless(walk, callers, frame.sp, frame.fp);
		add_complete(walk, callers, frame.sp + blob->frame_size);
		return;
	}
	add_complete(walk, callers, ahead.sp + blob->frame_size);
	if (ahead.saves_fp)
		callers->at[0].fp = frame.fp;
}

static void add_from_instructions(struct op_vm_walk *walk, struct op_vm_callers *callers,
				  const struct op_vm_blob *blob, struct op_vm_frame frame)
{
	struct look_ahead ahead = look_ahead(walk, frame, UINT64_MAX);
	bool jumps = ahead.flow == OP_FLOW_JUMP || ahead.flow == OP_FLOW_COMPUTED_JUMP;
	if (ahead.flow == OP_FLOW_RETURN || (jumps && ahead.restores_fp)) {
		// If rbp is saved and restored on the way, the slot that we read was not written
		// yet.
		bool unwritten = ahead.saves_fp && ahead.sp <= frame.sp + 8;
		add_frameless(walk, callers, ahead.sp, unwritten ? frame.fp : ahead.fp);
		callers->first_is_certain = callers->len && ahead.flow == OP_FLOW_RETURN;
	}
	if (jumps && blob->frame_size && ahead.sp > frame.sp) // Back from a slow path.
		add_complete(walk, callers, ahead.sp + blob->frame_size);
}

// While it moves the arguments, the return address is in rax and the caller's sp in r13.
static void add_for_adapter(struct op_vm_walk *walk, struct op_vm_callers *callers,
			    struct op_vm_frame frame, const struct op_registers *regs)
{
	uint64_t sp = regs->value[OP_VM_R13], pc = regs->value[OP_VM_RAX];
	if (sp - frame.sp < MAX_ARGUMENT_BYTES) {
		op_vm_add_caller(callers, op_vm_slot(walk, frame.sp), sp, frame.fp);
		op_vm_add_caller(callers, pc, sp, frame.fp);
	}
	add_frameless(walk, callers, frame.sp, frame.fp);
	op_vm_add_caller(callers, pc, frame.sp, frame.fp);
}

struct op_vm_callers op_vm_compiled_callers(struct op_vm_walk *walk, const struct op_vm_blob *blob,
					    struct op_vm_frame frame,
					    const struct op_registers *regs)
{
	struct op_vm_callers callers = { .len = 0 };
	bool interrupted = regs && regs->interrupted;
	if (blob->kind == OP_VM_ADAPTER && interrupted) {
		add_for_adapter(walk, &callers, frame, regs);
		return callers;
	}
	if (blob->kind == OP_VM_UNWINDER && (interrupted || !blob->frame_size))
		return callers;
	if (blob->kind == OP_VM_UNWINDER ||
	    (blob->kind == OP_VM_COMPILED && !interrupted && op_vm_is_call_site(blob, frame.pc))) {
		add_complete(walk, &callers, frame.sp + blob->frame_size);
		return callers;
	}
	if (interrupted && blob->frame_size && frame.pc < blob->frame_complete) {
		add_in_prologue(walk, &callers, blob, frame);
		return callers;
	}
	if (regs || blob->kind == OP_VM_COMPILED)
		add_from_instructions(walk, &callers, blob, frame);
	if (blob->frame_size && (blob->frame_complete || !interrupted))
		add_complete(walk, &callers, frame.sp + blob->frame_size);
	if (interrupted)
		add_frameless(walk, &callers, frame.sp, frame.fp);
	if (interrupted && op_vm_slot(walk, frame.sp) == frame.fp) // It has pushed rbp, no more.
		add_complete(walk, &callers, frame.sp + 16);
	if (blob->kind != OP_VM_COMPILED) // There, rbp may be anything, even an outer frame's.
		add_by_frame_pointer(walk, &callers, frame);
	return callers;
}

// HotSpot calls with a 32-bit displacement, or through a register.
bool op_vm_follows_call(struct op_vm *vm, uint64_t pc)
{
	uint8_t code[5];
	return !op_memory_read(vm->runtime.memory, pc - sizeof(code), code, sizeof(code)) ||
	       code[0] == 0xe8 || (code[3] == 0xff && (code[4] & 0xf8) == 0xd0);
}
