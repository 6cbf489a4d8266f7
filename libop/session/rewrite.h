// One step of compaction: a run of segments becomes one, with less detail and the same total.
#pragma once

#include "libop/model/profile.h"
#include "libop/session/folder.h"

enum op_task_detail {
	OP_KEEP_TASKS, // And CPUs.
	OP_KEEP_LIVE_TASKS, // The rest are merged by program.
	OP_KEEP_PROGRAMS,
	OP_KEEP_NOTHING, // The counts expire.
};

/** How much detail a segment keeps. Segments go to higher levels as they age. */
struct op_compaction_level {
	uint64_t slice_ns; // Slices are merged within multiples of this; 0 leaves them alone.
	enum op_task_detail tasks;
	uint64_t cost; // What going there gives up, as a time to compare with the segment's age.
};

#define OP_LEVEL_COUNT 9
/** By the level in a segment's summary. The last is expiry; the one before, the coarsest. */
extern const struct op_compaction_level op_compaction_levels[OP_LEVEL_COUNT];

/** What a step at the coarsest level gives up, when merging is not enough. */
enum op_cut {
	OP_CUT_NOTHING,
	OP_CUT_CALLERS, // Each stack becomes its leaf, marked as truncated.
	OP_CUT_LIGHT_COUNTS, // The lighter half of the counts expires.
};

struct op_rewrite {
	struct op_segment *inputs; // Neighbours, oldest first.
	size_t count;
	uint32_t level;
	struct op_segment *newest; // A process that is not in this one is taken to have exited.
	uint64_t room; // Once the rows take more memory, no input beyond the second is added.
	enum op_cut cut;
	const struct op_warnings *warnings; // About damage in the inputs.
};

/** Write the replacement to @draft, with its range and size, and cut @job to the inputs it took. */
OP_CHECKED struct op_error *op_rewrite(const struct op_folder *folder, struct op_rewrite *job,
				       struct op_segment *draft);
