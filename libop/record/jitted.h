// One process's generated code: its anonymous regions, and the names that its runtime gives.
#pragma once

#include "libop/record/host.h"

struct op_jitted;
struct op_process;
struct op_recorder;

/** Note @map, which is anonymous code or a jitdump, and return the object for it (borrowed) or
 * NULL. */
struct op_object *op_jitted_map(struct op_recorder *recorder, struct op_process *process,
				const struct op_mmap *map);
/** The frame, without a caller, for @offset in the anonymous @region at @time. It is named if it
 * can be. */
struct op_frame op_jitted_frame(struct op_recorder *recorder, struct op_process *process,
				struct op_object *region, uint64_t offset, uint64_t time);
/** Try again to name the code that ran before its runtime had written about it. */
void op_jitted_catch_up(struct op_recorder *recorder, struct op_jitted *jitted);
/** Takes NULL. */
void op_jitted_free(struct op_jitted *jitted);
