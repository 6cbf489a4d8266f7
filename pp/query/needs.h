// What a report tells apart. Counts that differ in nothing else are added up as they are read.
#pragma once

#include <stdbool.h>

enum op_needs {
	/* Of the sampled address; each of these covers those before it. */
	OP_NEEDS_IMAGE = 1 << 0,
	OP_NEEDS_FUNCTION = 1 << 1,
	OP_NEEDS_INLINED = 1 << 2,
	OP_NEEDS_UNNAMED = 1 << 3, // The functions of code that has no names.
	OP_NEEDS_ADDRESS = 1 << 4,
	/** The rest of the stack. Whether it was truncated is kept regardless. */
	OP_NEEDS_CALLERS = 1 << 5,

	/** All of a task but its ids: its program, names, cgroup, container and machine. */
	OP_NEEDS_PROGRAM = 1 << 6,
	OP_NEEDS_TGID = 1 << 7,
	OP_NEEDS_TID = 1 << 8,
	OP_NEEDS_CPU = 1 << 9,
	/** Those three, where the recorder's --separate asks for them and --merge leaves them. */
	OP_NEEDS_SEPARATED = 1 << 10,
	OP_NEEDS_TIME = 1 << 11,
	OP_NEEDS_STATE = 1 << 12,

	/** For the applications and columns of OProfile's layouts. */
	OP_NEEDS_CLASSES = OP_NEEDS_IMAGE | OP_NEEDS_PROGRAM | OP_NEEDS_SEPARATED,
};

static inline bool op_needs_names(unsigned needs)
{
	return needs & (OP_NEEDS_FUNCTION | OP_NEEDS_INLINED | OP_NEEDS_UNNAMED);
}
