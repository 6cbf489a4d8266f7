/*
 * Where HotSpot keeps what a stack walk needs. The VM describes its own structures for debuggers,
 * in the tables gHotSpotVMStructs and gHotSpotVMTypes, so no offset here is fixed.
 */
#pragma once

#include "libop/runtime/exports.h"

/** The members that are read. layout.c has their names. */
enum op_vm_member {
	OP_VM_VERSION,
	OP_VM_HEAPS,
	OP_VM_INTERPRETER,
	OP_VM_CALL_STUB_RETURN,
	OP_VM_JAVA_HEAP,
	OP_VM_COLLECTIONS,

	OP_VM_ARRAY_LENGTH,
	OP_VM_ARRAY_DATA,
	OP_VM_HEAP_MEMORY,
	OP_VM_HEAP_SEGMENT_MAP,
	OP_VM_HEAP_SEGMENT_SHIFT,
	OP_VM_SPACE_START,
	OP_VM_SPACE_END,
	OP_VM_BLOCK_USED,

	OP_VM_BLOB_NAME,
	OP_VM_BLOB_SIZE,
	OP_VM_BLOB_FRAME_WORDS,
	OP_VM_BLOB_FRAME_COMPLETE,
	OP_VM_NMETHOD_METHOD,
	OP_VM_NMETHOD_COMPILE_ID,
	OP_VM_NMETHOD_STUBS,
	OP_VM_NMETHOD_ORIGINAL_PC,
	OP_VM_NMETHOD_PC_DESCS,
	OP_VM_PC_DESC_OFFSET,
	OP_VM_PC_DESC_SCOPE,

	OP_VM_QUEUE_START,
	OP_VM_QUEUE_SIZE,
	OP_VM_CODELET_SIZE,
	OP_VM_CODELET_DESCRIPTION,

	OP_VM_METHOD_CONST,
	OP_VM_CONST_POOL,
	OP_VM_CONST_SIZE,
	OP_VM_CONST_FLAGS,
	OP_VM_CONST_CODE_SIZE,
	OP_VM_CONST_NAME,
	OP_VM_CONST_SIGNATURE,
	OP_VM_POOL_CLASS,
	OP_VM_POOL_SOURCE_FILE,
	OP_VM_CLASS_NAME,
	OP_VM_CLASS_LOADER,
	OP_VM_SYMBOL_LENGTH,
	OP_VM_SYMBOL_TEXT,

	OP_VM_WRAPPER_ANCHOR,
	OP_VM_ANCHOR_SP,
	OP_VM_ANCHOR_PC,
	OP_VM_ANCHOR_FP,

	/* Every version has those above, and some of these. */
	OP_VM_OPTIONAL,
	OP_VM_BLOB_CODE_ADDRESS = OP_VM_OPTIONAL, // Up to 22.
	OP_VM_NMETHOD_SCOPES_ADDRESS,
	OP_VM_NMETHOD_PC_DESCS_END,
	OP_VM_BLOB_CODE_OFFSET, // From 23.
	OP_VM_BLOB_DATA_OFFSET,
	OP_VM_NMETHOD_IMMUTABLE_DATA,
	OP_VM_NMETHOD_SCOPES_OFFSET,
	OP_VM_NMETHOD_METADATA_OFFSET, // Up to 24.
	OP_VM_BLOB_MUTABLE_DATA, // From 25.
	OP_VM_BLOB_RELOCATION_SIZE,
	OP_VM_MEMBERS,
};

/** The structures whose size is needed, as something follows them. */
enum op_vm_type {
	OP_VM_BLOCK,
	OP_VM_PC_DESC,
	OP_VM_CONST_METHOD,
	OP_VM_POOL,
	OP_VM_TYPES,
};

struct op_vm_layout {
	struct {
		uint64_t offset; // The address, for a static member.
		uint8_t width; // 0 if this VM has no such member.
	} members[OP_VM_MEMBERS];
	uint32_t sizes[OP_VM_TYPES];
	uint32_t version; // Java's.
};

/** Sets ret->version, unless the loader has not filled in the tables yet. */
OP_CHECKED struct op_error *op_vm_layout_read(const struct op_exports *exports,
					      struct op_vm_layout *ret);

static inline bool op_vm_has(const struct op_vm_layout *layout, enum op_vm_member member)
{
	return layout->members[member].width;
}

/** @member of the structure at @address, which is 0 for a static one. */
static inline uint64_t op_vm_read(const struct op_vm_layout *layout, struct op_memory *memory,
				  uint64_t address, enum op_vm_member member)
{
	return op_memory_uint(memory, address + layout->members[member].offset,
			      layout->members[member].width);
}

/** @member of a structure of which @size bytes were copied; 0 if this VM has none. */
static inline uint64_t op_vm_get(const struct op_vm_layout *layout, const void *copy, size_t size,
				 enum op_vm_member member)
{
	return op_vm_has(layout, member) ? op_member(copy, size, layout->members[member].offset,
						     layout->members[member].width)
					 : 0;
}
