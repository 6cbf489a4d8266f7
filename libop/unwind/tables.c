// Copying a binary's unwind tables, within a budget, and indexing them.
#include "libop/unwind/tables.h"

#include <elf.h>
#include <stdatomic.h>
#include <zlib.h>
#include <zstd.h>

#include "libop/base/file.h"
#include "libop/base/radix.h"
#include "libop/base/text.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

#define MAX_TABLE_BYTES ((size_t)256 << 20)
#define MAX_CODE_BYTES ((size_t)16 << 20) // Of code that no table covers.
#define MAX_START_UP_CODE 320 // Bytes. Any binary has so much of the compiler's, without a table.
#define MAX_PARTS 64 // Segments, or PLT sections: each new address is looked for in all of them.
#define MIN_FDE_SIZE 16 // Of any that a tool writes. It bounds an index by its table.

enum {
	EH_FRAME,
	DEBUG_FRAME
};

static atomic_size_t memory_held;
static atomic_uint last_serial;

struct source {
	int debug_fd; // Or -1.
	size_t budget;
	const struct op_warnings *warnings; // Told once, when the budget is spent.
};

/** One file, while its tables are read. */
struct loader {
	struct op_cfi *cfi;
	struct op_elf *elf;
	const struct source *source;
	struct op_elf_parts code; // Its executable sections, or segments.
};

/** Count @size more bytes to the file, unless that would take this process past its budget. */
static bool reserve(const struct loader *loader, uint64_t size)
{
	static atomic_flag warned = ATOMIC_FLAG_INIT;
	size_t held = memory_held, budget = loader->source->budget;
	while (size <= budget && held <= budget - size) {
		if (atomic_compare_exchange_weak(&memory_held, &held, held + size)) {
			loader->cfi->memory += size;
			return true;
		}
	}
	if (loader->source->warnings && !atomic_flag_test_and_set(&warned))
		op_warnings_add(
			loader->source->warnings,
			"unwind tables have reached their limit of %zu MiB; programs whose tables "
			"do not fit are walked by frame pointer",
			budget >> 20);
	return false;
}

/** From now on, count to @cfi exactly @size bytes. */
static void set_memory(struct op_cfi *cfi, size_t size)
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

static struct stored find_table(struct op_elf *elf, const struct op_elf_parts *sections,
				const char *name)
{
	struct op_cursor names = op_elf_section_names(elf, sections);
	op_each(section, sections)
		if (section->type != SHT_NOBITS && op_streq(op_elf_name(names, section), name))
			return stored_in(elf, section);
	return (struct stored){ 0 };
}

