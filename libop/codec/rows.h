// The stored form of single rows: a length, then fields, so that later versions can add more.
#pragma once

#include "libop/base/buffer.h"
#include "libop/base/cursor.h"
#include "libop/model/profile.h"

/** Longer strings are stored cut to this length. */
#define OP_MAX_STORED_TEXT ((size_t)1 << 20)
/** An image with more content is stored without it. */
#define OP_MAX_STORED_CONTENT ((size_t)8 << 20)

struct op_image_row {
	struct op_image image;
	struct op_bytes content;
};

/** An event's tally and samples since the segment began. They tell a reader what damage cost. */
struct op_stored_tally {
	uint32_t event;
	uint64_t samples;
	struct op_tally tally;
};

/** What a segment's last block says of it, for compaction to plan by. */
struct op_segment_summary {
	uint32_t level; // How far it has been compacted; 0 is as recorded.
	struct op_slice span;
	uint64_t footprint; // Roughly the bytes that its rows take in memory.
	uint32_t has_stacks; // Some frame has a caller.
};

enum op_row_kind {
	/* These five are also the columns of a block of rows. */
	OP_ROW_ORIGIN, // struct op_origin
	OP_ROW_EVENT, // struct op_event
	OP_ROW_IMAGE, // struct op_image_row
	OP_ROW_TASK, // struct op_task
	OP_ROW_LABEL, // struct op_label

	OP_ROW_TALLY, // struct op_stored_tally
	OP_ROW_SUMMARY, // struct op_segment_summary
	OP_ROW_ATTRIBUTES, // struct op_attributes
};

#define OP_ROW_TABLES (OP_ROW_LABEL + 1)

void op_row_put(struct op_buffer *out, enum op_row_kind kind, const void *row);
/** Fill @row, which is zeroed; its strings are borrowed from @in. A bad row overruns @in. */
OP_CHECKED bool op_row_get(struct op_cursor *in, enum op_row_kind kind, void *row);
