/*
 * Finding Go's function table in a file.
 *
 * The table's own section is lost when a C linker makes a position-independent program, and since
 * Go 1.26 its header no longer says where the code starts. But every build has the runtime's
 * "moduledata", a structure of pointers to all the parts, in a section of a known name. It is
 * recognised there by its first members, which point just past one another.
 */
#include <elf.h>

#include "libop/base/text.h"
#include "libop/unwind/go-table.h"

/** Of the section with the structure, and of the relocations: ten times those of Kubernetes. */
#define MAX_SECTION_SIZE ((uint64_t)64 << 20)
#define MAX_HEADER_SIZE 256
#define MAX_CANDIDATES 16
#define RELOCATIONS_AT_ONCE 4096

/** The structure's members, as indices of words. A slice is a pointer, a length and a capacity. */
enum {
	HEADER,
	NAMES,
	NAMES_LENGTH,
	NAMES_CAPACITY,
	FUNCTIONS = 13,
	FUNCTIONS_LENGTH,
	MAX_PC = 21,
	TEXT,
	DATA_1_18 = 38,
	DATA_1_20 = 40,
	MEMBER_COUNT
};

struct search {
	struct op_elf *elf;
	size_t word;
	struct op_elf_parts sections;
	const struct op_elf_part *section; // That which has the structure,
	struct op_buffer content; // and a copy of it.
};

static void search_free(struct search *search)
{
	op_vec_free(&search->sections);
	op_vec_free(&search->content);
}

static const struct op_elf_part *find_section(struct search *search, const char *name)
{
	struct op_cursor names = op_elf_section_names(search->elf, &search->sections);
	op_each(section, &search->sections)
		if (section->type == SHT_PROGBITS && section->size <= MAX_SECTION_SIZE &&
		    op_streq(op_elf_name(names, section), name))
			return section;
	return NULL;
}

static bool find_offset(const struct search *search, uint64_t address, uint64_t *ret)
{
	op_each(section, &search->sections) {
		if (section->type != SHT_NOBITS && section->flags & SHF_ALLOC &&
		    address - section->address < section->size) {
			*ret = section->offset + (address - section->address);
			return true;
		}
	}
	return false;
}

static uint64_t member(const struct search *search, size_t position, size_t index)
{
	struct op_cursor at =
		op_cursor_over(search->content.at, search->content.len, search->elf->big_endian);
	op_cursor_seek(&at, position + index * search->word);
	return op_cursor_uint(&at, search->word);
}

static bool read_structure(struct search *search, size_t position, struct op_go_location *ret)
{
	uint64_t header = member(search, position, HEADER);
	*ret = (struct op_go_location){
		.size = member(search, position, FUNCTIONS) +
			member(search, position, FUNCTIONS_LENGTH) - header,
		.text = member(search, position, TEXT),
		.text_end = member(search, position, MAX_PC),
	};
	if (!find_offset(search, header, &ret->offset) || ret->offset > search->elf->size ||
	    ret->size > search->elf->size - ret->offset)
		return false;
	struct op_cursor at = op_elf_bytes(search->elf, ret->offset, sizeof(uint32_t));
	uint32_t magic = op_cursor_u32(&at);
	size_t data = magic == OP_GO_MAGIC_1_18 ? DATA_1_18 : DATA_1_20;
	return (magic == OP_GO_MAGIC_1_18 || magic == OP_GO_MAGIC_1_20) &&
	       find_offset(search, member(search, position, data), &ret->data_offset);
}

static bool scan(struct search *search, struct op_go_location *ret)
{
	size_t candidates = 0;
	for (size_t at = 0; at + MEMBER_COUNT * search->word <= search->content.len;
	     at += search->word) {
		uint64_t header = member(search, at, HEADER);
		if (!header || member(search, at, NAMES) - header - 1 >= MAX_HEADER_SIZE ||
		    member(search, at, NAMES_LENGTH) != member(search, at, NAMES_CAPACITY) ||
		    !find_offset(search, header, &header))
			continue;
		if (read_structure(search, at, ret))
			return true;
		if (++candidates == MAX_CANDIDATES)
			break;
	}
	return false;
}

/** Some linkers leave a pointer at 0, and its value only in the relocation that the loader applies.
 */
static void relocate(struct search *search, const struct op_elf_part *relocations)
{
	size_t word = search->word, batch = RELOCATIONS_AT_ONCE * 3 * word;
	op_autovec struct op_buffer pointer = { 0 };
	for (uint64_t done = 0; done < OP_MIN(relocations->size, MAX_SECTION_SIZE); done += batch) {
		struct op_cursor at = op_elf_bytes(search->elf, relocations->offset + done,
						   OP_MIN(batch, relocations->size - done));
		while (op_cursor_left(&at)) {
			uint64_t into = op_cursor_uint(&at, word) - search->section->address;
			op_cursor_uint(&at, word); // Its type and symbol.
			uint64_t addend = op_cursor_uint(&at, word);
			if (into > search->content.len - word)
				continue;
			pointer.len = 0;
			op_buffer_uint(&pointer, addend, word, search->elf->big_endian);
			memcpy(search->content.at + into, pointer.at, word);
		}
	}
}

bool op_go_locate(struct op_elf *elf, struct op_go_location *ret)
{
	op_scoped(search_free) struct search search = { elf, elf->is_64bit ? 8 : 4 };
	op_error_free(op_elf_sections(elf, &search.sections));
	search.section = find_section(&search, ".go.module") ?: find_section(&search, ".noptrdata");
	if (!search.section || search.section->size < MEMBER_COUNT * search.word ||
	    !op_elf_copy(elf, search.section->offset, search.section->size,
			 op_vec_extend(&search.content, search.section->size)))
		return false;
	if (scan(&search, ret))
		return true;
	op_each(section, &search.sections) {
		if (section->type == SHT_RELA && section->flags & SHF_ALLOC) {
			relocate(&search, section); // The first is .rela.dyn.
			return scan(&search, ret);
		}
	}
	return false;
}
