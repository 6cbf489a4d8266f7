// Looks a symbol up as the dynamic loader does: ELF header, dynamic section, hash table.
#include "libop/runtime/exports.h"

#include <elf.h>
#include <libelf.h>

#define SMALLEST_PAGE 4096
#define MAX_SHIFT (256 * 1024) // lld moves each segment up by a page, of 64 KB on arm64.
#define MAX_SEGMENTS 32
#define MAX_DYNAMIC 256
#define MAX_CHAIN 1024
#define MAX_NAME 64

static bool read_dynamic(struct op_exports *exports, const Elf64_Phdr *segment)
{
	Elf64_Dyn entries[MAX_DYNAMIC] = { 0 };
	op_memory_read(exports->memory, exports->bias + segment->p_vaddr, entries,
		       OP_MIN(segment->p_filesz, sizeof(entries)));
	for (size_t i = 0; i < MAX_DYNAMIC && entries[i].d_tag != DT_NULL; i++) {
		// glibc adds the bias to these in place, once it gets to them; musl never does.
		uint64_t address = entries[i].d_un.d_ptr;
		address += address < exports->bias ? exports->bias : 0;
		if (entries[i].d_tag == DT_GNU_HASH)
			exports->gnu_hash = address;
		else if (entries[i].d_tag == DT_HASH)
			exports->hash = address;
		else if (entries[i].d_tag == DT_SYMTAB)
			exports->symbols = address;
		else if (entries[i].d_tag == DT_STRTAB)
			exports->strings = address;
	}
	return exports->symbols && exports->strings;
}

// @base has the file's header. It is the right file if it puts @offset at @start.
static bool read_segments(struct op_exports *exports, uint64_t base, const Elf64_Ehdr *header,
			  uint64_t start, uint64_t offset)
{
	Elf64_Phdr segments[MAX_SEGMENTS];
	size_t count = OP_MIN(header->e_phnum, MAX_SEGMENTS);
	op_memory_read(exports->memory, base + header->e_phoff, segments,
		       count * sizeof(*segments));
	exports->machine = header->e_machine;
	const Elf64_Phdr *dynamic = NULL;
	bool has_first = false, has_code = false;
	for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
		uint64_t file_start = segment->p_vaddr - segment->p_offset;
		if (segment->p_type == PT_DYNAMIC)
			dynamic = segment;
		if (segment->p_type != PT_LOAD)
			continue;
		if (!has_first)
			exports->bias = base - file_start;
		has_first = true;
		has_code |=
			(segment->p_flags & PF_X) && exports->bias + file_start + offset == start;
	}
	return has_code && (!dynamic || read_dynamic(exports, dynamic));
}

bool op_exports_open(struct op_memory *memory, uint64_t start, uint64_t offset,
		     struct op_exports *ret)
{
	*ret = (struct op_exports){ memory };
	for (uint64_t shift = 0; shift <= MAX_SHIFT; shift += SMALLEST_PAGE) {
		uint64_t base = start - offset - shift;
		Elf64_Ehdr header;
		op_memory_read(memory, base, &header, sizeof(header));
		if (memcmp(header.e_ident, ELFMAG, SELFMAG) == 0)
			return header.e_ident[EI_CLASS] == ELFCLASS64 &&
			       read_segments(ret, base, &header, start, offset);
	}
	return false;
}

static struct op_export match(const struct op_exports *exports, uint64_t index, const char *name)
{
	Elf64_Sym symbol;
	char text[MAX_NAME];
	op_memory_read(exports->memory, exports->symbols + index * sizeof(symbol), &symbol,
		       sizeof(symbol));
	op_memory_string(exports->memory, exports->strings + symbol.st_name, text, sizeof(text));
	if (symbol.st_shndx == SHN_UNDEF || strcmp(text, name) != 0)
		return (struct op_export){ 0 };
	return (struct op_export){ exports->bias + symbol.st_value, symbol.st_size };
}

static uint32_t element(const struct op_exports *exports, uint64_t table, uint64_t index)
{
	return (uint32_t)op_memory_uint(exports->memory, table + 4 * index, 4);
}

// A bucket's symbols are consecutive. Each has its hash in the chain, and the last has bit 0 set.
static struct op_export find_by_gnu_hash(const struct op_exports *exports, const char *name)
{
	struct {
		uint32_t buckets, first_symbol, filter_words, filter_shift;
	} header;
	struct op_export found = { 0 };
	op_memory_read(exports->memory, exports->gnu_hash, &header, sizeof(header));
	if (!header.buckets)
		return found;
	uint32_t hash = (uint32_t)elf_gnu_hash(name);
	uint64_t buckets = exports->gnu_hash + sizeof(header) + 8 * (uint64_t)header.filter_words;
	uint32_t index = element(exports, buckets, hash % header.buckets);
	for (size_t i = 0; i < MAX_CHAIN && index && !found.address; i++) {
		uint32_t link =
			element(exports, buckets, header.buckets + index - header.first_symbol);
		if ((link | 1) == (hash | 1))
			found = match(exports, index, name);
		index = link & 1 || !link ? 0 : index + 1;
	}
	return found;
}

static struct op_export find_by_hash(const struct op_exports *exports, const char *name)
{
	struct op_export found = { 0 };
	uint64_t buckets = element(exports, exports->hash, 0);
	uint32_t index =
		buckets ? element(exports, exports->hash, 2 + elf_hash(name) % buckets) : 0;
	for (size_t i = 0; i < MAX_CHAIN && index && !found.address; i++) {
		found = match(exports, index, name);
		index = element(exports, exports->hash, 2 + buckets + index);
	}
	return found;
}

struct op_export op_exports_find(const struct op_exports *exports, const char *name)
{
	return exports->gnu_hash ? find_by_gnu_hash(exports, name) : find_by_hash(exports, name);
}
