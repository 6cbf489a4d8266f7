// An executable file: which build it is, and where its code lies.
#pragma once

#include "libop/base/error.h"
#include "libop/base/vec.h"

/** Larger files are not read. */
#define OP_MAX_BINARY_SIZE (UINT64_C(4) << 30)
#define OP_MAX_BUILD_ID_SIZE 64
#define OP_DIGEST_TEXT_SIZE (2 * 16 + 1)

/** What tells one build from another. Both are lower-case hex; an empty one is not known. */
struct op_identity {
	char build_id[2 * OP_MAX_BUILD_ID_SIZE + 1];
	char digest[OP_DIGEST_TEXT_SIZE]; // Of the content; only where there is no build-id.
};

struct op_load_segment {
	uint64_t offset, size, address;
};

struct op_binary {
	struct op_identity identity;
	struct OP_VEC(struct op_load_segment) segments;
	uint64_t entry;
	uint16_t machine; // EM_*
	bool is_64bit, big_endian;
};

/**
 * Read the ELF file open at @fd into a zeroed @binary that the caller frees either way. The file
 * may be hostile, and may shrink meanwhile: it is never mapped. Safe on any thread.
 */
OP_CHECKED struct op_error *op_binary_read(int fd, const char *name, struct op_binary *binary);
OP_CHECKED struct op_error *op_binary_parse(const void *data, size_t size, const char *name,
					    struct op_binary *binary);
/** The ELF address of file offset @offset; false if no segment loads it. */
bool op_binary_address(const struct op_binary *binary, uint64_t offset, uint64_t *address);
void op_binary_free(struct op_binary *binary);

/** XXH3-128 of all that the file at @fd holds, as `xxhsum -H2` prints it. */
OP_CHECKED struct op_error *op_file_digest(int fd, const char *name,
					   char digest[OP_DIGEST_TEXT_SIZE]);

/** The build-id in a run of ELF notes, such as /sys/kernel/notes; NULL if there is none. */
char *op_notes_build_id(const char *path);

/**
 * Open @path for reading as a process with the root directory @root sees it. No link leads out of
 * that root, and anything but a regular file of at most @limit bytes is refused without being
 * opened. With AT_FDCWD for @root it is our own root, and links such as /proc/PID/exe work.
 */
OP_CHECKED struct op_error *op_open_in_root(int root, const char *path, uint64_t limit, int *ret);
/** The same, but the last name in @path may not be a link either: for files in /tmp. */
OP_CHECKED struct op_error *op_open_in_root_nofollow(int root, const char *path, uint64_t limit,
						     int *ret);
