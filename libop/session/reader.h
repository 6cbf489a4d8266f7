// Reading stored profiles. Damage costs only what it touched, and gets a warning that names it.
#pragma once

#include "libop/base/source.h"
#include "libop/codec/reading.h"

/** Whether @source starts like one of our streams. Nothing is consumed. */
bool op_stream_recognise(struct op_source *source);
/** Read a stream, or several joined. It never seeks. */
OP_CHECKED struct op_error *op_stream_read(struct op_source *source,
					   const struct op_reading *reading);

/** Whether @dir holds any segment. */
bool op_segments_exist(const char *dir);
/** Read @dir's segments. Safe while they are being written and compacted. */
OP_CHECKED struct op_error *op_segments_read(const char *dir, const struct op_reading *reading);
