/*
 * Java frames, from HotSpot. They are all on the machine's stack, so the sample's copy has them,
 * and the VM's memory says what code each return address is in and how large its frame is.
 *
 * A caller is believed only if it is where a call can have been made: at a PcDesc of a compiled
 * method, or in an interpreted frame whose bytecode lies within its method. Where the innermost
 * frame leaves a choice, the caller's own caller has to pass that test too, and all that follows
 * from the choice is dropped if the walk then goes astray.
 */
#include <elf.h>

#include "libop/runtime/hotspot/vm.h"

#define MAX_FRAMES 8192
#define WRAPPER_SLOT 48 // Below the call stub's rbp: the JavaCallWrapper, which is on the stack.

/** What one frame is, and where it may lead. */
struct step {
	struct op_vm_blob *blob; // NULL if the frame is not valid.
	const struct op_vm_method *method; // Of an interpreted frame.
	uint32_t bytecode;
	struct op_vm_frame frame;
	struct op_vm_callers callers;
	bool is_java; // A method runs in it, so it was called as a method is.
};

static bool examine_interpreted(struct op_vm_walk *walk, struct step *step,
				const struct op_registers *regs)
{
	struct op_vm_interpreted found = op_vm_interpreted(walk, step->frame, regs);
	step->callers = (struct op_vm_callers){ { found.caller }, 1 };
	step->method = op_vm_method(walk->vm, found.method);
	step->is_java = true;
	if (!step->method)
		return regs && !found.method;
	for (size_t i = 0; i < OP_ARRAY_LEN(found.bytecode); i++) {
		if (found.bytecode[i] - step->method->bytecode < step->method->bytecode_size) {
			step->bytecode = (uint32_t)(found.bytecode[i] - step->method->bytecode);
			return true;
		}
	}
	return regs || !step->method->bytecode_size;
}

// @regs is NULL for all but the innermost frame. @calls_java says what the next one in is.
static struct step examine(struct op_vm_walk *walk, struct op_vm_frame frame,
			   const struct op_registers *regs, bool calls_java)
{
	struct op_vm_blob *blob = op_vm_blob(walk->vm, frame.pc - !(regs && regs->interrupted));
	struct step step = { blob, .frame = frame };
	if (!blob || frame.pc < blob->code || blob->since > walk->vm->time)
		return (struct step){ 0 };
	if (blob->kind == OP_VM_INTERPRETER_BLOB)
		return examine_interpreted(walk, &step, regs) ? step : (struct step){ 0 };

	if (blob->kind == OP_VM_COMPILED && !regs && frame.pc >= blob->stubs &&
	    !op_vm_is_call_site(blob, frame.pc))
		step.frame.pc =
			op_vm_slot(walk, frame.sp + blob->original_pc); // It was deoptimized.
	bool at_call = blob->kind == OP_VM_COMPILED && op_vm_is_call_site(blob, step.frame.pc);
	if (!regs && !at_call &&
	    (step.frame.pc != frame.pc ||
	     (calls_java ? blob->kind == OP_VM_COMPILED : !op_vm_follows_call(walk->vm, frame.pc))))
		return (struct step){ 0 };
	step.is_java = blob->kind == OP_VM_COMPILED || blob->kind == OP_VM_NATIVE_WRAPPER;
	// A method that returns to a stub has callers that are not on the stack: a virtual
	// thread's.
	if (step.is_java || !calls_java)
		step.callers = op_vm_compiled_callers(walk, blob, step.frame, regs);
	return step;
}

static uint64_t call_wrapper(struct op_vm_walk *walk, struct op_vm_frame frame)
{
	uint64_t wrapper = op_vm_slot(walk, frame.fp - WRAPPER_SLOT);
	return frame.fp > frame.sp && wrapper > frame.fp && wrapper - frame.fp < 65536 ? wrapper
										       : 0;
}

// NOLINTNEXTLINE(misc-no-recursion): @depth bounds it.
static bool is_valid(struct op_vm_walk *walk, struct op_vm_frame frame, bool calls_java,
		     unsigned depth)
{
	if (frame.pc == walk->vm->call_stub_return)
		return call_wrapper(walk, frame);
	walk->past_copy = false;
	struct step step = examine(walk, frame, NULL, calls_java);
	if (!step.blob)
		return false;
	if (!depth || walk->past_copy || (calls_java && !step.is_java))
		return true;
	for (size_t i = 0; i < step.callers.len; i++)
		if (step.callers.at[i].sp > frame.sp &&
		    is_valid(walk, step.callers.at[i], step.is_java, depth - 1))
			return true;
	return false;
}

