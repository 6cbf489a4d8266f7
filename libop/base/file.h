// Files and folders. Every error names its path.
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "libop/base/buffer.h"
#include "libop/base/error.h"

/** open() with O_CLOEXEC, and mode 0666 for a new file. */
OP_CHECKED struct op_error *op_file_open(const char *path, int flags, int *ret);

/** Append what is left of @fd to @out, refusing more than @limit bytes. @name is for messages. */
OP_CHECKED struct op_error *op_fd_read(int fd, const char *name, size_t limit,
				       struct op_buffer *out);
OP_CHECKED struct op_error *op_fd_write(int fd, const char *name, const void *data, size_t size);

OP_CHECKED struct op_error *op_file_read(const char *path, size_t limit, struct op_buffer *out);
/** The file as a string that the caller owns. A NUL byte in it is an error. */
OP_CHECKED struct op_error *op_file_read_text(const char *path, size_t limit, char **ret);
OP_CHECKED struct op_error *op_fd_read_text(int fd, const char *name, size_t limit, char **ret);
/** The first line of a small file, trimmed, as /proc and /sys have them; NULL if unreadable. */
char *op_file_line(const char *path);
/** A file that holds one number, decimal or C-style hex. */
OP_CHECKED struct op_error *op_file_read_u64(const char *path, uint64_t *ret);

/** Write a new file and rename it over @path: readers see the old content or the new. */
OP_CHECKED struct op_error *op_file_replace(const char *path, const void *data, size_t size,
					    mode_t mode);

/** Copy the first @size bytes of @from into the empty file @to, by reflink where that works. */
OP_CHECKED struct op_error *op_fd_copy(int from, int to, uint64_t size, const char *name);

/** Let this process open as many descriptors as it may. */
void op_fd_raise_limit(void);

/** For root: refuse a file or folder that another user could have written. Others pass. */
OP_CHECKED struct op_error *op_fd_check_trusted(int fd, const char *path);
/** A path to @name in the open folder @fd, or for "" to @fd, that no rename or link can divert. */
OP_ALLOCATES char *op_fd_path(int fd, const char *name);

/** mkdir -p. */
OP_CHECKED struct op_error *op_dir_create(const char *path, mode_t mode);
/** Append the names in a folder, without "." and "..", and sort @names. */
OP_CHECKED struct op_error *op_dir_list(const char *path, struct op_strings *names);
/** The same for the folder open at @fd. @path is for messages. */
OP_CHECKED struct op_error *op_dir_list_at(int fd, const char *path, struct op_strings *names);
/** rm -rf. Links are removed, never followed. */
OP_CHECKED struct op_error *op_tree_remove(const char *path);

bool op_path_exists(const char *path);
bool op_path_is_dir(const char *path);
/** What follows the last slash; borrowed from @path. */
const char *op_path_base(const char *path);
/** What precedes it: "." or "/" at the least. */
OP_ALLOCATES char *op_path_dir(const char *path);
/** "@dir/@name" with one slash between them. */
OP_ALLOCATES char *op_path_join(const char *dir, const char *name);
/** realpath(), or for a path that does not exist, the path made absolute. */
OP_ALLOCATES char *op_path_resolve(const char *path);
/** A symbolic link's target, or NULL. */
char *op_path_readlink(const char *path);
/** $HOME, or without one the user's entry in the password file. Borrowed. */
const char *op_path_home(void);
