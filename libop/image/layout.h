/*
 * What lies in an image store. Private to this folder.
 *
 *	objects/DIGEST			a copy; its mtime is when it was last wanted, or its lease
 *ends index/ID/OWNER-SIZE-MTIME	a link to the copy of a file that had the build-id ID usage
 *the copies' total size, or more; also the writers' lock kallsyms			the running
 *kernel's symbols, parsed
 *
 * A link's name describes the original, so a recorder knows a file again without reading it, and
 * a reader knows whose word the build-id is.
 */
#pragma once

#include "libop/base/error.h"
#include "libop/base/vec.h"

#define OP_STORE_OBJECTS "objects"
#define OP_STORE_INDEX "index"
#define OP_STORE_USAGE "usage"
#define OP_STORE_KALLSYMS "kallsyms"
/** The store inside an oparchive folder. */
#define OP_ARCHIVE_STORE "image-store"

struct op_store {
	char *path;
	int fd;
	uint64_t budget;
};

/** Append the folders where a store may be. The first is the one that this user writes to. */
void op_store_folders(struct op_strings *folders);
/** Open the store at @path. Root refuses one that another user could have written. */
OP_CHECKED struct op_error *op_store_open_trusted(const char *path, int *ret);

/**
 * Take the writers' lock, which lasts until *@lock is closed, and count @size more bytes against
 * the budget, removing the least recently used copies if need be. ENOSPC if too many are leased.
 */
OP_CHECKED struct op_error *op_store_reserve(struct op_store *store, uint64_t size, int *lock);
/** Append the names in the store's folder @name; none if it cannot be read. */
void op_store_list(const struct op_store *store, const char *name, struct op_strings *names);
