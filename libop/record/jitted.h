// One process's generated code: its anonymous regions, and the names that its runtime gives.
#pragma once

#include "libop/record/host.h"

struct op_jitted;
struct op_process;
struct op_recorder;
struct op_runtime_code;

/** Every process's. Each stays, after its last reference, until its names have been read in full.
 */
struct op_jitted_list OP_VEC(struct op_jitted *);

/* Both take NULL. */
struct op_jitted *op_jitted_ref(struct op_jitted *jitted);
void op_jitted_unref(struct op_jitted *jitted);

/**
 * Note @map, which is anonymous code or a jitdump. Returns a reference to its region, or NULL.
 * Unless it is @fresh, that may be an earlier region that covers it.
 */
struct op_object *op_jitted_map(struct op_recorder *recorder, struct op_process *process,
				const struct op_mmap *map, bool fresh);
/** @child has a copy of @parent's code as it was at @time, and so has its names. */
void op_jitted_fork(struct op_recorder *recorder, struct op_process *child,
		    const struct op_process *parent, uint64_t time);
/** The process has run exec at @time: what its files say later is of another program. Takes NULL.
 */
void op_jitted_end(struct op_recorder *recorder, struct op_jitted *jitted, uint64_t time);

/**
 * The frame, without a caller, for @address in @mapping at @time. It is named by the runtime's
 * files, or else as @code, which may be NULL. Without a name it lies in the mapping's own object.
 */
struct op_frame op_jitted_frame(struct op_recorder *recorder, struct op_process *process,
				const struct op_mapping *mapping, uint64_t address, uint64_t time,
				const struct op_runtime_code *code);
/**
 * Name the code that ran before its runtime had written about it, from the files as they were at
 * @time. False if some are still being read.
 */
bool op_jitted_catch_up(struct op_recorder *recorder, uint64_t time);
void op_jitted_list_free(struct op_jitted_list *list);
