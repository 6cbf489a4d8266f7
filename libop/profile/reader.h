// Reading stored profiles. Damage costs only what it touched, and gets a warning that names it.
#pragma once

#include "libop/base/error.h"
#include "libop/base/source.h"
#include "libop/profile/profile.h"

/** What the caller will look at. It may get more; the less it needs, the less is decoded. */
enum op_detail {
	OP_READ_TOTALS, // Everything but time.
	OP_READ_SLICES, // Everything.
	/** Neither time, CPUs, tgids nor tids, except as the origin's @separate calls for them. */
	OP_READ_PROGRAMS,
};

/** Whether @source starts like one of our streams. Nothing is consumed. */
bool op_stream_recognise(struct op_source *source);
/** Add a stream, or several joined, to @profile. It never seeks. */
OP_CHECKED struct op_error *op_stream_read(struct op_source *source, enum op_detail detail,
					   struct op_profile *profile);

/** Whether @dir holds any segment. */
bool op_segments_exist(const char *dir);
/** Add @dir's segments to @profile. Safe while they are being written and compacted. */
OP_CHECKED struct op_error *op_segments_read(const char *dir, enum op_detail detail,
					     struct op_profile *profile);

/** For a caller that would rather not hold every count: a full session has tens of millions. */
struct op_reading {
	struct op_profile *profile;
	enum op_detail detail;
	/** Optional. profile->counts has grown from index @from; it may be changed or emptied. */
	void (*on_counts)(void *context, struct op_profile *profile, size_t from);
	void *context;
};

OP_CHECKED struct op_error *op_stream_scan(struct op_source *source,
					   const struct op_reading *reading);
OP_CHECKED struct op_error *op_segments_scan(const char *dir, const struct op_reading *reading);
