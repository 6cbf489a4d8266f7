// Telling which container a task is in.
#pragma once

#include "libop/base/alloc.h"

/** The id that a container runtime put in @cgroup's path, the innermost if several; or NULL. The
 * caller frees it. */
char *op_container_of_cgroup(const char *cgroup);
