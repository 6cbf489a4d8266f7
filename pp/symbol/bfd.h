// What libbfd knows of the machines whose stubs we do not decode. No other file uses that library.
#pragma once

#include "pp/symbol/symbols.h"

/** Append "NAME@plt", without sizes, if this libbfd knows @object's machine. */
void op_bfd_read_plt(struct op_objfile *object, struct op_pool *names, struct op_raw_symbols *out);
