/*
 * The headers of an ELF file, read a piece at a time. Private to this folder.
 *
 * A root daemon reads these from files that other users chose, so every read has a bound. libelf
 * sizes its allocations from the file's own counts.
 */
#pragma once

#include "libop/base/buffer.h"
#include "libop/base/cursor.h"
#include "libop/image/binary.h"

struct op_elf_table {
	uint64_t offset;
	uint32_t count, entry_size;
};

/** A program header or a section header. */
struct op_elf_part {
	uint64_t offset, size, address, align, flags;
	uint32_t type;
	uint32_t name; // Sections only.
};

struct op_elf_parts OP_VEC(struct op_elf_part);

struct op_elf {
	/* Borrowed. The content is at @data, or in @fd where that is NULL. */
	const char *name;
	const uint8_t *data;
	int fd;
	uint64_t size;

	/* From its header. */
	uint64_t entry;
	struct op_elf_table segments, sections;
	uint32_t names_section;
	uint16_t machine;
	bool is_64bit, big_endian;

	struct op_buffer window;
};

/** Start on the regular file at @fd, and read its header. The caller frees @elf either way. */
OP_CHECKED struct op_error *op_elf_open(int fd, const char *name, struct op_elf *elf);
/** The same for a file in memory, which is borrowed. There is nothing to free. */
OP_CHECKED struct op_error *op_elf_parse(const void *data, size_t size, const char *name,
					 struct op_elf *elf);
/** As much of that range as there is, up to a few megabytes. It lasts until the next call. */
struct op_cursor op_elf_bytes(struct op_elf *elf, uint64_t offset, uint64_t size);
/** Put all of that range in @out; false if it is not all there. */
bool op_elf_copy(const struct op_elf *elf, uint64_t offset, uint64_t size, void *out);
OP_CHECKED struct op_error *op_elf_segments(struct op_elf *elf, struct op_elf_parts *parts);
OP_CHECKED struct op_error *op_elf_sections(struct op_elf *elf, struct op_elf_parts *parts);
/** The table of the sections' names, which lasts as op_elf_bytes() does, and a name in it. */
struct op_cursor op_elf_section_names(struct op_elf *elf, const struct op_elf_parts *sections);
const char *op_elf_name(struct op_cursor names, const struct op_elf_part *section);
/** Look for a build-id in those of @parts that have the type @note_type. */
bool op_elf_build_id(struct op_elf *elf, const struct op_elf_parts *parts, uint32_t note_type,
		     struct op_identity *identity);
void op_elf_free(struct op_elf *elf);
