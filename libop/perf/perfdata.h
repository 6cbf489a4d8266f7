// perf's recordings: perf.data, its directory form, and its pipe mode.
#pragma once

#include "libop/base/source.h"
#include "libop/image/find.h"
#include "libop/session/reader.h"
#include "libop/session/writer.h"

/** All borrowed. */
struct op_import {
	const struct op_search_path *search; // For the binaries that unwinding needs; may be NULL.
	enum op_detail detail;
	struct op_writer *writer; // If set, counts are handed to it as they mount up.
	// May be NULL. @total is 0 where it is not known.
	void (*progress)(const char *name, uint64_t done, uint64_t total);
	const struct op_warnings *warnings; // About damage, and what could not be read.
};

/** Whether @source starts like a perf recording. Nothing is consumed. */
bool op_perfdata_recognise(struct op_source *source);
/** Add the recording to @profile. One that is cut short gives what came before the cut, and a
 * warning. */
OP_CHECKED struct op_error *op_perfdata_read(struct op_source *source,
					     const struct op_import *import,
					     struct op_profile *profile);
