// Readable names for C++, Rust, D and Java functions.
#pragma once

#include "libop/base/alloc.h"

/** A longer result is cut here, and ends in "...". */
#define OP_MAX_DEMANGLED_SIZE ((size_t)64 * 1024)

enum op_demangle {
	OP_DEMANGLE_NONE,
	OP_DEMANGLE_NORMAL,
	OP_DEMANGLE_SMART, // Also shortens the standard library's types.
};

/** A copy of @name, demangled if it can be. */
OP_ALLOCATES char *op_demangle(const char *name, enum op_demangle mode);
