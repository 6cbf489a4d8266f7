// One segment's counts while they are still as they were stored, about a byte each.
#pragma once

#include "libop/codec/counts.h"
#include "libop/codec/rows.h"
#include "libop/codec/stacks.h"

struct op_event_progress {
	struct op_stored_tally stored; // What the writer last said,
	uint64_t placed; // and how many of those samples were read.
};

/** Zeroed means empty. */
struct op_packed {
	struct op_buffer blocks; // A list of payloads, as totals.h has it.
	struct op_ids ids[OP_ROW_TABLES], frames; // What the ids in them stand for.
	struct OP_MAP(uint32_t, struct op_event_progress) events; // By the segment's event id.
	bool damaged; // Some of the segment is known to be missing.
};

/** Room to unpack a block in. Zeroed, it is ready. */
struct op_workspace {
	struct op_unpacker block;
	struct op_slices slices; // Those of the last block.
};

void op_workspace_free(struct op_workspace *work);

/* These take the payload of a block of counts, and give false if it is malformed. */
/** Note its tallies and add its slices to @profile, without unpacking any count. */
OP_CHECKED bool op_packed_peek(struct op_packed *packed, struct op_cursor payload,
			       struct op_workspace *work, struct op_profile *profile);
/** The same, and append its counts, in @profile's indexes, to @counts or @profile's own arcs. */
OP_CHECKED bool op_packed_unpack(struct op_packed *packed, struct op_cursor payload,
				 struct op_workspace *work, struct op_profile *profile,
				 struct op_counts *counts);

/** Once every block has been peeked at: add what the tallies say was lost to @profile's tallies. */
void op_packed_add_tallies(const struct op_packed *packed, struct op_profile *profile);
/** Once every block is unpacked: add the samples that they state and do not hold, as damaged. */
void op_packed_add_damage(const struct op_packed *packed, struct op_profile *profile);
void op_packed_free(struct op_packed *packed);
