// Writing a segment: new rows, then stacks, then counts, and at the end totals and a summary.
#include "libop/codec/encoder.h"

#include <sys/random.h>
#include <unistd.h>

#include "libop/base/clock.h"

/* Well below the format's limits, so that damage costs little and buffers stay small. */
#define COUNTS_PER_BLOCK ((size_t)1 << 16)
#define ROW_BYTES_PER_BLOCK ((size_t)256 << 10)

static uint64_t new_segment_id(void)
{
	uint64_t id;
	if (getrandom(&id, sizeof(id), GRND_NONBLOCK) != sizeof(id))
		id = op_clock_now(CLOCK_REALTIME) ^ (uint64_t)getpid() << 40;
	return id;
}

static void emit_rows(struct op_encoder *encoder)
{
	for (size_t i = 0; i < OP_ROW_TABLES; i++)
		if (encoder->packer.column[i].len)
			op_packer_emit(&encoder->packer, OP_BLOCK_ROWS);
}

static void put_row(struct op_encoder *encoder, enum op_row_kind kind, const void *row)
{
	struct op_buffer *column = &encoder->packer.column[kind];
	if (!column->len)
		op_buffer_varint(column, encoder->rows[kind]);
	op_row_put(column, kind, row);
	encoder->rows[kind]++;
	if (column->len >= ROW_BYTES_PER_BLOCK)
		emit_rows(encoder);
}

static void put_events(struct op_encoder *encoder, const struct op_profile *profile, size_t origin,
		       size_t event)
{
	for (encoder->rows[OP_ROW_ORIGIN] = origin; origin < profile->origins.len; origin++)
		put_row(encoder, OP_ROW_ORIGIN, op_profile_origin(profile, origin));
	for (encoder->rows[OP_ROW_EVENT] = event; event < profile->events.len; event++)
		put_row(encoder, OP_ROW_EVENT, op_profile_event(profile, event));
	emit_rows(encoder);
}

static void put_new_rows(struct op_encoder *encoder, const struct op_profile *profile)
{
	// Origins and events are written twice, since no count can be read without them.
	size_t origin = encoder->rows[OP_ROW_ORIGIN], event = encoder->rows[OP_ROW_EVENT];
	put_events(encoder, profile, origin, event);
	put_events(encoder, profile, origin, event);
	while (encoder->tallies.len < profile->events.len)
		op_vec_push(&encoder->tallies, { .event = (uint32_t)encoder->tallies.len });

	for (size_t i = encoder->rows[OP_ROW_IMAGE]; i < profile->images.len; i++)
		put_row(encoder, OP_ROW_IMAGE,
			&(struct op_image_row){ *op_profile_image(profile, i),
						op_profile_content(profile, i) });
	for (size_t i = encoder->rows[OP_ROW_LABEL]; i < profile->labels.len; i++)
		put_row(encoder, OP_ROW_LABEL, &profile->labels.at[i].key);
}

static void number_tasks(struct op_encoder *encoder, const struct op_profile *profile,
			 struct op_counts *counts)
{
	(void)op_vec_extend(&encoder->task_ids, profile->tasks.len - encoder->task_ids.len);
	op_each(count, counts) {
		uint32_t *id = &encoder->task_ids.at[count->task];
		if (!*id) {
			put_row(encoder, OP_ROW_TASK, op_profile_task(profile, count->task));
			op_totals_add_task(&encoder->totals, op_profile_task(profile, count->task));
			*id = (uint32_t)encoder->rows[OP_ROW_TASK];
		}
		count->task = *id - 1;
	}
}

static void number_slices(struct op_encoder *encoder, const struct op_profile *profile,
			  struct op_counts *counts, struct op_slices *slices)
{
	op_automap struct OP_MAP(uint32_t, bool) used = { 0 };
	while (encoder->slices < profile->slices.len && used.len < COUNTS_PER_BLOCK)
		(void)op_map_intern(&used, (uint32_t)encoder->slices++);
	uint32_t last = OP_NONE, id = OP_NONE;
	op_each(count, counts) {
		if (count->slice != last)
			id = count->slice == OP_NONE ? OP_NONE : op_map_intern(&used, count->slice);
		last = count->slice;
		count->slice = id;
	}
	op_each(entry, &used) {
		op_vec_push(slices, *op_profile_slice(profile, entry->key));
		op_slice_cover(&encoder->summary.span, *op_vec_last(slices));
	}
}

static void put_tallies(struct op_encoder *encoder)
{
	op_each(stored, &encoder->tallies)
		op_row_put(&encoder->packer.column[OP_TALLY_COLUMN], OP_ROW_TALLY, stored);
}

// A reader works out a weight that is just the samples times the event's period.
static void omit_fixed_weights(const struct op_profile *profile, struct op_counts *counts)
{
	op_each(count, counts) {
		const struct op_event *event = op_profile_event(profile, count->event);
		if (!op_event_is_weighted(event) &&
		    count->weight == count->samples * op_event_period(event))
			count->weight = 0;
	}
}

// Overwrites @counts' indexes with the segment's ids.
static void put_block(struct op_encoder *encoder, const struct op_profile *profile,
		      struct op_counts *counts, enum op_block_type type)
{
	omit_fixed_weights(profile, counts);
	number_tasks(encoder, profile, counts);
	emit_rows(encoder);
	op_stacks_encode(&encoder->stacks, profile, counts, &encoder->sorter, &encoder->packer);
	op_autovec struct op_slices slices = { 0 };
	number_slices(encoder, profile, counts, &slices);
	size_t entries = op_counts_encode(counts, &slices, &encoder->sorter, &encoder->packer);
	if (type == OP_BLOCK_ARCS) {
		op_packer_emit(&encoder->packer, type);
		return;
	}
	op_each(count, counts)
		encoder->tallies.at[count->event].samples += count->samples;
	encoder->entries += entries;
	put_tallies(encoder);
	op_totals_add_block(&encoder->totals, op_packer_emit(&encoder->packer, type));
}

