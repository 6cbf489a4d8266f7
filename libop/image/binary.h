// An executable file: which build it is, and for which machine.
#pragma once

#include "libop/base/error.h"

/** Larger files are not read. */
#define OP_MAX_BINARY_SIZE (UINT64_C(4) << 30)
#define OP_MAX_BUILD_ID_SIZE 64
#define OP_DIGEST_TEXT_SIZE (2 * 16 + 1)

/** What tells one build from another. Both are lower-case hex; an empty one is not known. */
struct op_identity {
	char build_id[2 * OP_MAX_BUILD_ID_SIZE + 1];
	char digest[OP_DIGEST_TEXT_SIZE]; // Of the content; only where there is no build-id.
	/**
	 * Of .strtab; only with a build-id. GNU ld leaves the symbols out of that, so builds that
	 * differ only in a function's name share one.
	 */
	char names_digest[OP_DIGEST_TEXT_SIZE];
};

struct op_binary {
	struct op_identity identity;
	uint16_t machine; // EM_*
};

/** The ELF machine of this program, and so, for our purposes, of the kernel. */
uint16_t op_native_machine(void);

/**
 * Read the ELF file open at @fd into a zeroed @binary. The file may be hostile, and may shrink
 * meanwhile: it is never mapped. Safe on any thread.
 */
OP_CHECKED struct op_error *op_binary_read(int fd, const char *name, struct op_binary *binary);
OP_CHECKED struct op_error *op_binary_parse(const void *data, size_t size, const char *name,
					    struct op_binary *binary);

/** XXH3-128 of all that the file at @fd holds, as `xxhsum -H2` prints it. */
OP_CHECKED struct op_error *op_file_digest(int fd, const char *name,
					   char digest[OP_DIGEST_TEXT_SIZE]);

/** The build-id in a run of ELF notes, such as /sys/kernel/notes; NULL if there is none. */
char *op_notes_build_id(const char *path);
