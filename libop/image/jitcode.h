// The history of one process's generated code: what lay where, and when. Private to this folder.
#pragma once

#include "libop/base/pool.h"
#include "libop/image/jit.h"

/** From @offset in a function up to the next such entry. */
struct op_jit_line {
	const char *file;
	uint32_t offset, line;
};

struct op_jit_lines OP_VEC(struct op_jit_line);

struct op_jit_load {
	uint64_t start, size;
	uint64_t loaded, unloaded; // 0 for since the start, and for never.
	const char *name;
	uint32_t first_line, line_count;
	uint32_t generation;
};

struct op_jit_page {
	struct op_u32s loads; // Those that touch it, oldest first.
	uint32_t next_generation;
};

/** Zeroed means empty. */
struct op_jit_code {
	struct op_pool pool; // Names and files.
	struct OP_VEC(struct op_jit_load) loads;
	struct op_jit_lines lines;
	struct OP_MAP(uint64_t, struct op_jit_page) pages;
	size_t weight; // Roughly the memory in use.
	bool untimed; // A load's time is only a bound: it may have come any time later, or run
		      // sooner.
};

/** The most that indexing a function of @size bytes adds to the weight. */
size_t op_jit_code_weight_of(uint64_t size);
/** The one copy of a name or file, for a load or a line. */
const char *op_jit_code_intern(struct op_jit_code *code, const char *text);
/** Add a function and, unless NULL, its @lines in order of offset. Times must not go back. */
void op_jit_code_load(struct op_jit_code *code, struct op_jit_load load,
		      const struct op_jit_lines *lines);
/** The function that starts at @from goes to @to; with a @size of 0, it goes away. */
void op_jit_code_move(struct op_jit_code *code, uint64_t from, uint64_t to, uint64_t size,
		      uint64_t time);
/** Whatever touches that range goes away. It takes no memory. */
void op_jit_code_unload(struct op_jit_code *code, uint64_t start, uint64_t size, uint64_t time);
/** Whether any function but those with the interned @name has held @address. */
bool op_jit_code_has_other(const struct op_jit_code *code, uint64_t address, const char *name);
bool op_jit_code_find(const struct op_jit_code *code, uint64_t address, uint64_t time,
		      struct op_jit_function *ret);
void op_jit_code_free(struct op_jit_code *code);
