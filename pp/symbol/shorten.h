// Shorter spellings of the C++ standard library's types.
#pragma once

#include "libop/base/alloc.h"

/** A copy of the demangled @name without "std::" and default template arguments. */
OP_ALLOCATES char *op_shorten_cxx_name(const char *name);
