// ELF files for the tests of libop/image, in either class and byte order.
#pragma once

#include "libop/base/buffer.h"

#define MADE_UP_TEXT_ADDRESS 0x401000

struct made_up_elf {
	const char *build_id; // Raw bytes, as a string; NULL for none.
	const char *text; // The "code". NULL makes a separate debug file.
	size_t padding; // More zeros at the end.
	bool is_32bit, big_endian;
	bool symbols, dwarf;
	bool no_segments; // As in a kernel module.
	const char *debug_link;
	uint32_t debug_link_crc;
};

void made_up_elf_build(const struct made_up_elf *elf, struct op_buffer *out);
/** Write it to @name in the test's folder, and return the path. */
const char *made_up_elf_write(const char *name, struct made_up_elf elf);
/** Keep the file at @path in the test's image store, as a recorder would. */
struct op_error *made_up_elf_keep(const char *path, bool world_readable);
/** The store that made_up_elf_keep() uses; this also sets $OPROFILE_CACHE_DIR. */
const char *made_up_store(void);
