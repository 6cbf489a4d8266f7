// The DWARF sections of one file, decompressed, and libdw's handle on them.
#pragma once

#include <elfutils/libdw.h>

#include "libop/base/buffer.h"
#include "libop/base/cursor.h"

/** The sections that are needed. Locations, macros and the rest are never decompressed. */
enum op_dwarf_section {
	OP_DEBUG_INFO,
	OP_DEBUG_TYPES,
	OP_DEBUG_ABBREV,
	OP_DEBUG_STR,
	OP_DEBUG_STR_OFFSETS,
	OP_DEBUG_LINE_STR,
	OP_DEBUG_LINE,
	OP_DEBUG_ADDR,
	OP_DEBUG_ARANGES,
	OP_DEBUG_RANGES,
	OP_DEBUG_RNGLISTS,
	OP_DEBUG_SUP,
	OP_DEBUG_CU_INDEX,
	OP_DEBUG_SECTION_COUNT,
};

/** Zeroed means empty. */
struct op_dwarf_file {
	struct op_cursor sections[OP_DEBUG_SECTION_COUNT]; // Empty where the file has none.
	bool inflated[OP_DEBUG_SECTION_COUNT]; // The bytes are a mapping of our own.
	Dwarf *debug; // Set by op_dwarf_file_begin(), like the rest.
	Elf *elf;
	struct op_buffer headers;
};

/** Find and decompress the sections of @elf, which is borrowed. With @split, the *.dwo ones. */
OP_CHECKED struct op_error *op_dwarf_file_read(struct op_dwarf_file *file, Elf *elf, bool split);
/** Start libdw on the sections as they now are. */
OP_CHECKED struct op_error *op_dwarf_file_begin(struct op_dwarf_file *file);
void op_dwarf_file_free(struct op_dwarf_file *file);

/** Section @which from @offset on; overrun if that is past its end. */
static inline struct op_cursor op_dwarf_file_at(const struct op_dwarf_file *file,
						enum op_dwarf_section which, uint64_t offset)
{
	struct op_cursor c = file->sections[which];
	op_cursor_seek(&c, offset);
	return c;
}