// An adapter's candidates are all as likely, and a stale one can lead to a real frame.
static bool choose_caller(struct op_vm_walk *walk, const struct step *step, bool innermost,
			  struct op_vm_frame *ret)
{
	bool is_adapter = step->blob->kind == OP_VM_ADAPTER; // Checking a caller may move the blob.
	bool found = false;
	for (size_t i = 0; i < step->callers.len; i++) {
		struct op_vm_frame caller = step->callers.at[i];
		// Only an adapter or the interpreter, with the return address in a register, has no
		// size.
		if (caller.sp < step->frame.sp + !innermost ||
		    (step->callers.len > 1 && !is_valid(walk, caller, step->is_java, 1)))
			continue;
		if (found && caller.pc != ret->pc)
			return false;
		*ret = found ? *ret : caller;
		found = true;
		if (!is_adapter)
			break;
	}
	return found;
}

static void add_frame(struct op_vm *vm, const struct step *step, uint64_t pc,
		      struct op_runtime_frames *out)
{
	struct op_vm_blob *blob = step->blob;
	size_t first = out->language.len;
	if (step->method && step->method->since > vm->time)
		op_vec_push(&out->language, { 0 });
	else if (step->method)
		op_vec_push(&out->language, op_vm_method_frame(step->method, step->bytecode));
	else if (blob->kind == OP_VM_COMPILED && pc < blob->stubs) // Those only lead elsewhere.
		op_vm_add_compiled_frames(vm, blob, pc, pc == step->frame.pc, out);
	else if (blob->kind == OP_VM_NATIVE_WRAPPER && blob->frame_size)
		op_vec_push(&out->language, blob->method);
	op_vec_push(&out->hosts,
		    { .kind = OP_HOST_GENERATED,
		      .first = (uint32_t)first,
		      .count = (uint32_t)(out->language.len - first),
		      .pc = pc,
		      .code = { blob->code, blob->end - blob->code, blob->serial, blob->name } });
}

static uint64_t anchor_member(struct op_vm_walk *walk, uint64_t wrapper, enum op_vm_member member)
{
	const struct op_vm_layout *layout = &walk->vm->layout;
	return op_vm_slot(walk, wrapper + layout->members[OP_VM_WRAPPER_ANCHOR].offset +
					layout->members[member].offset);
}

/*
 * Native code has called Java, through the call stub. The unwinder takes over from there, and the
 * stub's wrapper says where the thread last left Java, so our walk goes on there without waiting.
 */
static bool cross_call_stub(struct op_vm_walk *walk, struct op_vm_frame *frame,
			    struct op_runtime_frames *out)
{
	uint64_t wrapper = call_wrapper(walk, *frame), fp = frame->fp;
	struct step stub = { op_vm_blob(walk->vm, frame->pc) };
	if (!wrapper || !stub.blob)
		return false;
	add_frame(walk->vm, &stub, frame->pc - 1, out);
	op_vec_push(&out->hosts, { .kind = OP_HOST_RETURN,
				   .pc = op_vm_slot(walk, fp + 8),
				   .sp = fp + 16,
				   .fp = op_vm_slot(walk, fp) });
	frame->sp = anchor_member(walk, wrapper, OP_VM_ANCHOR_SP);
	frame->fp = anchor_member(walk, wrapper, OP_VM_ANCHOR_FP);
	frame->pc =
		anchor_member(walk, wrapper, OP_VM_ANCHOR_PC) ?: op_vm_slot(walk, frame->sp - 8);
	return frame->sp > fp;
}

// The VM's own C++ calls a few stubs, such as the one that flushes the instruction cache.
static bool returns_to_native(struct op_vm_walk *walk, const struct step *step,
			      struct op_runtime_frames *out)
{
	const struct op_vm_frame *caller = step->callers.at;
	if (step->blob->kind != OP_VM_STUB || !step->callers.first_is_certain || !caller->pc ||
	    op_vm_owns(walk->vm, caller->pc))
		return false;
	op_vec_push(
		&out->hosts,
		{ .kind = OP_HOST_RETURN, .pc = caller->pc, .sp = caller->sp, .fp = caller->fp });
	return true;
}

