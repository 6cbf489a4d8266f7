// Walks the segments in one file or pipe, and says what is wrong with it.
#pragma once

#include "libop/base/source.h"
#include "libop/codec/reading.h"

/** How the input should end. Anything less gets a warning. */
enum op_ending {
	OP_ENDS_SEALED, // With the end of a segment.
	OP_ENDS_BETWEEN_BLOCKS, // Its writer died.
	OP_ENDS_ANYWHERE, // It is being written.
};

OP_CHECKED struct op_error *op_scan(struct op_source *source, enum op_ending ending,
				    const struct op_reading *reading);
/** The same for the file at @fd, from where that stands. */
OP_CHECKED struct op_error *op_scan_fd(int fd, const char *name, enum op_ending ending,
				       const struct op_reading *reading);

/* For input that is still being written: a block at a time, and only once all of it is there. */

struct op_scan;

enum op_scan_step {
	OP_SCAN_BLOCK,
	OP_SCAN_SEGMENT_END, // Nothing later refers to the rows so far, so the profile may be
			     // replaced.
	OP_SCAN_WAITING, // A non-blocking read found nothing.
	OP_SCAN_END, // Of a pipe; or of a file, for now.
};

/** Both are borrowed. */
OP_ALLOCATES struct op_scan *op_scan_start(struct op_source *source,
					   const struct op_reading *reading);
OP_CHECKED struct op_error *op_scan_step(struct op_scan *scan, enum op_scan_step *ret);
/** The samples that the unfinished segment has lost. They reach the profile's tallies at its end.
 */
uint64_t op_scan_lost(const struct op_scan *scan);
/** Ends an unfinished segment, so the profile must still be there. */
void op_scan_free(struct op_scan *scan);
