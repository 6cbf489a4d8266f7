// What to tell the user of a processor that has no event table.
#pragma once

#include "libop/event/catalog.h"

/** Lines that end with the command which gets @catalog's processor a table. The caller frees them.
 */
OP_ALLOCATES char *advice_on_tables(const struct op_catalog *catalog);
/** The same for the vendors' metrics, or NULL if their lists are installed. */
char *advice_on_metrics(const struct op_catalog *catalog);
