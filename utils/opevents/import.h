// opevents import: from sources to files.
#pragma once

#include "libop/base/error.h"
#include "libop/base/vec.h"

/**
 * Write the CPU types of @sources below @dir, with their CPU map entries, and append the files'
 * names to @written. With @type, there must be just one, and it is called so. Nothing is written
 * unless every source can be read.
 */
OP_CHECKED struct op_error *import_sources(const struct op_strings *sources, const char *dir,
					   const char *type, struct op_strings *written);
