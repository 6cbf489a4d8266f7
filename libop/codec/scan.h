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
