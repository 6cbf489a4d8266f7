/*
 * Which processor uses which CPU type: the files "cpus" and "cpus.*" beside the tables, with lines
 * of "PROCESSORS TYPE DEFAULT_EVENT DISPLAY NAME". See reprofile-events(5).
 */
#pragma once

#include "libop/base/error.h"
#include "libop/base/pool.h"

struct op_cpu_type {
	const char *processors; // A pattern; NULL if the line only describes the type.
	const char *type; // "i386/core_i7"
	const char *name; // "Intel Core/i7"
	const char *default_event; // NAME[:COUNT[:MASK]], or NULL.
	bool last_resort; // Taken only if no other line of any file fits.
};

/** Zeroed means empty. Earlier lines win. */
struct op_cpu_map {
	struct OP_VEC(struct op_cpu_type) lines;
	struct op_pool pool;
};

/** Read the maps in @roots, as op_event_roots() gives them. The caller frees @map either way. */
OP_CHECKED struct op_error *op_cpu_map_load(const struct op_strings *roots, struct op_cpu_map *map);
/** Append "FILE:LINE: CAUSE" to @faults for each fault in @root's maps. False if it has no map. */
bool op_cpu_map_lint(const char *root, struct op_strings *faults);
void op_cpu_map_free(struct op_cpu_map *map);

/** The first line for @type, or NULL. */
const struct op_cpu_type *op_cpu_map_find(const struct op_cpu_map *map, const char *type);
/** The first line that fits one of a processor's @keys and has its table in @roots, or NULL. */
const struct op_cpu_type *op_cpu_map_match(const struct op_cpu_map *map,
					   const struct op_strings *roots,
					   const struct op_strings *keys);

/** A MIDR as a key: in hex, without the variant and the revision. The caller frees it. */
OP_ALLOCATES char *op_cpu_midr_key(uint64_t midr);
