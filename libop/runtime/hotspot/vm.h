// What is known of one HotSpot VM. Private to this folder.
#pragma once

#include "libop/runtime/hotspot/layout.h"
#include "libop/runtime/runtime.h"

#define OP_VM_MAX_HEAPS 4

/* method.c */

struct op_vm_line {
	uint32_t bytecode, line; // The first bytecode of a line, by its offset.
};

struct op_vm_method {
	const char *name, *file;
	uint64_t bytecode; // Its address,
	uint32_t bytecode_size; // and its size, which is 0 for a native method.
	uint32_t batch; // When it was last read.
	uint64_t since; // Earlier samples may have seen another method at its address.
	struct OP_VEC(struct op_vm_line) lines;
};

struct op_vm_class {
	const char *signature, *file; // As JVMTI and the agent spell them.
	uint64_t loader;
	uint64_t since; // As a method's.
	uint32_t batch;
};

/* blob.c */

enum op_vm_blob_kind {
	OP_VM_STUB,
	OP_VM_ADAPTER, // Moves arguments, and the return address, between calling conventions.
	OP_VM_UNWINDER, // Takes frames down for an exception, and makes up its own return address.
	OP_VM_INTERPRETER_BLOB,
	OP_VM_COMPILED,
	OP_VM_NATIVE_WRAPPER, // Calls a method that is written in C.
};

/** A place in a compiled method at which HotSpot knows the bytecode: a call or a safepoint. */
struct op_vm_pc_desc {
	uint32_t offset; // From the start of the code.
	uint32_t scope; // Of the innermost method, in the blob's scopes. 0 for none.
	uint32_t first, count; // In the blob's frames, once the scope has been decoded.
};

/** A piece of generated code. */
struct op_vm_blob {
	uint64_t start, end; // With its header.
	uint64_t code; // The first instruction.
	uint64_t frame_complete; // The first one at which the frame has its full size; 0 if none.
	uint32_t frame_size; // In bytes, with the return address.
	enum op_vm_blob_kind kind;
	const char *name;
	uint64_t serial;
	uint64_t since; // As its method's.
	uint32_t batch; // When it was last seen to be still there.

	/* Only for a method. */
	struct op_language_frame method; // For where no PcDesc says more.
	uint64_t stubs; // The handlers for exceptions and deoptimization lie from here on.
	uint32_t original_pc; // Where, above sp, a deoptimized frame keeps its return address.
	uint64_t scopes, metadata;
	struct OP_VEC(struct op_vm_pc_desc) pc_descs;
	struct OP_VEC(struct op_language_frame) frames;
	struct OP_MAP(uint64_t, struct op_vm_pc_desc *) leaves; // For addresses that have none.
};

#define OP_VM_LEAF_SIZE 48 // An entry of those, with its share of the table.

struct op_vm_heap {
	uint64_t start, end, segment_map;
	uint32_t segment_shift;
};

/* interpreter.c */

/** Code by which the interpreter enters a method, as far as it runs without a frame. */
struct op_vm_entry {
	uint64_t start, end;
	uint64_t pop; // Takes the return address into a register, so that locals can be pushed;
	uint64_t push; // and puts it back, to begin the frame. Both 0 if it makes none.
};

struct op_vm {
	struct op_runtime runtime;
	struct op_vm_layout layout;
	uint64_t call_stub_return; // The return address of a method that native code has called.
	struct op_vm_heap heaps[OP_VM_MAX_HEAPS];
	struct OP_VEC(struct op_vm_blob) blobs; // Sorted and disjoint.
	struct OP_MAP(uint64_t, struct op_vm_method) methods;
	struct OP_MAP(uint64_t, struct op_vm_class) classes; // By their constant pools.
	struct OP_MAP(uint64_t, uint64_t) loaders; // For each, the pool of one of its classes.
	uint64_t collections, collected; // How many there have been, and when that was first seen.
	uint32_t counted_batch;
	uint64_t time; // Of the sample that is being walked.
	struct OP_VEC(struct op_vm_entry) entries;
	uint64_t monitor_start, monitor_end; // The interpreter's code for monitorenter.
	struct op_buffer scratch;
};

static inline uint64_t op_vm_member(struct op_vm *vm, uint64_t address, enum op_vm_member member)
{
	return op_vm_read(&vm->layout, vm->runtime.memory, address, member);
}

