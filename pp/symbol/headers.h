// Writing section headers, for the libraries and tools that cannot do without them.
#pragma once

#include <gelf.h>

#include "libop/base/buffer.h"

struct op_section_header {
	const char *name;
	uint32_t type, link; // Sections are numbered from 1, in the order given.
	uint64_t flags, address, offset, size, entry_size;
};

struct op_section_headers OP_VEC(struct op_section_header);

/** Append @sections and their names to @file, which starts with a whole ELF header. */
void op_headers_append(struct op_buffer *file, const struct op_section_headers *sections);

/**
 * Fill @out with a copy of @elf, a file without section headers, that has some: one for each
 * executable segment, and those of the symbols and relocations that the dynamic linker reads.
 */
void op_headers_rebuild(Elf *elf, struct op_buffer *out);
