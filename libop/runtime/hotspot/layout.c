// Reads HotSpot's description of itself.
#include "libop/runtime/hotspot/layout.h"

#include "libop/base/map.h"
#include "libop/base/pool.h"

#define OLDEST_VERSION 17
#define MAX_ENTRIES 4096 // Java 17 has about 800 in each table.
#define MAX_ENTRY_SIZE 128
#define MAX_NAME 64
#define MAX_TYPE_SIZE 256

/** A member that has been renamed has a row for each name. */
static const struct {
	enum op_vm_member member;
	const char *type, *name;
} members[] = {
	{ OP_VM_VERSION, "Abstract_VM_Version", "_vm_major_version" },
	{ OP_VM_HEAPS, "CodeCache", "_heaps" },
	{ OP_VM_INTERPRETER, "AbstractInterpreter", "_code" },
	{ OP_VM_CALL_STUB_RETURN, "StubRoutines", "_call_stub_return_address" },
	{ OP_VM_JAVA_HEAP, "Universe", "_collectedHeap" },
	{ OP_VM_COLLECTIONS, "CollectedHeap", "_total_collections" },
	{ OP_VM_ARRAY_LENGTH, "GrowableArrayBase", "_len" },
	{ OP_VM_ARRAY_DATA, "GrowableArray<int>", "_data" },
	{ OP_VM_HEAP_MEMORY, "CodeHeap", "_memory" },
	{ OP_VM_HEAP_SEGMENT_MAP, "CodeHeap", "_segmap" },
	{ OP_VM_HEAP_SEGMENT_SHIFT, "CodeHeap", "_log2_segment_size" },
	{ OP_VM_SPACE_START, "VirtualSpace", "_low_boundary" },
	{ OP_VM_SPACE_END, "VirtualSpace", "_high_boundary" },
	{ OP_VM_BLOCK_USED, "HeapBlock::Header", "_used" },
	{ OP_VM_BLOB_NAME, "CodeBlob", "_name" },
	{ OP_VM_BLOB_SIZE, "CodeBlob", "_size" },
	{ OP_VM_BLOB_FRAME_WORDS, "CodeBlob", "_frame_size" },
	{ OP_VM_BLOB_FRAME_COMPLETE, "CodeBlob", "_frame_complete_offset" },
	{ OP_VM_BLOB_CODE_ADDRESS, "CodeBlob", "_code_begin" },
	{ OP_VM_BLOB_CODE_OFFSET, "CodeBlob", "_code_offset" },
	{ OP_VM_BLOB_DATA_OFFSET, "CodeBlob", "_data_offset" },
	{ OP_VM_BLOB_MUTABLE_DATA, "CodeBlob", "_mutable_data" },
	{ OP_VM_BLOB_RELOCATION_SIZE, "CodeBlob", "_relocation_size" },
	{ OP_VM_NMETHOD_METHOD, "nmethod", "_method" },
	{ OP_VM_NMETHOD_METHOD, "CompiledMethod", "_method" },
	{ OP_VM_NMETHOD_COMPILE_ID, "nmethod", "_compile_id" },
	{ OP_VM_NMETHOD_STUBS, "nmethod", "_stub_offset" },
	{ OP_VM_NMETHOD_ORIGINAL_PC, "nmethod", "_orig_pc_offset" },
	{ OP_VM_NMETHOD_PC_DESCS, "nmethod", "_scopes_pcs_offset" },
	{ OP_VM_NMETHOD_PC_DESCS_END, "nmethod", "_dependencies_offset" },
	{ OP_VM_NMETHOD_SCOPES_ADDRESS, "CompiledMethod", "_scopes_data_begin" },
	{ OP_VM_NMETHOD_SCOPES_OFFSET, "nmethod", "_scopes_data_offset" },
	{ OP_VM_NMETHOD_IMMUTABLE_DATA, "nmethod", "_immutable_data" },
	{ OP_VM_NMETHOD_METADATA_OFFSET, "nmethod", "_metadata_offset" },
	{ OP_VM_PC_DESC_OFFSET, "PcDesc", "_pc_offset" },
	{ OP_VM_PC_DESC_SCOPE, "PcDesc", "_scope_decode_offset" },
	{ OP_VM_QUEUE_START, "StubQueue", "_stub_buffer" },
	{ OP_VM_QUEUE_SIZE, "StubQueue", "_queue_end" },
	{ OP_VM_CODELET_SIZE, "InterpreterCodelet", "_size" },
	{ OP_VM_CODELET_DESCRIPTION, "InterpreterCodelet", "_description" },
	{ OP_VM_METHOD_CONST, "Method", "_constMethod" },
	{ OP_VM_CONST_POOL, "ConstMethod", "_constants" },
	{ OP_VM_CONST_SIZE, "ConstMethod", "_constMethod_size" },
	{ OP_VM_CONST_FLAGS, "ConstMethod", "_flags._flags" },
	{ OP_VM_CONST_FLAGS, "ConstMethod", "_flags" },
	{ OP_VM_CONST_CODE_SIZE, "ConstMethod", "_code_size" },
	{ OP_VM_CONST_NAME, "ConstMethod", "_name_index" },
	{ OP_VM_CONST_SIGNATURE, "ConstMethod", "_signature_index" },
	{ OP_VM_POOL_CLASS, "ConstantPool", "_pool_holder" },
	{ OP_VM_POOL_SOURCE_FILE, "ConstantPool", "_source_file_name_index" },
	{ OP_VM_CLASS_NAME, "Klass", "_name" },
	{ OP_VM_CLASS_LOADER, "Klass", "_class_loader_data" },
	{ OP_VM_SYMBOL_LENGTH, "Symbol", "_length" },
	{ OP_VM_SYMBOL_TEXT, "Symbol", "_body[0]" },
	{ OP_VM_WRAPPER_ANCHOR, "JavaCallWrapper", "_anchor" },
	{ OP_VM_ANCHOR_SP, "JavaFrameAnchor", "_last_Java_sp" },
	{ OP_VM_ANCHOR_PC, "JavaFrameAnchor", "_last_Java_pc" },
	{ OP_VM_ANCHOR_FP, "JavaFrameAnchor", "_last_Java_fp" },
};

