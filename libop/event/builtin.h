// The events that the kernel itself names, which need no table.
#pragma once

#include "libop/base/alloc.h"

#define OP_TIMER "TIMER"
#define OP_WALL "WALL"
/** What --wall records. */
#define OP_DEFAULT_WALL OP_WALL ":1000000"
/** The least count of a hardware event that no table describes. */
#define OP_USUAL_MINIMUM 500
/** No name that is known here is longer. */
#define OP_GENERIC_NAME_MAX 32

struct op_builtin {
	const char *name;
	const char *alias; // Another spelling, or NULL.
	uint32_t type; // PERF_TYPE_SOFTWARE or PERF_TYPE_HARDWARE.
	uint32_t config;
	uint64_t minimum;
	const char *description;
};

/** The @index-th, or NULL past the last. */
const struct op_builtin *op_builtin_at(size_t index);
const struct op_builtin *op_builtin_find(const char *name);

/** Whether @name is a code for the cores' PMU: r1a8 or 0x1a8. */
bool op_name_is_raw(const char *name, uint64_t *config);
/** Whether @name is one of the kernel's cache events, such as LLC-load-misses. */
bool op_name_is_cache_event(const char *name, uint64_t *config);
/** Whether @name is what some processor, or some tool, calls its cycles. */
bool op_name_is_cycles(const char *name);

/** The generic event that @name is a spelling of, or NULL. */
const char *op_generic_name(const char *name);
