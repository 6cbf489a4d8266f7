// The facts about a machine that formulas name with a '#'.
#pragma once

#include "libop/event/catalog.h"

/**
 * The constant @name, as struct op_metric_scope asks for it. @whole_cores says that all threads of
 * each core are counted. For a catalog of another processor, those of one core without SMT.
 */
OP_CHECKED struct op_error *op_constant_of(const struct op_catalog *catalog, const char *name,
					   bool whole_cores, double *ret);

/** Whether the NMI watchdog holds a counter of each core. */
bool op_watchdog_is_on(const struct op_machine *machine);
