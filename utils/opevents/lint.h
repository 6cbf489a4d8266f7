// opevents lint: every fault in a tree of event tables.
#pragma once

#include "libop/base/error.h"
#include "libop/base/vec.h"

/**
 * Append "FILE:LINE: CAUSE" to @faults, once each, for the CPU type in @dir or for all below it.
 * It is an error only if there is nothing to check.
 */
OP_CHECKED struct op_error *lint_folder(const char *dir, struct op_strings *faults);
