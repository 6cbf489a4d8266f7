// Copying a binary's unwind tables, within a budget, and indexing them.
#include "libop/unwind/tables.h"

#include <elf.h>
#include <stdatomic.h>
#include <zlib.h>
#include <zstd.h>

#include "libop/base/text.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

#define MAX_TABLE_BYTES ((size_t)256 << 20)
#define MAX_PARTS 64 // Segments, or PLT sections: each new address is looked for in all of them.
#define MIN_FDE_SIZE 16 // Of any that a tool writes. It bounds an index by its table.

enum {
	EH_FRAME,
	DEBUG_FRAME
};

static atomic_size_t memory_held;
static atomic_uint last_serial;

/** Count @size more bytes to @cfi, unless that would take this process past @budget. */
static bool claim(struct op_cfi *cfi, uint64_t size, size_t budget)
{
	static atomic_flag warned = ATOMIC_FLAG_INIT;
	size_t held = memory_held;
	while (size <= budget && held <= budget - size) {
		if (atomic_compare_exchange_weak(&memory_held, &held, held + size)) {
			cfi->memory += size;
			return true;
		}
	}
	if (!atomic_flag_test_and_set(&warned))
		op_warn("unwind tables have reached their limit of %zu MiB; programs whose tables "
			"do not fit are walked by frame pointer",
			budget >> 20);
	return false;
}

/** From now on, count to @cfi exactly @size bytes. */
static void settle(struct op_cfi *cfi, size_t size)
{
	memory_held += size - cfi->memory;
	cfi->memory = size;
}

// Where a table's bytes are.
struct stored {
	uint64_t offset, size, address;
	uint64_t full_size;
	uint32_t compression; // ELFCOMPRESS_*, or 0.
};

static struct stored stored_in(struct op_elf *elf, const struct op_elf_part *section)
{
	struct stored stored = { section->offset, section->size, section->address, section->size };
	if (!(section->flags & SHF_COMPRESSED))
		return stored;
	size_t header = elf->is_64bit ? sizeof(Elf64_Chdr) : sizeof(Elf32_Chdr);
	struct op_cursor c = op_elf_bytes(elf, section->offset, OP_MIN(header, section->size));
	stored.compression = op_cursor_u32(&c);
	op_cursor_bytes(&c, elf->is_64bit ? 4 : 0);
	stored.full_size = op_cursor_uint(&c, elf->is_64bit ? 8 : 4);
	stored.offset += header;
	stored.size -= header;
	return c.size == header ? stored : (struct stored){ 0 };
}

static void survey_sections(struct op_cfi *cfi, struct op_elf *elf, struct stored *tables)
{
	op_autovec struct op_elf_parts sections = { 0 };
	op_error_free(op_elf_sections(elf, &sections)); // A program runs without sections.
	const struct op_elf_part *found[2] = { NULL, NULL };
	struct op_cursor names = op_elf_section_names(elf, &sections);
	op_each(section, &sections) {
		const char *name = section->type == SHT_NOBITS ? "" : op_elf_name(names, section);
		if (op_streq(name, ".eh_frame"))
			found[EH_FRAME] = section;
		else if (op_streq(name, ".debug_frame"))
			found[DEBUG_FRAME] = section;
		else if (cfi->stubs.len < MAX_PARTS &&
			 (op_text_after(name, ".plt") || op_streq(name, ".iplt")))
			op_vec_push(&cfi->stubs, *section);
	}
	for (size_t i = 0; i < OP_ARRAY_LEN(found); i++)
		if (found[i])
			tables[i] = stored_in(elf, found[i]);
}

/** Without sections, a header says where .eh_frame starts. It ends within its segment. */
static struct stored follow_header(const struct op_cfi *cfi, struct op_elf *elf,
				   const struct op_elf_part *header)
{
	struct op_frame_table table = { op_elf_bytes(elf, header->offset, 16), header->address,
					cfi->abi->word };
	struct op_cursor c = table.bytes;
	op_cursor_u8(&c); // Version.
	uint8_t encoding = op_cursor_u8(&c);
	op_cursor_u16(&c); // The encodings of an index, which we make for ourselves.
	uint64_t address = op_fde_address(&table, &c, encoding);
	op_each(segment, &cfi->segments) {
		uint64_t into = address - segment->address, size = segment->size - into;
		if (!c.overrun && into < segment->size)
			return (struct stored){ segment->offset + into, size, address, size };
	}
	return (struct stored){ 0 };
}

static bool unpack(struct op_elf *elf, const struct stored *stored, uint8_t *out)
{
	if (!stored->compression)
		return op_elf_copy(elf, stored->offset, stored->size, out);
	op_autofree uint8_t *packed = op_malloc(stored->size);
	if (!op_elf_copy(elf, stored->offset, stored->size, packed))
		return false;
	uLongf size = stored->full_size;
	if (stored->compression == ELFCOMPRESS_ZSTD)
		return ZSTD_decompress(out, size, packed, stored->size) == size;
	return stored->compression == ELFCOMPRESS_ZLIB &&
	       uncompress(out, &size, packed, stored->size) == Z_OK && size == stored->full_size;
}

