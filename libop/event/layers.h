/*
 * Which tables make up a processor's events. The lowest layer is its ordinary CPU type; above it
 * are the additions that the CPU map has for it, such as those imported from its vendor's lists.
 */
#pragma once

#include "libop/event/cpumap.h"
#include "libop/event/table.h"

/**
 * Append the layers of the processor that has @keys, and whose ordinary line is @ordinary, which
 * may be NULL. Returns the line that names the processor best, or NULL if there is none.
 */
const struct op_cpu_type *op_layers_of_processor(const struct op_cpu_map *map,
						 const struct op_cpu_type *ordinary,
						 const struct op_strings *keys,
						 struct op_table_layers *layers);

/** Append the layers of a CPU type that was chosen by name. They borrow @type. */
void op_layers_of_type(const struct op_cpu_map *map, const char *type,
		       struct op_table_layers *layers);