static void list_code(struct loader *loader, const struct op_elf_parts *sections)
{
	struct op_cursor names = op_elf_section_names(loader->elf, sections);
	op_each(section, sections) {
		const char *name = op_elf_name(names, section);
		bool is_stubs = op_text_after(name, ".plt") || op_streq(name, ".iplt");
		struct op_elf_parts *list = is_stubs ? &loader->cfi->stubs : &loader->code;
		if (section->type != SHT_NOBITS && (is_stubs || section->flags & SHF_EXECINSTR) &&
		    list->len < MAX_PARTS)
			op_vec_push(list, *section);
	}
	op_each(segment, &loader->cfi->segments)
		if (!sections->len && segment->flags & PF_X)
			op_vec_push(&loader->code, *segment);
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

/** No one file may take more than half of the budget. */
static size_t room_left(const struct loader *loader)
{
	return OP_MIN(loader->source->budget / 2, MAX_TABLE_BYTES) - loader->cfi->bytes.len;
}

/** Append a table to the file's bytes. They may yet move, so the cursor has only its positions. */
static struct op_cursor copy_table(const struct loader *loader, struct op_elf *elf,
				   const struct stored *stored, uint64_t index_size)
{
	struct op_buffer *bytes = &loader->cfi->bytes;
	struct op_cursor table = { .big_endian = elf->big_endian };
	uint64_t size = stored->full_size;
	if (!size || OP_MAX(size, stored->size) > room_left(loader) ||
	    !reserve(loader, size + index_size))
		return table;
	bytes->cap = bytes->len + size;
	bytes->at = op_realloc(bytes->at, bytes->cap, 1);
	if (unpack(elf, stored, bytes->at + bytes->len)) {
		table.pos = bytes->len;
		table.size = bytes->len = bytes->cap;
	}
	return table;
}

static void copy_frame_table(const struct loader *loader, struct op_elf *elf, size_t which,
			     struct stored stored)
{
	uint64_t index_size = stored.full_size / MIN_FDE_SIZE * sizeof(struct op_indexed_range);
	loader->cfi->tables[which].table =
		(struct op_frame_table){ copy_table(loader, elf, &stored, index_size),
					 stored.address, loader->cfi->abi->word,
					 .is_debug_frame = which == DEBUG_FRAME };
}

/** "strip" moves .debug_frame to the separate debug file, which has the same addresses. */
static void copy_separate_debug_frame(const struct loader *loader)
{
	int fd = loader->source->debug_fd;
	op_scoped(op_elf_free) struct op_elf elf = { 0 };
	op_autovec struct op_elf_parts sections = { 0 };
	if (fd < 0)
		return;
	op_auto(op_error) err = op_elf_open(fd, "", &elf) ?: op_elf_sections(&elf, &sections);
	if (!err && elf.machine == loader->elf->machine && elf.entry == loader->elf->entry)
		copy_frame_table(loader, &elf, DEBUG_FRAME,
				 find_table(&elf, &sections, ".debug_frame"));
}

static void make_index(const struct op_cfi *cfi, struct op_indexed_table *indexed)
{
	struct op_cursor at = indexed->table.bytes;
	size_t most = op_cursor_left(&at) / MIN_FDE_SIZE;
	struct op_range_index *keys = &indexed->keys;
	op_vec_reserve(keys, most);
	for (struct op_fde fde = { 0 }; op_cursor_left(&at) && keys->len < most;) {
		uint32_t position = (uint32_t)at.pos;
		// A linker leaves the functions that it has discarded at 0.
		if (!op_fde_read(&indexed->table, &at, &fde) || !fde.start || !fde.size)
			continue;
		uint64_t start = fde.start - cfi->segments.at[0].address;
		if (start <= UINT32_MAX && fde.size <= UINT32_MAX)
			op_vec_push(keys, { (uint32_t)start, (uint32_t)fde.size, position });
	}
	op_vec_sort_by(keys, start);
}

static void read_tables(struct loader *loader, const struct op_elf_part *header)
{
	struct op_cfi *cfi = loader->cfi;
	struct op_elf *elf = loader->elf;
	op_autovec struct op_elf_parts sections = { 0 };
	op_error_free(op_elf_sections(elf, &sections)); // A program runs without sections.
	list_code(loader, &sections);

	struct stored stored = find_table(elf, &sections, ".eh_frame");
	copy_frame_table(loader, elf, EH_FRAME,
			 !stored.size && header ? follow_header(cfi, elf, header) : stored);
	struct op_go_location go = { 0 };
	struct op_cursor go_bytes = { 0 };
	if (op_go_locate(elf, &go))
		go_bytes = copy_table(loader, elf,
				      &(struct stored){ go.offset, go.size, 0, go.size }, 0);
	stored = find_table(elf, &sections, ".debug_frame");
	if (stored.size)
		copy_frame_table(loader, elf, DEBUG_FRAME, stored);
	else
		copy_separate_debug_frame(loader);

	go_bytes.data = cfi->bytes.at;
	op_go_table_init(&cfi->go, op_cursor_part(&go_bytes, op_cursor_left(&go_bytes)), &go);
	for (size_t i = 0; i < OP_ARRAY_LEN(cfi->tables); i++) {
		cfi->tables[i].table.bytes.data = cfi->bytes.at;
		make_index(cfi, &cfi->tables[i]);
	}
}

static size_t memory_of(const struct op_cfi *cfi)
{
	size_t ranges = cfi->tables[EH_FRAME].keys.cap + cfi->tables[DEBUG_FRAME].keys.cap +
			cfi->untabled.cap;
	return sizeof(*cfi) + cfi->bytes.cap + cfi->code.cap +
	       ranges * sizeof(struct op_indexed_range) +
	       (cfi->segments.cap + cfi->stubs.cap) * sizeof(struct op_elf_part);
}

static void read_untabled_code(const struct loader *loader)
{
	struct op_cfi *cfi = loader->cfi;
	set_memory(cfi, memory_of(cfi));
	size_t budget = loader->source->budget, held = memory_held;
	size_t room = OP_MIN(room_left(loader), budget - OP_MIN(held, budget));
	op_copy_untabled_code(cfi, loader->elf, &loader->code, OP_MIN(room, MAX_CODE_BYTES));
	set_memory(cfi, memory_of(cfi));
}

static struct op_cfi *load(struct op_elf *elf, const struct source *source)
{
	const struct op_abi *abi = op_abi_find(elf->machine, !elf->is_64bit);
	if (!abi || abi->machine != elf->machine)
		return NULL;
	op_auto(op_cfi) cfi = op_new(struct op_cfi);
	*cfi = (struct op_cfi){ ++last_serial, abi, elf->entry };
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
		return NULL;

	struct loader loader = { cfi, elf, source };
	read_tables(&loader, header);
	read_untabled_code(&loader);
	op_vec_free(&loader.code);
	bool has_rules = cfi->tables[EH_FRAME].keys.len || cfi->tables[DEBUG_FRAME].keys.len ||
			 cfi->go.function_count || cfi->untabled.len;
	return has_rules ? op_steal(&cfi) : NULL;
}

struct op_cfi *op_cfi_open_split(int fd, int debug_fd, size_t budget)
{
	op_scoped(op_elf_free) struct op_elf elf = { 0 };
	op_auto(op_error) err = op_elf_open(fd, "", &elf);
	return err ? NULL : load(&elf, &(struct source){ debug_fd, budget, &op_program_warnings });
}

struct op_cfi *op_cfi_open(int fd, size_t budget)
{
	return op_cfi_open_split(fd, -1, budget);
}

bool op_cfi_lacks_tables(const struct op_cfi *cfi)
{
	for (size_t i = 0; cfi && i < cfi->untabled.len; i++)
		if (cfi->untabled.at[i].size > MAX_START_UP_CODE)
			return true;
	return false;
}

struct op_cfi *op_cfi_parse(const void *data, size_t size)
{
	struct op_elf elf = { 0 };
	op_auto(op_error) err = op_elf_parse(data, size, "", &elf);
	return err ? NULL : load(&elf, &(struct source){ -1, memory_held + OP_CFI_BUDGET });
}

size_t op_cfi_memory(const struct op_cfi *cfi)
{
	return cfi ? cfi->memory : 0;
}

void op_cfi_free(struct op_cfi *cfi)
{
	if (!cfi)
		return;
	set_memory(cfi, 0);
	for (size_t i = 0; i < OP_ARRAY_LEN(cfi->tables); i++)
		op_vec_free(&cfi->tables[i].keys);
	op_vec_free(&cfi->untabled);
	op_vec_free(&cfi->code);
	op_vec_free(&cfi->bytes);
	op_vec_free(&cfi->stubs);
	op_vec_free(&cfi->segments);
	free(cfi);
}