static void copy_table(struct op_cfi *cfi, struct op_elf *elf, const struct stored *stored,
		       size_t budget, struct op_frame_table *table)
{
	// No one file may crowd out the rest.
	uint64_t size = stored->full_size,
		 room = OP_MIN(budget / 2, MAX_TABLE_BYTES) - cfi->bytes.len;
	uint64_t keys = size / MIN_FDE_SIZE * sizeof(struct op_fde_key);
	if (!size || size > room || stored->size > room || !claim(cfi, size + keys, budget))
		return;
	struct op_buffer *bytes = &cfi->bytes;
	bytes->cap = bytes->len + size;
	bytes->at = op_realloc(bytes->at, bytes->cap, 1);
	if (!unpack(elf, stored, bytes->at + bytes->len))
		return;
	table->bytes.pos = bytes->len;
	table->bytes.size = bytes->cap;
	table->address = stored->address;
	bytes->len = bytes->cap;
}

static int compare_keys(const void *left, const void *right, void *context OP_UNUSED)
{
	const struct op_fde_key *a = left, *b = right;
	return OP_COMPARE(a->start, b->start);
}

static void make_index(const struct op_cfi *cfi, struct op_indexed_table *indexed)
{
	struct op_cursor at = indexed->table.bytes;
	size_t most = op_cursor_left(&at) / MIN_FDE_SIZE;
	__auto_type keys = &indexed->keys;
	op_vec_reserve(keys, most);
	for (struct op_fde fde = { 0 }; op_cursor_left(&at) && keys->len < most;) {
		uint32_t position = (uint32_t)at.pos;
		// A linker leaves the functions that it has discarded at 0.
		if (!op_fde_read(&indexed->table, &at, &fde) || !fde.start || !fde.size)
			continue;
		uint64_t start = fde.start - cfi->segments.at[0].address;
		if (start <= UINT32_MAX)
			op_vec_push(keys, { (uint32_t)start, position });
	}
	keys->cap = keys->len;
	keys->at = op_realloc(keys->at, keys->cap, sizeof(*keys->at));
	op_vec_sort(keys, compare_keys, NULL);
}

static bool read_tables(struct op_cfi *cfi, struct op_elf *elf, size_t budget)
{
	op_autovec struct op_elf_parts segments = { 0 };
	op_auto(op_error) err = op_elf_segments(elf, &segments);
	const struct op_elf_part *header = NULL;
	op_each(segment, &segments) {
		if (segment->type == PT_LOAD && cfi->segments.len < MAX_PARTS)
			op_vec_push(&cfi->segments, *segment);
		else if (segment->type == PT_GNU_EH_FRAME)
			header = segment;
	}
	if (err || !cfi->segments.len)
		return false;
	struct stored stored[2] = { 0 };
	survey_sections(cfi, elf, stored);
	if (!stored[EH_FRAME].size && header)
		stored[EH_FRAME] = follow_header(cfi, elf, header);
	for (size_t i = 0; i < OP_ARRAY_LEN(stored); i++)
		copy_table(cfi, elf, &stored[i], budget, &cfi->tables[i].table);

	size_t keys = 0, parts = cfi->segments.cap + cfi->stubs.cap;
	for (size_t i = 0; i < OP_ARRAY_LEN(stored); i++) {
		struct op_frame_table *table = &cfi->tables[i].table;
		table->bytes.data = cfi->bytes.at;
		table->bytes.big_endian = elf->big_endian;
		table->word = cfi->abi->word;
		table->is_debug_frame = i == DEBUG_FRAME;
		make_index(cfi, &cfi->tables[i]);
		keys += cfi->tables[i].keys.len;
	}
	settle(cfi, sizeof(*cfi) + cfi->bytes.cap + keys * sizeof(struct op_fde_key) +
			    parts * sizeof(struct op_elf_part));
	return keys > 0;
}

static struct op_cfi *load(struct op_elf *elf, size_t budget)
{
	const struct op_abi *abi = op_abi_find(elf->machine, !elf->is_64bit);
	if (!abi || abi->machine != elf->machine)
		return NULL;
	op_auto(op_cfi) cfi = op_new(struct op_cfi);
	*cfi = (struct op_cfi){ ++last_serial, abi, elf->entry };
	return read_tables(cfi, elf, budget) ? op_steal(&cfi) : NULL;
}

struct op_cfi *op_cfi_open(int fd, size_t budget)
{
	op_scoped(op_elf_free) struct op_elf elf = { 0 };
	op_auto(op_error) err = op_elf_open(fd, "", &elf);
	return err ? NULL : load(&elf, budget);
}

struct op_cfi *op_cfi_parse(const void *data, size_t size)
{
	struct op_elf elf = { 0 };
	op_auto(op_error) err = op_elf_parse(data, size, "", &elf);
	return err ? NULL : load(&elf, memory_held + OP_CFI_BUDGET);
}

size_t op_cfi_memory(const struct op_cfi *cfi)
{
	return cfi ? cfi->memory : 0;
}

void op_cfi_free(struct op_cfi *cfi)
{
	if (!cfi)
		return;
	settle(cfi, 0);
	for (size_t i = 0; i < OP_ARRAY_LEN(cfi->tables); i++)
		op_vec_free(&cfi->tables[i].keys);
	op_vec_free(&cfi->bytes);
	op_vec_free(&cfi->stubs);
	op_vec_free(&cfi->segments);
	free(cfi);
}
