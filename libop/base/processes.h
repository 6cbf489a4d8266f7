// Listing the processes and threads that are running. @root is the folder that holds /proc, or "".
#pragma once

#include "libop/base/vec.h"

void op_list_processes(const char *root, struct op_u32s *pids);
/** Append those of @pid: none if it has ended, or /proc hides it. */
void op_list_threads(const char *root, uint32_t pid, struct op_u32s *tids);
