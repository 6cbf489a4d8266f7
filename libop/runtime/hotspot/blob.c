/*
 * From an address to the piece of generated code that holds it.
 *
 * The code cache is up to three heaps of blocks. Each block is a header, a CodeBlob and its code.
 * Blocks are freed and reused, so a blob that we know is looked at again once in each batch.
 */
#include <fnmatch.h>

#include "libop/runtime/hotspot/vm.h"

#define MAX_HEADER 768 // A block's and an nmethod's together.
#define MAX_BLOB (64 << 20)
#define MAX_FRAME_WORDS (1 << 20)
#define MAX_NAME 128
#define FREE_SEGMENT 0xff
#define MAX_SEGMENT_HOPS 4096

/** Stubs' names have had several prefixes and suffixes. */
static const struct {
	const char *pattern;
	enum op_vm_blob_kind kind;
} kinds[] = {
	{ "nmethod", OP_VM_COMPILED },
	{ "native nmethod", OP_VM_NATIVE_WRAPPER },
	{ "Interpreter", OP_VM_INTERPRETER_BLOB },
	{ "I2C/C2I adapters", OP_VM_ADAPTER },
	{ "MethodHandles adapters", OP_VM_ADAPTER },
	{ "ExceptionBlob", OP_VM_UNWINDER },
	{ "*rethrow*", OP_VM_UNWINDER },
	{ "*handle_exception*", OP_VM_UNWINDER },
	{ "*unwind_exception*", OP_VM_UNWINDER },
	{ "*forward_exception*", OP_VM_UNWINDER },
};

struct header {
	const struct op_vm_layout *layout;
	uint64_t blob; // Its address.
	uint8_t bytes[MAX_HEADER];
};

void op_vm_read_heaps(struct op_vm *vm)
{
	uint64_t array = op_vm_member(vm, 0, OP_VM_HEAPS);
	uint64_t count = op_vm_member(vm, array, OP_VM_ARRAY_LENGTH);
	uint64_t data = op_vm_member(vm, array, OP_VM_ARRAY_DATA);
	for (size_t i = 0; i < OP_MIN(count, OP_VM_MAX_HEAPS); i++) {
		uint64_t heap = op_memory_word(vm->runtime.memory, data + i * sizeof(uint64_t));
		uint64_t memory = heap + vm->layout.members[OP_VM_HEAP_MEMORY].offset;
		uint64_t map = heap + vm->layout.members[OP_VM_HEAP_SEGMENT_MAP].offset;
		vm->heaps[i] = (struct op_vm_heap){
			.start = op_vm_member(vm, memory, OP_VM_SPACE_START),
			.end = op_vm_member(vm, memory, OP_VM_SPACE_END),
			.segment_map = op_vm_member(vm, map, OP_VM_SPACE_START),
			.segment_shift = op_vm_member(vm, heap, OP_VM_HEAP_SEGMENT_SHIFT) % 32,
		};
	}
}

static const struct op_vm_heap *heap_of(const struct op_vm *vm, uint64_t pc)
{
	for (const struct op_vm_heap *heap = vm->heaps; heap < vm->heaps + OP_VM_MAX_HEAPS; heap++)
		if (pc >= heap->start && pc < heap->end)
			return heap;
	return NULL;
}

bool op_vm_owns(const struct op_vm *vm, uint64_t pc)
{
	return heap_of(vm, pc);
}

// The segment map has a byte for each segment: how far back to look for its block's first one.
static uint64_t find_block(struct op_vm *vm, const struct op_vm_heap *heap, uint64_t pc)
{
	uint64_t segment = (pc - heap->start) >> heap->segment_shift;
	for (size_t i = 0; i < MAX_SEGMENT_HOPS; i++) {
		uint8_t back;
		if (!op_memory_read(vm->runtime.memory, heap->segment_map + segment, &back, 1) ||
		    back == FREE_SEGMENT || back > segment)
			break;
		if (!back)
			return heap->start + (segment << heap->segment_shift);
		segment -= back;
	}
	return 0;
}

static uint64_t get(const struct header *header, enum op_vm_member member)
{
	size_t skipped = header->layout->sizes[OP_VM_BLOCK];
	return op_vm_get(header->layout, header->bytes + skipped, MAX_HEADER - skipped, member);
}

// False if the block is free, or the process has gone.
static bool read_header(struct op_vm *vm, uint64_t block, struct header *ret)
{
	ret->layout = &vm->layout;
	ret->blob = block + vm->layout.sizes[OP_VM_BLOCK];
	op_memory_read(vm->runtime.memory, block, ret->bytes, MAX_HEADER);
	return op_vm_get(&vm->layout, ret->bytes, MAX_HEADER, OP_VM_BLOCK_USED);
}

static bool is_method(enum op_vm_blob_kind kind)
{
	return kind == OP_VM_COMPILED || kind == OP_VM_NATIVE_WRAPPER;
}

// Every compilation has a number of its own. Other blobs are alike if their names and sizes are.
static uint64_t serial_of(const struct header *header, enum op_vm_blob_kind kind)
{
	uint64_t parts[] = { get(header, OP_VM_BLOB_NAME), get(header, OP_VM_BLOB_SIZE),
			     is_method(kind) ? get(header, OP_VM_NMETHOD_COMPILE_ID) : 0 };
	return parts[2] << 32 | op_hash_bytes(parts, sizeof(parts));
}

