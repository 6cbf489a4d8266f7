// What a reader of stored profiles wants decoded, and where it goes.
#pragma once

#include "libop/base/error.h"
#include "libop/codec/segments.h"

/** What the caller will look at. It may get more; the less it needs, the less is decoded. */
enum op_detail {
	OP_READ_TOTALS, // Everything but time.
	OP_READ_SLICES, // Everything.
	/** Neither time, CPUs, tgids nor tids, except as the origin's @separate calls for them. */
	OP_READ_PROGRAMS,
};

/** Only @profile is needed. */
struct op_reading {
	struct op_profile *profile;
	enum op_detail detail;
	bool leaves_only; // Of a stack, only its leaf and whether it was truncated.
	/* A full session has tens of millions of counts. There are two ways not to hold them: */
	struct op_packed_segments *packed; // They go here, still packed, rather than into @profile.
	/** Called when a block's have been added to @profile, from where it may take them. */
	void (*on_counts)(void *context, struct op_profile *profile);
	void *context;
	const struct op_warnings *warnings; // About damage.
	bool cut_stacks; // A stack with callers reads as its leaf, truncated.
};
