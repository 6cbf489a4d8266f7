// Reading stored profiles. Damage costs only what it touched, and gets a warning that names it.
#pragma once

#include "libop/base/error.h"
#include "libop/base/source.h"
#include "libop/profile/profile.h"

/** Whether the caller will look at time slices. If not, a segment's totals are read instead. */
enum op_detail {
	OP_READ_TOTALS,
	OP_READ_SLICES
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
