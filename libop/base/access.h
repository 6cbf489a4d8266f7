// Who may read a file, so that what is made from a private one stays private.
#pragma once

#include "libop/base/error.h"

/** Whether every user of this machine could read the file or list the folder at @path. */
bool op_path_is_world_readable(const char *path);
/** The same for the file open at @fd, by the absolute name @path. */
bool op_is_world_readable(int fd, const char *path);

/**
 * Create the folder @root/@original and those above it. Each one whose counterpart on the way to
 * the absolute path @original shuts some users out is for its owner alone.
 */
OP_CHECKED struct op_error *op_dir_create_mirror(const char *root, const char *original);
