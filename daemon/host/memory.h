// A process's memory, for the readers of language runtimes: see struct op_host.
#pragma once

#include "daemon/host/workers.h"
#include "libop/record/host.h"

/** @root is the host's. Both are borrowed. */
OP_ALLOCATES void *op_process_memory_new(const char *root, struct op_workers *workers,
					 uint32_t pid);
void op_process_memory_post(void *memory, struct op_memory_job *job);
bool op_process_memory_has_stalled(void *memory);
void op_process_memory_free(void *memory);