// The debugging information has moved out of the blob over the years.
static bool read_nmethod(struct op_vm *vm, const struct header *header, struct op_vm_blob *blob)
{
	const struct op_vm_method *method = op_vm_method(vm, get(header, OP_VM_NMETHOD_METHOD));
	if (!method)
		return false;
	blob->since = method->since;
	blob->name = method->name;
	blob->method = op_vm_method_frame(method, 0);
	blob->stubs = blob->start + get(header, OP_VM_NMETHOD_STUBS);
	blob->original_pc = (uint32_t)get(header, OP_VM_NMETHOD_ORIGINAL_PC);

	uint64_t base = blob->start, end = base + get(header, OP_VM_NMETHOD_PC_DESCS_END);
	blob->scopes = get(header, OP_VM_NMETHOD_SCOPES_ADDRESS);
	blob->metadata = base + get(header, OP_VM_NMETHOD_METADATA_OFFSET);
	if (op_vm_has(&vm->layout, OP_VM_NMETHOD_IMMUTABLE_DATA)) {
		base = get(header, OP_VM_NMETHOD_IMMUTABLE_DATA);
		blob->scopes = end = base + get(header, OP_VM_NMETHOD_SCOPES_OFFSET);
		blob->metadata += get(header, OP_VM_BLOB_DATA_OFFSET);
	}
	if (!op_vm_has(&vm->layout, OP_VM_NMETHOD_METADATA_OFFSET))
		blob->metadata = get(header, OP_VM_BLOB_MUTABLE_DATA) +
				 get(header, OP_VM_BLOB_RELOCATION_SIZE);
	return blob->kind == OP_VM_NATIVE_WRAPPER ||
	       op_vm_read_pc_descs(vm, blob, base + get(header, OP_VM_NMETHOD_PC_DESCS), end);
}

static bool read_blob(struct op_vm *vm, const struct header *header, struct op_vm_blob *ret)
{
	char name[MAX_NAME];
	op_memory_string(vm->runtime.memory, get(header, OP_VM_BLOB_NAME), name, sizeof(name));
	uint64_t size = get(header, OP_VM_BLOB_SIZE), words = get(header, OP_VM_BLOB_FRAME_WORDS);
	if (!*name || size > MAX_BLOB || header->blob + size <= header->blob)
		return false;
	*ret = (struct op_vm_blob){
		.start = header->blob,
		.end = header->blob + size,
		.code = get(header, OP_VM_BLOB_CODE_ADDRESS)
				?: header->blob + get(header, OP_VM_BLOB_CODE_OFFSET),
		.frame_size = words < MAX_FRAME_WORDS ? (uint32_t)words * 8 : 0,
		.batch = vm->runtime.batch,
	};
	for (size_t i = 0; i < OP_ARRAY_LEN(kinds); i++)
		if (fnmatch(kinds[i].pattern, name, 0) == 0)
			ret->kind = kinds[i].kind;
	ret->serial = serial_of(header, ret->kind);
	int16_t complete = (int16_t)get(header, OP_VM_BLOB_FRAME_COMPLETE);
	ret->frame_complete = complete >= 0 ? ret->code + (uint64_t)complete : 0;
	if (is_method(ret->kind))
		return read_nmethod(vm, header, ret);
	ret->name = op_runtime_intern(&vm->runtime, name);
	return true;
}

void op_vm_blob_free(struct op_vm *vm, struct op_vm_blob *blob)
{
	vm->runtime.size -= sizeof(*blob) + blob->pc_descs.len * sizeof(*blob->pc_descs.at) +
			    blob->frames.len * sizeof(*blob->frames.at) +
			    blob->leaves.len * OP_VM_LEAF_SIZE;
	op_map_free(&blob->leaves);
	op_vec_free(&blob->pc_descs);
	op_vec_free(&blob->frames);
}

// @blob takes the place of those that it overlaps.
static struct op_vm_blob *insert(struct op_vm *vm, const struct op_vm_blob *blob)
{
	size_t first = op_vec_upper_bound(&vm->blobs, end, blob->start), after = first;
	for (; after < vm->blobs.len && vm->blobs.at[after].start < blob->end; after++)
		op_vm_blob_free(vm, &vm->blobs.at[after]);
	struct op_vm_blob *place = op_vec_splice(&vm->blobs, first, after - first, 1);
	vm->runtime.size += sizeof(*blob);
	*place = *blob;
	return place;
}

static bool is_unchanged(struct op_vm *vm, const struct op_vm_blob *blob)
{
	struct header header;
	return read_header(vm, blob->start - vm->layout.sizes[OP_VM_BLOCK], &header) &&
	       serial_of(&header, blob->kind) == blob->serial;
}

struct op_vm_blob *op_vm_blob(struct op_vm *vm, uint64_t pc)
{
	size_t after = op_vec_upper_bound(&vm->blobs, start, pc);
	struct op_vm_blob *known =
		after && pc < vm->blobs.at[after - 1].end ? &vm->blobs.at[after - 1] : NULL;
	if (known && (known->batch == vm->runtime.batch || is_unchanged(vm, known))) {
		known->batch = vm->runtime.batch;
		return known;
	}
	const struct op_vm_heap *heap = heap_of(vm, pc);
	uint64_t block = heap ? find_block(vm, heap, pc) : 0;
	struct header header;
	if (!block || !read_header(vm, block, &header)) {
		// It was freed since the sample, or the process has gone. Unless we saw it just
		// before, another blob may have come and gone there.
		bool gone = !op_vm_member(vm, 0, OP_VM_VERSION);
		return known && (gone || known->batch + 1 == vm->runtime.batch) ? known : NULL;
	}
	struct op_vm_blob blob;
	if (pc < header.blob || pc - header.blob >= get(&header, OP_VM_BLOB_SIZE))
		return NULL;
	return read_blob(vm, &header, &blob) ? insert(vm, &blob) : NULL;
}
