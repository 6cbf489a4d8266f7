// Where event lists come from. Each function adds to @tables.
#pragma once

#include "libop/base/file.h"
#include "utils/opevents/table.h"

/** The cores that libpfm4 knows, as import/libpfm4 in the data folder names them. */
OP_CHECKED struct op_error *source_libpfm4(struct tables *tables);

/**
 * Intel's or Linux's JSON: a folder with a mapfile.csv, or one CPU's file or folder. For the
 * latter, a mapfile.csv further up says which processors it is for.
 */
OP_CHECKED struct op_error *source_vendor_lists(const char *path, struct tables *tables);

/**
 * Add the events of a JSON file, or of all in a folder, to @table. Those that name no PMU get
 * @pmu. @shared, if not NULL, is the folder whose files define the ArchStdEvents.
 */
OP_CHECKED struct op_error *json_read_events(struct table *table, const char *path, const char *pmu,
					     const char *shared);

/** Whose events a JSON file or folder holds, going by the fields that they have. */
OP_CHECKED struct op_error *json_guess_vendor(const char *path, const struct vendor **ret);
