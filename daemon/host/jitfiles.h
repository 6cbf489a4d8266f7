// The perf map and jitdump of one running process, found as the process sees them.
#pragma once

#include "daemon/host/workers.h"
#include "libop/record/host.h"

/** What the processes of one recorder share. It outlives their files. */
struct op_jit_context {
	const char *root; // The host's.
	struct op_workers *workers;
	struct op_jit_budget budget;
};

struct op_jit_files;

/* As struct op_host describes them. */
struct op_jit_files *op_jit_files_follow(struct op_jit_context *context, struct op_jit_files *files,
					 const struct op_mmap *map, uint64_t since);
bool op_jit_files_names(struct op_jit_files *files, uint64_t time, struct op_jit **ret);
void op_jit_files_release(void *files);
