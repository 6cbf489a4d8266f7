/*
 * Which methods a compiled method is running at an address, inlined ones included.
 *
 * The compiler leaves a PcDesc after each call and safepoint, and with -XX:+DebugNonSafepoints
 * after nearly every instruction. It leads to a scope: a method, a bytecode, and the scope of the
 * caller. An instruction that has none of its own is taken to belong with the next.
 */
#include "libop/runtime/hotspot/vm.h"

#define MAX_PC_DESC_BYTES (4 << 20)
#define MAX_INLINING 256
#define LONGEST_SCOPE_HEAD 15 // Three numbers.

bool op_vm_read_pc_descs(struct op_vm *vm, struct op_vm_blob *blob, uint64_t start, uint64_t end)
{
	if (end - start > MAX_PC_DESC_BYTES ||
	    !op_memory_copy(vm->runtime.memory, start, end - start, &vm->scratch))
		return false;
	size_t size = vm->layout.sizes[OP_VM_PC_DESC];
	for (size_t at = 0; size <= vm->scratch.len - at; at += size) {
		const uint8_t *bytes = vm->scratch.at + at;
		struct op_vm_pc_desc desc = {
			.offset =
				(uint32_t)op_vm_get(&vm->layout, bytes, size, OP_VM_PC_DESC_OFFSET),
			.scope = (uint32_t)op_vm_get(&vm->layout, bytes, size, OP_VM_PC_DESC_SCOPE),
		};
		// Those at either end only mark it.
		if (desc.scope && desc.offset <= blob->end - blob->code)
			op_vec_push(&blob->pc_descs, desc);
	}
	vm->runtime.size += blob->pc_descs.len * sizeof(*blob->pc_descs.at);
	return true;
}

struct op_vm_pc_desc *op_vm_next_pc_desc(const struct op_vm_blob *blob, uint64_t pc)
{
	size_t index = op_vec_upper_bound(&blob->pc_descs, offset, pc - blob->code);
	return index < blob->pc_descs.len ? &blob->pc_descs.at[index] : NULL;
}

bool op_vm_is_call_site(const struct op_vm_blob *blob, uint64_t pc)
{
	const struct op_vm_pc_desc *desc = op_vm_next_pc_desc(blob, pc - 1);
	return desc && blob->code + desc->offset == pc;
}

// A scope begins with its caller's scope, its method's number from 1, and its bytecode plus one.
static bool decode_scope(struct op_vm *vm, struct op_vm_blob *blob, uint32_t *scope)
{
	uint8_t bytes[LONGEST_SCOPE_HEAD];
	op_memory_read(vm->runtime.memory, blob->scopes + *scope, bytes, sizeof(bytes));
	struct op_cursor stream = op_cursor_over(bytes, sizeof(bytes), false);
	uint32_t caller = op_vm_decode_uint(&stream, vm->layout.version);
	uint64_t number = op_vm_decode_uint(&stream, vm->layout.version);
	uint32_t bytecode = op_vm_decode_uint(&stream, vm->layout.version);
	if (caller >= *scope || !number) // Callers are written first.
		return false;
	uint64_t address = op_memory_word(vm->runtime.memory, blob->metadata + 8 * (number - 1));
	const struct op_vm_method *method = op_vm_method(vm, address);
	if (!method || method->since > vm->time || bytecode > method->bytecode_size)
		return false;
	op_vec_push(&blob->frames, op_vm_method_frame(method, bytecode ? bytecode - 1 : 0));
	*scope = caller;
	return true;
}

// The outermost scope must be the blob's own method. If not, we have read freed memory.
static void decode_scopes(struct op_vm *vm, struct op_vm_blob *blob, struct op_vm_pc_desc *desc)
{
	size_t first = blob->frames.len;
	uint32_t scope = desc->scope;
	while (scope && blob->frames.len - first < MAX_INLINING && decode_scope(vm, blob, &scope))
		continue;
	if (scope || op_vec_last(&blob->frames)->name != blob->name)
		blob->frames.len = first;
	desc->first = (uint32_t)first;
	desc->count = (uint32_t)(blob->frames.len - first);
	vm->runtime.size += desc->count * sizeof(*blob->frames.at);
}

static struct op_vm_pc_desc *leaf_pc_desc(struct op_vm *vm, struct op_vm_blob *blob, uint64_t pc)
{
	size_t known = blob->leaves.len;
	struct op_vm_pc_desc **desc = op_map_slot(&blob->leaves, pc);
	if (blob->leaves.len > known) {
		*desc = op_vm_pc_desc_for_leaf(vm, blob, pc);
		vm->runtime.size += OP_VM_LEAF_SIZE;
	}
	return *desc;
}

void op_vm_add_compiled_frames(struct op_vm *vm, struct op_vm_blob *blob, uint64_t pc, bool is_leaf,
			       struct op_runtime_frames *out)
{
	struct op_vm_pc_desc *desc = NULL;
	if (pc >= blob->frame_complete)
		desc = is_leaf || !op_vm_is_call_site(blob, pc + 1)
			       ? leaf_pc_desc(vm, blob, pc + !is_leaf)
			       : op_vm_next_pc_desc(blob, pc);
	if (desc && !desc->count)
		decode_scopes(vm, blob, desc);
	for (size_t i = 0; desc && i < desc->count; i++)
		op_vec_push(&out->language, blob->frames.at[desc->first + i]);
	if (desc && desc->count)
		return;
	struct op_language_frame method = blob->method;
	if (desc) // Whatever was inlined here is there, but has no name.
		op_vec_push(&out->language, { 0 });
	if (pc >= blob->frame_complete)
		method.line = 0;
	op_vec_push(&out->language, method);
}