/** An unsigned integer in HotSpot's compressed streams, as Java @version writes them. */
uint32_t op_vm_decode_uint(struct op_cursor *stream, uint32_t version);

/** Bring @vm's count of garbage collections up to date. */
void op_vm_count_collections(struct op_vm *vm);
/** The Method at @address, borrowed until the next call; NULL if that is none. */
const struct op_vm_method *op_vm_method(struct op_vm *vm, uint64_t address);
/** @method, at the bytecode that has this @offset. */
struct op_language_frame op_vm_method_frame(const struct op_vm_method *method, uint32_t offset);

void op_vm_read_heaps(struct op_vm *vm);
bool op_vm_owns(const struct op_vm *vm, uint64_t pc);
/** The blob that holds @pc, borrowed until the next call; NULL if there is none. */
struct op_vm_blob *op_vm_blob(struct op_vm *vm, uint64_t pc);
void op_vm_blob_free(struct op_vm *vm, struct op_vm_blob *blob);

/** Read the PcDescs of a new @blob, which lie from @start to @end. */
bool op_vm_read_pc_descs(struct op_vm *vm, struct op_vm_blob *blob, uint64_t start, uint64_t end);
/** The first PcDesc after the instruction at @pc, or NULL. */
struct op_vm_pc_desc *op_vm_next_pc_desc(const struct op_vm_blob *blob, uint64_t pc);
/** The one that best describes the instruction at @pc, or NULL. */
struct op_vm_pc_desc *op_vm_pc_desc_for_leaf(struct op_vm *vm, const struct op_vm_blob *blob,
					     uint64_t pc);
/** Whether @blob has a PcDesc for exactly this return address. */
bool op_vm_is_call_site(const struct op_vm_blob *blob, uint64_t pc);
/** Append the methods that @blob runs at the instruction at @pc, inlined ones first. */
void op_vm_add_compiled_frames(struct op_vm *vm, struct op_vm_blob *blob, uint64_t pc, bool is_leaf,
			       struct op_runtime_frames *out);

/* Frames. Only x86-64's are known. */

enum {
	OP_VM_RAX = 0, // By DWARF's numbers.
	OP_VM_RBX = 3,
	OP_VM_RBP = 6,
	OP_VM_RSP = 7,
	OP_VM_R13 = 13,
	OP_VM_RIP = 16,
};

struct op_vm_frame {
	uint64_t pc, sp, fp;
};

/** Where a frame's caller may be, the likeliest first. */
struct op_vm_callers {
	struct op_vm_frame at[6];
	size_t len;
	bool first_is_certain; // The instructions lead straight to a return.
};

struct op_vm_walk {
	struct op_vm *vm;
	const struct op_stack_copy *stack;
	size_t guessed; // The answer's frames from this one on rest on a choice between callers.
	bool past_copy; // A read has gone beyond the copy of the stack.
};

/** The word at @address in the copy of the stack, or 0. */
static inline uint64_t op_vm_slot(struct op_vm_walk *walk, uint64_t address)
{
	uint64_t value;
	bool found = op_stack_read(walk->stack, address, &value);
	walk->past_copy |= !found;
	return found ? value : 0;
}

static inline void op_vm_add_caller(struct op_vm_callers *callers, uint64_t pc, uint64_t sp,
				    uint64_t fp)
{
	callers->at[callers->len++] = (struct op_vm_frame){ pc, sp, fp };
}

/** A frame of the interpreter, which may be only partly built or taken down. */
struct op_vm_interpreted {
	uint64_t method; // 0 if it has returned, or the code has no frame.
	uint64_t bytecode[2]; // Addresses: from the register, and as last saved in the frame.
	struct op_vm_frame caller;
};

/** @regs is NULL unless this is the innermost frame of generated code. */
struct op_vm_interpreted op_vm_interpreted(struct op_vm_walk *walk, struct op_vm_frame frame,
					   const struct op_registers *regs);

/** The callers that a frame of @blob may have, which is not the interpreter. @regs as above. */
struct op_vm_callers op_vm_compiled_callers(struct op_vm_walk *walk, const struct op_vm_blob *blob,
					    struct op_vm_frame frame,
					    const struct op_registers *regs);
/** Whether the instruction that ends at @pc is a call, or cannot be read any more. */
bool op_vm_follows_call(struct op_vm *vm, uint64_t pc);
