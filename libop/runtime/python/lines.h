// From a place in CPython's bytecode to its line.
#pragma once

#include "libop/base/cursor.h"
#include "libop/base/vec.h"

struct op_python_line {
	uint32_t start; // In bytes. It lasts until the next entry's.
	uint32_t line; // 0 for instructions that have none.
};

struct op_python_lines OP_VEC(struct op_python_line);

/** Decode the line table of a code object of Python 3.@minor, into empty @lines. */
void op_python_lines_decode(struct op_cursor table, uint32_t minor, uint32_t first_line,
			    struct op_python_lines *lines);

static inline uint32_t op_python_line_at(const struct op_python_lines *lines, uint32_t position)
{
	size_t after = op_vec_upper_bound(lines, start, position);
	return after ? lines->at[after - 1].line : 0;
}
