// An ELF file in memory. It holds no descriptor, and only the pages that are used are read.
#pragma once

#include <gelf.h>

#include "libop/image/binary.h"
#include "libop/model/profile.h"

/** A section of code. */
struct op_section {
	const char *name;
	uint64_t address, size;
	uint64_t offset; // In the file, if @stored.
	bool stored; // A debug file has only the header.
	size_t index; // Among the section headers.
};

struct op_load_segment {
	uint64_t offset, size, address;
};

struct op_objfile {
	char *path; // NULL if it came from memory.
	uint8_t *data; // A private copy: libelf writes to it.
	size_t size;
	uint64_t mtime;
	Elf *elf;
	GElf_Ehdr header;
	char *build_id; // Or NULL.
	/** A kernel module's sections have no addresses: they get their distance from its start. */
	bool is_module;
	bool linked_by_gold;
	bool is_mapped; // Otherwise @data is allocated.
	bool had_no_sections; // The ones in @data were made from its segments.
	struct OP_VEC(struct op_section) code;
	struct OP_VEC(struct op_load_segment) segments;
};

OP_CHECKED struct op_error *op_objfile_open(const char *path, struct op_objfile **ret);
/** @content is copied. @name is for messages. */
OP_CHECKED struct op_error *op_objfile_from(struct op_bytes content, const char *name,
					    struct op_objfile **ret);
/** The symbols that @object carries packed in .gnu_debugdata (MiniDebugInfo), or NULL. */
struct op_objfile *op_objfile_unpack_symbols(struct op_objfile *object);
void op_objfile_free(struct op_objfile *object);
OP_DEFINE_AUTO(op_objfile);

static inline bool op_objfile_is_64bit(const struct op_objfile *object)
{
	return object->header.e_ident[EI_CLASS] == ELFCLASS64;
}

static inline bool op_objfile_is_big_endian(const struct op_objfile *object)
{
	return object->header.e_ident[EI_DATA] == ELFDATA2MSB;
}

/** Whether it is the build @build_id, which may have been padded with zeros. */
bool op_objfile_is_build(const struct op_objfile *object, const char *build_id);
/** Whether it has .symtab, and not merely the symbols that it exports. */
bool op_objfile_has_full_table(const struct op_objfile *object);
bool op_objfile_has_lines(const struct op_objfile *object);
/** Whether gold, lld or mold linked it, which can fold identical functions. */
bool op_objfile_linker_can_fold(const struct op_objfile *object);
/** Whether @code may have the stubs of a procedure linkage table. */
bool op_objfile_may_hold_stubs(const struct op_objfile *object, const struct op_section *code);
/** The addresses of @debug less those of @binary. Prelinking moves one and not the other. */
uint64_t op_objfile_bias(const struct op_objfile *binary, const struct op_objfile *debug);

/** Step to the section after @section (NULL: the first), and give its header and name. */
Elf_Scn *op_elf_next_section(Elf *elf, Elf_Scn *section, GElf_Shdr *header, const char **name);
/** The first section of that name, or type, that has content; NULL if there is none. */
Elf_Scn *op_elf_section_named(Elf *elf, const char *name, GElf_Shdr *header);
Elf_Scn *op_elf_section_of_type(Elf *elf, uint32_t type, GElf_Shdr *header);

const struct op_section *op_objfile_code_named(const struct op_objfile *object, const char *name);
const struct op_section *op_objfile_code_at(const struct op_objfile *object, uint64_t address);
/** The address at which the byte at file offset @offset is loaded. */
bool op_objfile_address(const struct op_objfile *object, uint64_t offset, uint64_t *ret);
/** The code at @address, if the file has all @size bytes of it. */
const uint8_t *op_objfile_code(const struct op_objfile *object, uint64_t address, uint64_t size);
