// The perf map and jitdump of one running process, found as the process sees them, and held open.
#pragma once

#include "daemon/host/worker.h"
#include "libop/record/host.h"

/** Release it with op_job_unref(). */
struct op_jit_files;

/* As struct op_host describes them. The files are opened and read on @worker. */
struct op_jit_files *op_jit_files_follow(struct op_worker *worker, struct op_jit_files *files,
					 const struct op_mmap *map);
struct op_jit *op_jit_files_names(struct op_worker *worker, struct op_jit_files *files,
				  uint64_t time);
