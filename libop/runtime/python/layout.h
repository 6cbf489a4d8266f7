// Which CPython a process runs, and where that version keeps things.
#pragma once

#include "libop/runtime/exports.h"
#include "libop/runtime/python/capture.h"

/** Sets ret->minor, unless the loader has not got far enough. */
OP_CHECKED struct op_error *op_python_layout_read(const struct op_exports *exports,
						  struct op_python_layout *ret);