static const char *const type_names[OP_VM_TYPES] = {
	[OP_VM_BLOCK] = "HeapBlock",
	[OP_VM_PC_DESC] = "PcDesc",
	[OP_VM_CONST_METHOD] = "ConstMethod",
	[OP_VM_POOL] = "ConstantPool",
};

/** One of the two tables. Each is an array, whose entries' layout is given by more symbols. */
struct table {
	const struct op_exports *exports;
	const char *kind; // "Struct" or "Type".
	uint64_t next, stride;
	uint32_t count;
	uint8_t entry[MAX_ENTRY_SIZE];
};

struct type_sizes {
	struct op_pool names;
	struct OP_MAP(const char *, uint64_t) by_name;
};

static void type_sizes_free(struct type_sizes *sizes)
{
	op_pool_free(&sizes->names);
	op_map_free(&sizes->by_name);
}

static uint64_t table_symbol(const struct table *table, const char *suffix)
{
	op_autofree char *name = op_format("gHotSpotVM%s%s", table->kind, suffix);
	return op_memory_word(table->exports->memory,
			      op_exports_find(table->exports, name).address);
}

static struct table open_table(const struct op_exports *exports, const char *kind)
{
	struct table table = { exports, kind };
	table.next = table_symbol(&table, "s");
	table.stride = table_symbol(&table, "EntryArrayStride");
	return table;
}

static uint64_t column(const struct table *table, uint64_t offset)
{
	return op_member(table->entry, table->stride, offset, sizeof(uint64_t));
}

static char *text_column(const struct table *table, uint64_t offset, char text[MAX_NAME])
{
	return op_memory_string(table->exports->memory, column(table, offset), text, MAX_NAME);
}

// The last entry has no type's name.
static bool next_entry(struct table *table, uint64_t type_offset, char type[MAX_NAME])
{
	if (table->stride > MAX_ENTRY_SIZE || table->count++ == MAX_ENTRIES)
		return false;
	op_memory_read(table->exports->memory, table->next, table->entry, table->stride);
	table->next += table->stride;
	return *text_column(table, type_offset, type);
}

