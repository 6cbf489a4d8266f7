// What a runtime says about the code that it generates: perf map files and jitdump.
#pragma once

#include "libop/base/error.h"

/** Larger files are not read past this. */
#define OP_MAX_JIT_FILE_SIZE (UINT64_C(1) << 30)

enum op_jit_format {
	OP_JIT_PERF_MAP,
	OP_JIT_DUMP, // Also what our libopagent writes.
};

struct op_jit_function {
	uint64_t start, size;
	const char *name; // Borrowed until the next op_jit_update().
	uint32_t generation; // Higher than that of every earlier function that it overlaps; from 0.
	/* The source line of the address that was looked up, if the runtime gave one. */
	const char *file;
	uint32_t line;
	uint64_t line_start, line_size;
};

struct op_jit; // One file of one process.

OP_ALLOCATES struct op_jit *op_jit_new(enum op_jit_format format);
/** Read what has been appended to @fd since the last call. Half an entry waits for its rest. */
OP_CHECKED struct op_error *op_jit_update(struct op_jit *jit, int fd, const char *name);
/**
 * The function that held @address at @time (CLOCK_MONOTONIC). Where the file has no times that
 * compare with ours, the latest one.
 */
bool op_jit_find(struct op_jit *jit, uint64_t address, uint64_t time, struct op_jit_function *ret);
void op_jit_free(struct op_jit *jit);
OP_DEFINE_AUTO(op_jit);
