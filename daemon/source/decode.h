// From a capture to the recorder's sample.
#pragma once

#include "daemon/source/capture.h"
#include "libop/record/sample.h"

/**
 * The task, time and stack of @capture, and all else if it is an event's sample. The result borrows
 * from @capture, whose first @size bytes are all that is read.
 */
struct op_sample op_capture_decode(const struct op_capture *capture, size_t size);
