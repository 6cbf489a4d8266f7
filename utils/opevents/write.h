// Tables as event files.
#pragma once

#include "libop/base/buffer.h"
#include "utils/opevents/table.h"

/** Write the files in @dir/TYPE, and append their names, from TYPE on, to @written. */
OP_CHECKED struct op_error *table_write(const struct table *table, const char *dir,
					struct op_strings *written);

/** Write the entries by which @tables' processors are detected, and append the file's name. */
OP_CHECKED struct op_error *cpu_map_write(const struct tables *tables, const char *dir,
					  struct op_strings *written);

/** Write @text as @dir/@name, with the folders above it, and append @name to @written. */
OP_CHECKED struct op_error *write_listed(const char *dir, const char *name, struct op_buffer *text,
					 struct op_strings *written);

/** Whether an import wrote @path, from a source whose name starts with @origin. */
bool file_is_imported(const char *path, const char *origin);
