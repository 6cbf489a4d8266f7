/*
 * Which processor uses which CPU type: the files "cpus" and "cpus.*" beside the tables, with lines
 * of "PROCESSORS TYPE DEFAULT_EVENT DISPLAY NAME". See reprofile-events(5).
 */
#pragma once

#include "libop/base/error.h"
#include "libop/base/pool.h"
#include "libop/event/cpuid.h"

struct op_cpu_type {
	const char *processors; // A pattern; NULL if the line only describes the type.
	const char *type; // "i386/core_i7"
	const char *name; // "Intel Core/i7"
	const char *default_event; // NAME[:COUNT[:MASK]], or NULL.
	bool last_resort; // Taken only if no other line of any file fits.
	bool adds; // Its table adds to that of an ordinary line, and hides nothing.
	size_t root; // The index of the folder whose map has the line.
};

/** Zeroed means empty. Earlier lines win. */
struct op_cpu_map {
	struct OP_VEC(struct op_cpu_type) lines;
	const struct op_strings *roots;
	const struct op_warnings *warnings; // For a pattern that turns out to be unusable.
	struct op_pool pool;
};

/** Read the maps in @roots, which must outlive @map. The caller frees @map either way. */
OP_CHECKED struct op_error *op_cpu_map_load(const struct op_strings *roots, struct op_cpu_map *map);
/** Append "FILE:LINE: CAUSE" to @faults for each fault in @root's maps. False if it has no map. */
bool op_cpu_map_lint(const char *root, struct op_strings *faults);
void op_cpu_map_free(struct op_cpu_map *map);

/** The first line for @type, or NULL. */
const struct op_cpu_type *op_cpu_map_find(const struct op_cpu_map *map, const char *type);
bool op_cpu_type_fits(const struct op_cpu_map *map, const struct op_cpu_type *line,
		      const struct op_strings *keys);
/** The first ordinary line that fits one of a processor's @keys and has a table, or NULL. */
const struct op_cpu_type *op_cpu_map_match(const struct op_cpu_map *map,
					   const struct op_strings *keys);
/**
 * Whether @type has a table that is not an addition. If so, *@found is the index of its root, and
 * *@first that of the first root from which a search does not meet an addition of that name.
 */
bool op_cpu_map_locate(const struct op_cpu_map *map, const char *type, size_t *first,
		       size_t *found);
/** The id of an x86 or Arm processor that @type is for, or NULL. The caller frees it. */
char *op_cpu_map_example(const struct op_cpu_map *map, const char *type);
