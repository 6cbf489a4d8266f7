// Reading stored profiles. Damage costs only what it touched, and gets a warning that names it.
#pragma once

#include "libop/base/error.h"
#include "libop/base/source.h"
#include "libop/codec/segments.h"

/** What the caller will look at. It may get more; the less it needs, the less is decoded. */
enum op_detail {
	OP_READ_TOTALS, // Everything but time.
	OP_READ_SLICES, // Everything.
	/** Neither time, CPUs, tgids nor tids, except as the origin's @separate calls for them. */
	OP_READ_PROGRAMS,
};

/** What to read, and where to put it. Only the first is needed. */
struct op_reading {
	struct op_profile *profile;
	enum op_detail detail;
	bool leaves_only; // Of a stack, only its leaf and whether it was truncated.
	/* A full session has tens of millions of counts. There are two ways not to hold them: */
	struct op_packed_segments *packed; // They go here, still packed, rather than into @profile.
	/** Called when a block's have been added to @profile, from where it may take them. */
	void (*on_counts)(void *context, struct op_profile *profile);
	void *context;
};

/** Whether @source starts like one of our streams. Nothing is consumed. */
bool op_stream_recognise(struct op_source *source);
/** Read a stream, or several joined. It never seeks. */
OP_CHECKED struct op_error *op_stream_read(struct op_source *source,
					   const struct op_reading *reading);

/** Whether @dir holds any segment. */
bool op_segments_exist(const char *dir);
/** Read @dir's segments. Safe while they are being written and compacted. */
OP_CHECKED struct op_error *op_segments_read(const char *dir, const struct op_reading *reading);
