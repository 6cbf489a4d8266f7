// Opening files that other users chose, inside their own root directory.
#pragma once

#include "libop/base/error.h"

/**
 * Open @path for reading as a process with the root directory @root sees it. No link leads out of
 * that root, and anything but a regular file of at most @limit bytes is refused without being
 * opened. With AT_FDCWD for @root it is our own root, and links such as /proc/PID/exe work.
 */
OP_CHECKED struct op_error *op_open_in_root(int root, const char *path, uint64_t limit, int *ret);
/** The same, but the last name in @path may not be a link either: for files in /tmp. */
OP_CHECKED struct op_error *op_open_in_root_nofollow(int root, const char *path, uint64_t limit,
						     int *ret);