static void put_blocks(struct op_encoder *encoder, const struct op_profile *profile,
		       struct op_counts *counts, enum op_block_type type)
{
	for (size_t done = 0; done < counts->len; done += COUNTS_PER_BLOCK) {
		struct op_counts part = { counts->at + done,
					  OP_MIN(counts->len - done, COUNTS_PER_BLOCK) };
		put_block(encoder, profile, &part, type);
	}
	counts->len = 0;
}

// Move @profile's tallies into the running ones. Returns whether any was above zero.
static bool take_tallies(struct op_encoder *encoder, struct op_profile *profile)
{
	static const struct op_tally nothing;
	bool any = false;
	op_each(stored, &encoder->tallies) {
		struct op_tally *tally = op_profile_tally(profile, stored->event);
		any |= memcmp(tally, &nothing, sizeof(nothing)) != 0;
		op_tally_add(&stored->tally, tally);
		*tally = nothing;
	}
	return any;
}

static void skip_rows(struct op_encoder *encoder, const struct op_profile *profile,
		      enum op_unused_rows unused)
{
	if (unused != OP_STORE_ALL)
		encoder->slices = profile->slices.len;
	if (unused == OP_SKIP_ALL_BUT_EVENTS) {
		encoder->rows[OP_ROW_IMAGE] = profile->images.len;
		encoder->rows[OP_ROW_LABEL] = profile->labels.len;
	}
}

void op_encoder_flush(struct op_encoder *encoder, struct op_profile *profile,
		      enum op_unused_rows unused)
{
	size_t before = encoder->packer.out.len;
	if (!encoder->packer.sequence)
		encoder->packer.segment = new_segment_id();
	skip_rows(encoder, profile, unused);
	put_new_rows(encoder, profile);
	bool tallied = take_tallies(encoder, profile);
	if (!profile->counts.len && (tallied || encoder->slices < profile->slices.len))
		put_block(encoder, profile, &profile->counts, OP_BLOCK_COUNTS);
	put_blocks(encoder, profile, &profile->counts, OP_BLOCK_COUNTS);
	put_blocks(encoder, profile, &profile->arcs, OP_BLOCK_ARCS);
	emit_rows(encoder);
	encoder->size += encoder->packer.out.len - before;
}

void op_encoder_advance_totals(struct op_encoder *encoder, size_t bytes)
{
	op_totals_advance(&encoder->totals, bytes);
}

static void put_totals(struct op_encoder *encoder, struct op_counts *totals,
		       enum op_block_type type)
{
	struct op_slices span = { &encoder->summary.span, encoder->summary.span.end != 0 };
	op_each(count, totals)
		count->slice = span.len ? 0 : OP_NONE;
	op_counts_encode(totals, &span, &encoder->sorter, &encoder->packer);
	put_tallies(encoder);
	op_packer_emit(&encoder->packer, type);
}

// Totals are worth their bytes only where they are far fewer than the counts.
static void put_useful_totals(struct op_encoder *encoder)
{
	op_autovec struct op_counts by_task = { 0 };
	op_totals_advance(&encoder->totals, SIZE_MAX);
	if (encoder->totals.kind == OP_TOTALS_BY_TASK)
		op_totals_merge_tasks(&encoder->totals, &by_task);
	op_autovec struct op_counts by_program = op_sums_take(&encoder->totals.sums);
	op_totals_free(&encoder->totals);
	// The coarser come first, since a reader takes the first that will do.
	if (by_program.len && by_program.len <= encoder->entries / 3)
		put_totals(encoder, &by_program, OP_BLOCK_PROGRAM_TOTALS);
	if (by_task.len && by_task.len <= encoder->entries / 8)
		put_totals(encoder, &by_task, OP_BLOCK_TASK_TOTALS);
}

static bool has_stacks(const struct op_profile *profile)
{
	op_each(frame, &profile->frames)
		if (op_frame_has_caller(&frame->key))
			return true;
	return false;
}

void op_encoder_end(struct op_encoder *encoder, const struct op_profile *profile, uint32_t level,
		    bool totals)
{
	const size_t disk_block = 4096;
	size_t before = encoder->packer.out.len;
	if (encoder->size > disk_block) // One bad sector could take both copies at the start.
		put_events(encoder, profile, 0, 0);
	if (totals)
		put_useful_totals(encoder);
	if (encoder->entries) { // So that the loss of the last counts is known too.
		put_tallies(encoder);
		op_packer_emit(&encoder->packer, OP_BLOCK_COUNTS);
	}
	encoder->summary.level = level;
	encoder->summary.footprint = op_profile_footprint(profile);
	encoder->summary.has_stacks = has_stacks(profile);
	op_row_put(&encoder->packer.column[0], OP_ROW_SUMMARY, &encoder->summary);
	op_packer_emit(&encoder->packer, OP_BLOCK_END);
	encoder->size += encoder->packer.out.len - before;
}

void op_encoder_free(struct op_encoder *encoder)
{
	op_packer_free(&encoder->packer);
	op_sorter_free(&encoder->sorter);
	op_vec_free(&encoder->task_ids);
	op_stack_encoder_free(&encoder->stacks);
	op_vec_free(&encoder->tallies);
	op_totals_free(&encoder->totals);
	*encoder = (struct op_encoder){ 0 };
}
