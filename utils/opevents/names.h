// The data files that steer an import, in import/ under the data folder.
#pragma once

#include "utils/opevents/table.h"

/** Takes one line, which it may cut up. Its errors get the file and line put in front. */
typedef struct op_error *import_line_fn(char *line, void *context);

/** Call @take for each line of import/@name that is not blank or a comment. */
OP_CHECKED struct op_error *import_file_each(const char *name, import_line_fn *take, void *context);

/** Give rows the encodings that import/corrections has for them. */
OP_CHECKED struct op_error *names_correct(struct table *table);

/** Add OProfile's names, defaults and combinations of masks, from import/aliases and bitmasks. */
OP_CHECKED struct op_error *names_add_aliases(struct table *table);
