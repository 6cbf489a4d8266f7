// Copies of samples that cannot be counted yet.
#pragma once

#include "libop/base/buffer.h"
#include "libop/record/sample.h"

/** Zeroed means empty. */
struct op_backlog {
	struct OP_VEC(struct op_sample) samples;
	struct op_buffer bytes; // What the samples point to, each one's after the last's.
};

/** Copy @sample and all that it points to. Returns how many bytes that took. */
size_t op_backlog_add(struct op_backlog *backlog, const struct op_sample *sample);
/** Make the samples' pointers valid, until the next one is added. */
void op_backlog_link(struct op_backlog *backlog);
void op_backlog_free(struct op_backlog *backlog);