// Returns false if it has come to what cannot be a frame.
static bool walk_frames(struct op_vm_walk *walk, struct op_vm_frame frame,
			const struct op_registers *regs, struct op_runtime_frames *out)
{
	static const struct op_registers no_registers;
	bool calls_java = false;
	for (size_t i = 0; i < MAX_FRAMES; i++, regs = NULL) {
		if (frame.pc == walk->vm->call_stub_return) {
			walk->guessed = SIZE_MAX;
			if (!cross_call_stub(walk, &frame, out))
				break;
			calls_java = false;
			regs = &no_registers; // Like the innermost frame, it has called native
					      // code.
		}
		struct step step = examine(walk, frame, regs, calls_java);
		if (!step.blob)
			return walk->past_copy;
		add_frame(walk->vm, &step, step.frame.pc - !(regs && regs->interrupted), out);
		if (!i && returns_to_native(walk, &step, out))
			break;
		if (step.callers.len > 1)
			walk->guessed = OP_MIN(walk->guessed, out->hosts.len);
		walk->past_copy = false;
		if (!choose_caller(walk, &step, regs, &frame))
			return !step.callers.len || walk->past_copy;
		calls_java = step.is_java;
	}
	return true;
}

static enum op_runtime_answer walk_sample(struct op_runtime *runtime,
					  const struct op_runtime_sample *sample,
					  struct op_runtime_frames *out)
{
	struct op_vm *vm = (struct op_vm *)runtime;
	const struct op_registers *regs = &sample->generated->regs;
	struct op_vm_frame frame = { regs->value[OP_VM_RIP], regs->value[OP_VM_RSP] };
	op_register_get(regs, OP_VM_RBP, &frame.fp);
	if (!op_vm_owns(vm, frame.pc))
		return OP_RUNTIME_FOREIGN;
	vm->time = sample->time;
	if (vm->counted_batch !=
	    runtime->batch) // So that a collection is dated as early as can be.
		op_vm_count_collections(vm);
	vm->counted_batch = runtime->batch;
	if (sample->generated->stack.parts[0].size) {
		struct op_vm_walk walk = { vm, &sample->generated->stack, SIZE_MAX };
		if (!walk_frames(&walk, frame, regs, out))
			out->hosts.len = OP_MIN(out->hosts.len, walk.guessed);
		return OP_RUNTIME_CUT; // Only the unwinder can reach the start of a stack.
	}
	struct step leaf = { op_vm_blob(vm, frame.pc), .frame = frame };
	if (leaf.blob && frame.pc >= leaf.blob->code && leaf.blob->since <= vm->time)
		add_frame(vm, &leaf, frame.pc, out);
	return OP_RUNTIME_FOREIGN;
}

static void release(struct op_runtime *runtime)
{
	struct op_vm *vm = (struct op_vm *)runtime;
	op_each(blob, &vm->blobs)
		op_vm_blob_free(vm, blob);
	op_each(entry, &vm->methods)
		op_vec_free(&entry->value.lines);
	op_vec_free(&vm->blobs);
	op_map_free(&vm->methods);
	op_map_free(&vm->classes);
	op_map_free(&vm->loaders);
	op_vec_free(&vm->entries);
	op_vec_free(&vm->scratch);
}

static struct op_error *attach(const struct op_exports *exports, struct op_runtime **ret)
{
	if (exports->machine != EM_X86_64)
		return op_error_new("HotSpot's frames are known only on x86-64");
	struct op_vm_layout layout;
	OP_TRY(op_vm_layout_read(exports, &layout));
	if (!layout.version)
		return NULL;
	struct op_vm *vm = op_new(struct op_vm);
	vm->runtime = (struct op_runtime){ &op_hotspot, exports->memory, .size = sizeof(*vm) };
	vm->layout = layout;
	vm->call_stub_return = op_vm_member(vm, 0, OP_VM_CALL_STUB_RETURN);
	op_vm_read_heaps(vm);
	op_vm_count_collections(vm);
	vm->collected = 0; // Samples from before we came are few.
	*ret = &vm->runtime;
	return NULL;
}

const struct op_runtime_type op_hotspot = {
	.language = "Java",
	.image = "[java]",
	.file = "libjvm.so",
	.symbol = "gHotSpotVMStructs",
	.generates_code = true,
	.attach = attach,
	.walk = walk_sample,
	.release = release,
};
