// What a runtime says about the code that it generates: perf map files and jitdump.
#pragma once

#include "libop/base/error.h"

/** Larger files are not read past this. */
#define OP_MAX_JIT_FILE_SIZE (UINT64_C(1) << 30)

/** The memory for names that a recorder allows. */
#define OP_JIT_BUDGET ((size_t)256 << 20)

/** Shared by any number of files, on any threads. Set @limit, and zero the rest. */
struct op_jit_budget {
	size_t limit;
	_Atomic size_t used;
};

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

/** @budget is borrowed. Functions that it has no room for get no names. */
OP_ALLOCATES struct op_jit *op_jit_new(enum op_jit_format format, struct op_jit_budget *budget);
/** A jitdump's times are @offset ahead of the samples', as in a time namespace. */
void op_jit_set_clock_offset(struct op_jit *jit, uint64_t offset);
/** The last update was at @time. A perf map has no times, so this dates what is appended to it. */
void op_jit_set_last_read(struct op_jit *jit, uint64_t time);

/** Read what has been appended to @fd since the last call. Half an entry waits for its rest. */
OP_CHECKED struct op_error *op_jit_update(struct op_jit *jit, int fd, const char *name);
/** Whether the last update stopped at a line that has no newline. */
bool op_jit_ends_in_partial_line(const struct op_jit *jit);
/** op_jit_update() for a file whose writer has gone, so that such a line counts. */
OP_CHECKED struct op_error *op_jit_update_to_end(struct op_jit *jit, int fd, const char *name);

/** The function that held @address at @time. Where no times tell several apart, the latest one. */
bool op_jit_find(struct op_jit *jit, uint64_t address, uint64_t time, struct op_jit_function *ret);
/** Whether that has happened to any address that was looked up in a perf map. */
bool op_jit_was_ambiguous(const struct op_jit *jit);
/** Takes NULL. */
void op_jit_free(struct op_jit *jit);
OP_DEFINE_AUTO(op_jit);
