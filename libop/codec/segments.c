// Keeping segments' counts packed, with the time that each block covers, and going through them.
#include "libop/codec/segments.h"

#include "libop/codec/packed.h"
#include "libop/codec/reading.h"
#include "libop/codec/totals.h"

struct block {
	struct op_cursor payload;
	uint64_t first, last; // The starts of its earliest and latest slices.
};

struct op_packed_segment {
	struct op_packed packed;
	struct OP_VEC(struct block) blocks;
	char *name;
	const struct op_warnings *warnings;
	bool scanned;
};

void op_packed_segments_add(struct op_packed_segments *segments, struct op_packed *packed,
			    const char *name, const struct op_reading *reading)
{
	struct op_profile *profile = reading->profile;
	struct op_packed_segment *segment = op_new(struct op_packed_segment);
	*segment = (struct op_packed_segment){ .packed = *packed,
					       .name = op_strdup(name),
					       .warnings = reading->warnings };
	op_vec_push(segments, segment);
	*packed = (struct op_packed){ 0 };
	struct op_buffer *bytes =
		&segment->packed.blocks; // Give back the room of counts that totals replaced.
	bytes->at = op_realloc(bytes->at, bytes->cap = bytes->len, 1);

	op_scoped(op_workspace_free) struct op_workspace work = { 0 };
	struct op_cursor rest = op_cursor_over(bytes->at, bytes->len, false);
	while (op_cursor_left(&rest)) {
		struct block block = { op_payloads_next(&rest), UINT64_MAX, 0 };
		segment->packed.damaged |=
			!op_packed_peek(&segment->packed, block.payload, &work, profile);
		op_each(slice, &work.slices) {
			block.first = OP_MIN(block.first, slice->start);
			block.last = OP_MAX(block.last, slice->start);
		}
		op_vec_push(&segment->blocks, block);
	}
	op_packed_add_tallies(&segment->packed, profile);
}

struct scan {
	struct op_profile *profile;
	const struct op_slice *range;
	op_counts_fn *visit;
	void *context;
	struct op_workspace work;
	struct op_counts counts;
	bool any;
};

static void scan_segment(struct scan *scan, struct op_packed_segment *segment)
{
	// Damaged samples are those stated less those read, so a damaged segment is read whole.
	const struct op_slice *range = segment->packed.damaged ? NULL : scan->range;
	bool skipped = false, malformed = false;
	op_each(block, &segment->blocks) {
		if (range && (block->last < range->start || block->first >= range->end)) {
			skipped = true;
			continue;
		}
		scan->counts.len = 0;
		malformed |= !op_packed_unpack(&segment->packed, block->payload, &scan->work,
					       scan->profile, &scan->counts);
		scan->any |= scan->counts.len > 0;
		scan->visit(scan->context, &scan->counts);
	}
	op_each(event, &segment->packed.events)
		scan->any |= skipped && event->value.stored.samples;
	if (!segment->scanned && malformed)
		op_warnings_add(segment->warnings, "%s: skipped malformed counts", segment->name);
	if (!segment->scanned && !skipped)
		op_packed_add_damage(&segment->packed, scan->profile);
	segment->scanned = true;
}

bool op_packed_segments_scan(struct op_packed_segments *segments, struct op_profile *profile,
			     const struct op_slice *range, op_counts_fn *visit, void *context)
{
	struct scan scan = { profile, range, visit, context };
	op_each(segment, segments)
		scan_segment(&scan, *segment);
	op_workspace_free(&scan.work);
	op_vec_free(&scan.counts);
	return scan.any;
}

void op_packed_segments_free(struct op_packed_segments *segments)
{
	op_each(segment, segments) {
		op_packed_free(&(*segment)->packed);
		op_vec_free(&(*segment)->blocks);
		free((*segment)->name);
		free(*segment);
	}
	op_vec_free(segments);
}