static void read_types(const struct op_exports *exports, struct type_sizes *sizes)
{
	struct table table = open_table(exports, "Type");
	uint64_t name = table_symbol(&table, "EntryTypeNameOffset");
	uint64_t size = table_symbol(&table, "EntrySizeOffset");
	for (char type[MAX_NAME]; next_entry(&table, name, type);)
		*op_map_slot(&sizes->by_name, op_pool_intern(&sizes->names, type)) =
			column(&table, size);
}

// Pointer types are not all listed. Of a member that is a structure, only the offset is used.
static uint8_t width_of(const struct type_sizes *sizes, const char *type)
{
	const uint64_t *size = op_map_find(&sizes->by_name, type);
	return size && *size && *size < sizeof(uint64_t) ? (uint8_t)*size : sizeof(uint64_t);
}

static void read_members(const struct op_exports *exports, const struct type_sizes *sizes,
			 struct op_vm_layout *layout)
{
	struct table table = open_table(exports, "Struct");
	uint64_t owner = table_symbol(&table, "EntryTypeNameOffset");
	uint64_t name = table_symbol(&table, "EntryFieldNameOffset");
	uint64_t own_type = table_symbol(&table, "EntryTypeStringOffset");
	uint64_t offset = table_symbol(&table, "EntryOffsetOffset");
	uint64_t address = table_symbol(&table, "EntryAddressOffset");
	for (char type[MAX_NAME]; next_entry(&table, owner, type);) {
		char text[MAX_NAME] = "";
		for (size_t i = 0; i < OP_ARRAY_LEN(members); i++) {
			if (strcmp(members[i].type, type) != 0 ||
			    strcmp(members[i].name,
				   *text ? text : text_column(&table, name, text)) != 0)
				continue;
			layout->members[members[i].member].offset =
				column(&table, address) ?: column(&table, offset);
			layout->members[members[i].member].width =
				width_of(sizes, text_column(&table, own_type, text));
			break;
		}
	}
}

static bool has_all(const struct op_vm_layout *layout, enum op_vm_member first,
		    enum op_vm_member last)
{
	while (first <= last && op_vm_has(layout, first))
		first++;
	return first > last;
}

static bool is_complete(const struct op_vm_layout *layout)
{
	for (size_t i = 0; i < OP_VM_TYPES; i++)
		if (!layout->sizes[i] || layout->sizes[i] > MAX_TYPE_SIZE)
			return false;
	return has_all(layout, 0, OP_VM_OPTIONAL - 1) &&
	       (has_all(layout, OP_VM_BLOB_CODE_ADDRESS, OP_VM_NMETHOD_PC_DESCS_END) ||
		has_all(layout, OP_VM_BLOB_CODE_OFFSET, OP_VM_NMETHOD_SCOPES_OFFSET)) &&
	       (op_vm_has(layout, OP_VM_NMETHOD_METADATA_OFFSET) ||
		has_all(layout, OP_VM_BLOB_MUTABLE_DATA, OP_VM_BLOB_RELOCATION_SIZE));
}

struct op_error *op_vm_layout_read(const struct op_exports *exports, struct op_vm_layout *ret)
{
	*ret = (struct op_vm_layout){ 0 };
	op_scoped(type_sizes_free) struct type_sizes sizes = { 0 };
	read_types(exports, &sizes);
	read_members(exports, &sizes, ret);
	for (size_t i = 0; i < OP_VM_TYPES; i++) {
		const uint64_t *size = op_map_find(&sizes.by_name, type_names[i]);
		ret->sizes[i] = size ? (uint32_t)*size : 0;
	}
	// Until the VM runs code of its own, the tables may be half relocated.
	if (!op_vm_has(ret, OP_VM_CALL_STUB_RETURN) || !op_vm_has(ret, OP_VM_VERSION) ||
	    !op_vm_read(ret, exports->memory, 0, OP_VM_CALL_STUB_RETURN))
		return NULL;
	uint32_t version = (uint32_t)op_vm_read(ret, exports->memory, 0, OP_VM_VERSION);
	if (version && version < OLDEST_VERSION)
		return op_error_new("it is a HotSpot older than Java %d's", OLDEST_VERSION);
	if (version && !is_complete(ret))
		return op_error_new("the structures of its HotSpot %u are not known", version);
	ret->version = version;
	return NULL;
}
