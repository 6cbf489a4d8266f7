/*
 * A Method's name, file and lines.
 *
 * A class can be unloaded and another loaded at the same addresses, and nothing short of its name
 * tells them apart. So what was read is trusted for one batch, and for longer only once the process
 * has gone. That may even happen between a sample and our read, though only after a garbage
 * collection. Then a class gives no names unless it, or its loader, was there before the sample.
 */
#include "libop/runtime/hotspot/vm.h"

#define MAX_STRUCT 256
#define MAX_SYMBOL 1024 // Longer names are cut.
#define MAX_LINE_TABLE (256 * 1024) // A method has under 65,536 bytecodes.
#define HAS_LINE_TABLE 1
#define LONG_LINE_ENTRY 0xff

// Bytes of 192 and up are followed by another, and each counts 64 times the one before. From Java
// 20 on, every byte is stored plus one, so that none is zero.
uint32_t op_vm_decode_uint(struct op_cursor *stream, uint32_t version)
{
	uint32_t sum = 0, bias = version >= 20;
	for (unsigned i = 0; i < 5; i++) {
		uint32_t byte = op_cursor_u8(stream);
		sum += (byte - bias) << (6 * i);
		if (byte < 192)
			break;
	}
	return sum;
}

static uint32_t decode_difference(struct op_cursor *stream, uint32_t version)
{
	uint32_t value = op_vm_decode_uint(stream, version);
	return (value >> 1) ^ -(value & 1);
}

// Each entry adds to the offset and the line of the one before. Most fit in one byte.
static void read_lines(struct op_vm *vm, uint64_t address, size_t size, struct op_vm_method *method)
{
	op_memory_copy(vm->runtime.memory, address, OP_MIN(size, MAX_LINE_TABLE), &vm->scratch);
	struct op_cursor table = op_cursor_over(vm->scratch.at, vm->scratch.len, false);
	struct op_vm_line entry = { 0 };
	for (uint8_t byte; (byte = op_cursor_u8(&table));) {
		bool is_long = byte == LONG_LINE_ENTRY;
		entry.bytecode +=
			is_long ? decode_difference(&table, vm->layout.version) : byte >> 3;
		entry.line += is_long ? decode_difference(&table, vm->layout.version) : byte & 7;
		if (!table.overrun)
			op_vec_push(&method->lines, entry);
	}
}

// The JVM's form of UTF-8 has two surrogates of three bytes each where the standard has four bytes.
static void join_surrogates(char *text)
{
	for (uint8_t *at = (uint8_t *)text; (at = (uint8_t *)strchr((char *)at, 0xed)); at++) {
		if ((at[1] & 0xf0) != 0xa0 || !at[2] || at[3] != 0xed || (at[4] & 0xf0) != 0xb0 ||
		    !at[5])
			continue;
		uint32_t code =
			0x10000 + ((at[1] & 15) << 16 | (at[2] & 63) << 10 | (at[4] & 15) << 6);
		const uint8_t joined[] = { 0xf0 | code >> 18, 0x80 | (code >> 12 & 63),
					   0x80 | (code >> 6 & 63) };
		memcpy(at, joined, sizeof(joined));
		memmove(at + 3, at + 5, strlen((char *)at + 5) + 1);
	}
}

// Returns @text, which is empty if there is no Symbol at @address.
static char *read_symbol(struct op_vm *vm, uint64_t address, char text[MAX_SYMBOL + 1])
{
	uint8_t head[128]; // Most fit, and so take one read.
	op_memory_read(vm->runtime.memory, address, head, sizeof(head));
	size_t length = op_vm_get(&vm->layout, head, sizeof(head), OP_VM_SYMBOL_LENGTH);
	uint64_t offset = vm->layout.members[OP_VM_SYMBOL_TEXT].offset;
	length = OP_MIN(length, MAX_SYMBOL);
	if (offset < sizeof(head) && length <= sizeof(head) - offset)
		memcpy(text, head + offset, length);
	else
		op_memory_read(vm->runtime.memory, address + offset, text, length);
	text[length] = '\0';
	if (strlen(text) != length) // The JVM's form of UTF-8 has no zero byte.
		*text = '\0';
	join_surrogates(text);
	return text;
}

static char *read_constant(struct op_vm *vm, uint64_t pool, uint64_t index,
			   char text[MAX_SYMBOL + 1])
{
	uint64_t slot = pool + vm->layout.sizes[OP_VM_POOL] + index * sizeof(uint64_t);
	return read_symbol(vm, index ? op_memory_word(vm->runtime.memory, slot) : 0, text);
}

static struct op_vm_class read_class(struct op_vm *vm, uint64_t pool)
{
	uint8_t header[MAX_STRUCT];
	size_t size = vm->layout.sizes[OP_VM_POOL];
	op_memory_read(vm->runtime.memory, pool, header, size);
	uint64_t holder = op_vm_get(&vm->layout, header, size, OP_VM_POOL_CLASS);
	char name[MAX_SYMBOL + 1], file[MAX_SYMBOL + 1];
	if (!*read_symbol(vm, op_vm_member(vm, holder, OP_VM_CLASS_NAME), name))
		return (struct op_vm_class){ 0 };
	read_constant(vm, pool, op_vm_get(&vm->layout, header, size, OP_VM_POOL_SOURCE_FILE), file);

