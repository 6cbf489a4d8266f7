// What compaction should do next, judged from sizes and summaries alone.
#pragma once

#include "libop/codec/rows.h"
#include "libop/session/rewrite.h"

struct op_segment_facts {
	uint64_t size;
	struct op_segment_summary summary;
	enum {
		OP_SEGMENT_SEALED,
		OP_SEGMENT_LIVE,
		OP_SEGMENT_ABANDONED, // Open, and its writer is dead.
	} state;
};

/** Oldest first. */
struct op_folder_facts OP_VEC(struct op_segment_facts);

struct op_step {
	size_t first, count; // The segments to replace; none if all is well.
	uint32_t level;
	bool trial; // A last try to avoid expiry: give it up unless it saves a good part.
	uint64_t room; // These two are as in struct op_rewrite.
	enum op_cut cut;
};

/** Whether a folder with these totals needs a closer look. */
bool op_compaction_due(size_t segments, uint64_t sealed_size, uint64_t max_size);
struct op_step op_compaction_next(const struct op_folder_facts *segments, uint64_t max_size,
				  bool allow_trial);
