// Where event lists come from. Each function adds to @tables.
#pragma once

#include "libop/base/file.h"
#include "utils/opevents/table.h"

/** The cores that libpfm4 knows, as import/libpfm4 in the data folder names them. */
OP_CHECKED struct op_error *source_libpfm4(struct tables *tables);

/** Intel's or Linux's JSON: Linux's tree or tarball, or what mapfile_read_part() takes. */
OP_CHECKED struct op_error *source_vendor_lists(const char *path, struct tables *tables);

bool mapfile_exists(const char *dir);
/** All that the mapfile.csv in @dir names. It warns of the lists that it leaves out. */
OP_CHECKED struct op_error *mapfile_read(const char *dir, struct tables *tables);
/**
 * A mapfile.csv, its folder, or one CPU's file or folder. For the last, a mapfile.csv further up
 * says which processors it is for.
 */
OP_CHECKED struct op_error *mapfile_read_part(const char *path, struct tables *tables);