	char *suffix = strstr(name, "+0x"), *slash = strrchr(name, '/');
	if (suffix) // A hidden class, such as a lambda's.
		*suffix = '.';
	op_autofree char *signature = op_format("L%s;", name);
	op_autofree char *path =
		op_format("%.*s%s", slash ? (int)(slash + 1 - name) : 0, name, file);
	return (struct op_vm_class){ op_runtime_intern(&vm->runtime, signature),
				     *file ? op_runtime_intern(&vm->runtime, path) : NULL,
				     op_vm_member(vm, holder, OP_VM_CLASS_LOADER),
				     .batch = vm->runtime.batch };
}

void op_vm_count_collections(struct op_vm *vm)
{
	uint64_t count = op_vm_member(vm, op_vm_member(vm, 0, OP_VM_JAVA_HEAP), OP_VM_COLLECTIONS);
	if (count != vm->collections)
		vm->collected = vm->runtime.memory->now();
	vm->collections = count;
}

// A loader's address is reused too, so it is known by a class that it still has.
static uint64_t loader_since(struct op_vm *vm, uint64_t loader, uint64_t pool)
{
	uint64_t *witness = op_map_slot(&vm->loaders, loader);
	const struct op_vm_class *old = op_map_find(&vm->classes, *witness);
	if (old && *witness != pool && old->loader == loader &&
	    read_class(vm, *witness).signature == old->signature)
		return old->since;
	*witness = pool;
	return UINT64_MAX;
}

static struct op_vm_class class_of(struct op_vm *vm, uint64_t pool)
{
	const struct op_vm_class *known = op_map_find(&vm->classes, pool);
	if (known && known->batch == vm->runtime.batch)
		return *known;
	struct op_vm_class class = read_class(vm, pool);
	if (!class.signature)
		return class;
	if (known && known->signature == class.signature) {
		class.since = known->since;
	} else {
		op_vm_count_collections(vm);
		uint64_t since = loader_since(vm, class.loader, pool);
		class.since = OP_MIN(since, vm->collected);
	}
	vm->runtime.size += known ? 0 : 3 * op_vec_elem_size(&vm->classes);
	return *op_map_slot(&vm->classes, pool) = class;
}

// A ConstMethod is followed by the bytecode, and that by the line table.
static bool read_method(struct op_vm *vm, uint64_t address, struct op_vm_method *ret)
{
	const struct op_vm_layout *layout = &vm->layout;
	uint8_t header[MAX_STRUCT];
	size_t size = layout->sizes[OP_VM_CONST_METHOD];
	op_memory_read(vm->runtime.memory, address, header, size);
	uint64_t pool = op_vm_get(layout, header, size, OP_VM_CONST_POOL);
	struct op_vm_class class = class_of(vm, pool);
	char name[MAX_SYMBOL + 1], signature[MAX_SYMBOL + 1];
	if (!class.signature ||
	    *read_constant(vm, pool, op_vm_get(layout, header, size, OP_VM_CONST_SIGNATURE),
			   signature) != '(' ||
	    !*read_constant(vm, pool, op_vm_get(layout, header, size, OP_VM_CONST_NAME), name))
		return false;

	op_autofree char *full_name = op_format("%s%s%s", class.signature, name, signature);
	*ret = (struct op_vm_method){
		.name = op_runtime_intern(&vm->runtime, full_name),
		.file = class.file,
		.bytecode = address + size,
		.bytecode_size = (uint16_t)op_vm_get(layout, header, size, OP_VM_CONST_CODE_SIZE),
		.batch = vm->runtime.batch,
		.since = class.since,
	};
	uint64_t lines = ret->bytecode + ret->bytecode_size;
	uint64_t end = address + op_vm_get(layout, header, size, OP_VM_CONST_SIZE) * 8;
	if (op_vm_get(layout, header, size, OP_VM_CONST_FLAGS) & HAS_LINE_TABLE && end > lines)
		read_lines(vm, lines, end - lines, ret);
	return true;
}

static size_t size_of(const struct op_vm_method *method)
{
	return method->name ? 2 * sizeof(*method) + method->lines.cap * sizeof(*method->lines.at)
			    : 0;
}

const struct op_vm_method *op_vm_method(struct op_vm *vm, uint64_t address)
{
	struct op_vm_method *method = op_map_find(&vm->methods, address), fresh;
	if (method && method->batch == vm->runtime.batch)
		return method;
	uint64_t constant, at = address + vm->layout.members[OP_VM_METHOD_CONST].offset;
	if (!address || address % 8 ||
	    !op_memory_read(vm->runtime.memory, at, &constant, sizeof(constant)))
		return method;
	if (!read_method(vm, constant, &fresh))
		return NULL;
	method = op_map_slot(&vm->methods, address);
	vm->runtime.size += size_of(&fresh) - size_of(method);
	op_vec_free(&method->lines);
	*method = fresh;
	return method;
}

// The table is in no particular order.
struct op_language_frame op_vm_method_frame(const struct op_vm_method *method, uint32_t offset)
{
	const struct op_vm_line *best = NULL;
	op_each(entry, &method->lines)
		if (entry->bytecode <= offset && (!best || entry->bytecode > best->bytecode))
			best = entry;
	return (struct op_language_frame){ method->name, method->file, best ? best->line : 0 };
}
