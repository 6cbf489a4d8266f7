// Where a report goes: standard output, or the file that the user named.
#pragma once

#include <stdio.h>

#include "libop/base/error.h"

/** A stream for a report: stdout if @path is NULL. */
OP_CHECKED struct op_error *op_output_open(const char *path, FILE **ret);
/** Close what op_output_open() gave, and report any write that failed. */
OP_CHECKED struct op_error *op_output_close(FILE *out, const char *path);

/** Like op_output_open(), but a file at @path keeps its content until op_draft_finish(). */
OP_CHECKED struct op_error *op_draft_open(const char *path, FILE **ret);
/** Close @draft, and unless @err is set, make it @path's content. Takes @err, and returns it. */
OP_CHECKED struct op_error *op_draft_finish(FILE *draft, const char *path, struct op_error *err);
