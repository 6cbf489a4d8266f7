// Choosing the next step of compaction. doc/format.md gives the levels and their order.
#include "libop/session/policy.h"

#include "libop/session/compact.h"

#define EXPIRED (OP_LEVEL_COUNT - 1)
#define COARSEST (OP_LEVEL_COUNT - 2)

#define MIN_SEAL_SIZE ((uint64_t)2 << 10)
#define MAX_SEAL_SIZE ((uint64_t)4 << 20)
// Each segment repeats rows, and costs a reader a descriptor. Past this, small ones are joined.
#define MANY_SEGMENTS 48
// The most memory that one step's rows may take. A recorder of stacks has the larger budget.
#define FLAT_FOOTPRINT ((uint64_t)20 << 20)
#define STACKS_FOOTPRINT ((uint64_t)64 << 20)

uint64_t op_seal_size(uint64_t max_size)
{
	return OP_MAX(MIN_SEAL_SIZE, OP_MIN(max_size / 8, MAX_SEAL_SIZE));
}

// Sealed segments leave room for the open one, its last flush and its totals.
static uint64_t allowance(uint64_t max_size)
{
	return max_size - OP_MIN(2 * op_seal_size(max_size), max_size / 2);
}

bool op_compaction_due(size_t segments, uint64_t sealed_size, uint64_t max_size)
{
	return segments > MANY_SEGMENTS || sealed_size > allowance(max_size);
}

static uint32_t level_of(const struct op_segment_facts *segment)
{
	return OP_MIN(segment->summary.level, EXPIRED);
}

static bool is_at(const struct op_segment_facts *segment, uint32_t level)
{
	return segment->state == OP_SEGMENT_SEALED && level_of(segment) == level;
}

// What the rows before @segment may take, if it is to be added to them and shares none.
static uint64_t room_before(const struct op_segment_facts *segment)
{
	uint64_t limit = segment->summary.has_stacks ? STACKS_FOOTPRINT : FLAT_FOOTPRINT;
	return limit - OP_MIN(segment->summary.footprint, limit);
}

/*
 * Take in the older neighbours that are at @step's level already, so that they share their rows.
 * How many they share shows only as they are read, so the step says where the reading must stop.
 */
static struct op_step widen(const struct op_folder_facts *segments, struct op_step step,
			    uint64_t max_size)
{
	uint64_t size = segments->at[step.first].size;
	for (step.room = UINT64_MAX; step.first; step.first--, step.count++) {
		const struct op_segment_facts *older = &segments->at[step.first - 1];
		uint64_t room = OP_MIN(step.room, room_before(older + 1));
		size += older->size;
		if (!is_at(older, step.level))
			break;
		if (step.level == EXPIRED) // It keeps no rows.
			continue;
		if (size > max_size || older->summary.footprint > room)
			break;
		step.room = room;
	}
	return step;
}

// The longest run that can be joined with no loss of detail.
static struct op_step join_small(const struct op_folder_facts *segments, uint64_t max_size)
{
	struct op_step best = { 0 };
	for (size_t i = 0; i < segments->len; i++) {
		struct op_step step = { i, 1, level_of(&segments->at[i]) };
		if (segments->at[i].state == OP_SEGMENT_SEALED)
			step = widen(segments, step, op_seal_size(max_size));
		if (step.count > OP_MAX(best.count, 1))
			best = step;
	}
	return best;
}

// The next level that could merge anything in @segment.
static uint32_t next_level(const struct op_segment_facts *segment)
{
	const struct op_compaction_level *now = &op_compaction_levels[level_of(segment)];
	uint32_t next = level_of(segment) + 1;
	uint64_t length = segment->summary.span.end - segment->summary.span.start;
	while (next < COARSEST && length <= now->slice_ns &&
	       op_compaction_levels[next].tasks == now->tasks)
		next++;
	return next;
}

/*
 * Coarsen the segment that is oldest for the detail that it would give up, so that resolution
 * falls off with age. Age is counted back from the newest slice, not from the clock.
 */
static struct op_step coarsen(const struct op_folder_facts *segments, uint64_t max_size)
{
	uint64_t now = 0;
	op_each(segment, segments)
		now = OP_MAX(now, segment->summary.span.end);
	struct op_step best = { 0 };
	double best_score = -1;
	op_each(segment, segments) {
		if (segment->state != OP_SEGMENT_SEALED || level_of(segment) >= COARSEST)
			continue;
		const struct op_slice *span = &segment->summary.span;
		uint32_t level = next_level(segment);
		double age = (double)now - ((double)span->start + (double)span->end) / 2;
		double score = OP_MAX(age, 0) / (double)op_compaction_levels[level].cost;
		if (score > best_score) {
			best = (struct op_step){ (size_t)(segment - segments->at), 1, level };
			best_score = score;
		}
	}
	uint64_t worth_joining = OP_MIN(2 * op_seal_size(max_size), MAX_SEAL_SIZE / 2);
	return best.count ? widen(segments, best, worth_joining) : best;
}

// The oldest run of segments at the coarsest level that could share their rows.
static struct op_step join_coarsest(const struct op_folder_facts *segments)
{
	for (size_t i = 0; i < segments->len; i++) {
		bool ends_run = i + 1 == segments->len || !is_at(&segments->at[i + 1], COARSEST);
		if (!ends_run || !is_at(&segments->at[i], COARSEST))
			continue;
		struct op_step join =
			widen(segments, (struct op_step){ i, 1, COARSEST, true }, UINT64_MAX);
		if (join.count > 1)
			return join;
	}
	return (struct op_step){ 0 };
}

/*
 * When every sealed segment is at the coarsest level, something must go: first callers, then whole
 * segments, the oldest first in each case. The newest segment only loses its lighter counts.
 */
static struct op_step drop_something(const struct op_folder_facts *segments, bool over_limit)
{
	size_t left = 0, oldest = 0, with_stacks = SIZE_MAX;
	for (size_t i = segments->len; i--;) {
		if (!is_at(&segments->at[i], COARSEST))
			continue;
		left++;
		oldest = i;
		if (segments->at[i].summary.has_stacks)
			with_stacks = i;
	}
	// The last segment loses nothing merely to leave room for more.
	if (!left || (left == 1 && !over_limit))
		return (struct op_step){ 0 };
	if (with_stacks != SIZE_MAX)
		return (struct op_step){ with_stacks, 1, COARSEST, .cut = OP_CUT_CALLERS };
	if (left == 1)
		return (struct op_step){ oldest, 1, COARSEST, .cut = OP_CUT_LIGHT_COUNTS };
	return widen(segments, (struct op_step){ oldest, 1, EXPIRED }, UINT64_MAX);
}

struct op_step op_compaction_next(const struct op_folder_facts *segments, uint64_t max_size,
				  bool allow_trial)
{
	uint64_t size = 0;
	for (size_t i = 0; i < segments->len; i++) {
		if (segments->at[i].state == OP_SEGMENT_ABANDONED)
			return (struct op_step){ i, 1, 0 };
		if (segments->at[i].state == OP_SEGMENT_SEALED)
			size += segments->at[i].size;
	}
	struct op_step step = { 0 };
	if (segments->len > MANY_SEGMENTS)
		step = join_small(segments, max_size);
	if (step.count || size <= allowance(max_size))
		return step;
	step = coarsen(segments, max_size);
	if (!step.count && allow_trial)
		step = join_coarsest(segments);
	return step.count ? step : drop_something(segments, size > max_size);
}
