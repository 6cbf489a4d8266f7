// Decoding each type of block, and mapping the segment's ids to the profile's rows.
#include "libop/codec/decoder.h"

#include "libop/codec/totals.h"
#include "libop/model/merge.h"

union row {
	struct op_origin origin;
	struct op_event event;
	struct op_image_row image;
	struct op_task task;
	struct op_label label;
};

/* Each of these adds a row to the profile, if it can be trusted, and gives its index or OP_LOST. */

static uint32_t add_origin(struct op_decoder *decoder, union row *row)
{
	decoder->needs_tasks |= row->origin.separate & (OP_SEPARATE_THREAD | OP_SEPARATE_CPU);
	return op_profile_add_origin(decoder->reading->profile, row->origin);
}

// An origin that is missing is a machine of which nothing is known.
static uint32_t find_origin(struct op_decoder *decoder, uint32_t id)
{
	uint32_t origin = op_ids_get(&decoder->packed.ids[OP_ROW_ORIGIN], id);
	return origin != OP_LOST
		       ? origin
		       : op_profile_add_origin(decoder->reading->profile, (struct op_origin){ 0 });
}

static uint32_t add_event(struct op_decoder *decoder, union row *row)
{
	struct op_profile *profile = decoder->reading->profile;
	if (!row->event.name || profile->events.len >= OP_MAX_EVENTS)
		return OP_LOST;
	row->event.origin = find_origin(decoder, row->event.origin);
	return op_profile_add_event(profile, row->event);
}

static uint32_t add_image(struct op_decoder *decoder, union row *row)
{
	struct op_image *image = &row->image.image;
	const char *id = image->build_id; // It becomes part of paths.
	if (!image->name || image->mode >= OP_MODE_COUNT ||
	    (id && id[strspn(id, "0123456789abcdef")]))
		return OP_LOST;
	if (image->kind >= OP_IMAGE_KIND_COUNT)
		image->kind = OP_IMAGE_UNKNOWN;
	size_t known = decoder->reading->profile->images.len;
	uint32_t index = op_profile_add_image(decoder->reading->profile, *image);
	decoder->frames_may_repeat |= index < known;
	op_profile_set_content(decoder->reading->profile, index, row->image.content);
	return index;
}

static uint32_t add_task(struct op_decoder *decoder, union row *row)
{
	struct op_task *task = &row->task;
	if (task->app != OP_NONE)
		task->app = op_ids_get(&decoder->packed.ids[OP_ROW_IMAGE], task->app);
	if (task->app == OP_LOST)
		return OP_LOST;
	task->origin = find_origin(decoder, task->origin);
	bool by_program = decoder->reading->detail == OP_READ_PROGRAMS && !decoder->needs_tasks;
	return op_profile_add_task(decoder->reading->profile,
				   by_program ? op_task_anonymous(*task) : *task);
}

static uint32_t add_label(struct op_decoder *decoder, union row *row)
{
	row->label.image = op_ids_get(&decoder->packed.ids[OP_ROW_IMAGE], row->label.image);
	if (row->label.image != OP_LOST)
		op_profile_add_label(decoder->reading->profile, row->label);
	return OP_LOST; // Nothing refers to a label.
}

static bool read_rows(struct op_decoder *decoder)
{
	static uint32_t (*const add[OP_ROW_TABLES])(struct op_decoder *, union row *) = {
		[OP_ROW_ORIGIN] = add_origin, [OP_ROW_EVENT] = add_event,
		[OP_ROW_IMAGE] = add_image,   [OP_ROW_TASK] = add_task,
		[OP_ROW_LABEL] = add_label,
	};
	for (enum op_row_kind kind = 0; kind < OP_ROW_TABLES; kind++) {
		struct op_cursor *in = &decoder->work.block.column[kind];
		for (uint64_t id = in->size ? op_cursor_varint(in) : 0; op_cursor_left(in); id++) {
			union row row;
			if (op_row_get(in, kind, &row) && id >= decoder->packed.ids[kind].next)
				op_ids_define(&decoder->packed.ids[kind], id,
					      add[kind](decoder, &row));
		}
	}
	return !op_unpacker_overrun(&decoder->work.block);
}

// A segment has no frame twice, so the first segment's need not be looked up.
static uint32_t add_frame(struct op_decoder *decoder, struct op_frame frame)
{
	struct op_profile *profile = decoder->reading->profile;
	return decoder->frames_may_repeat ? op_profile_add_frame(profile, frame)
					  : op_profile_add_new_frame(profile, frame);
}

// The frame at @place that has no caller. With only leaves read, many stacks share it.
static uint32_t add_outermost(struct op_decoder *decoder, struct op_decoded_place *place)
{
	if (place->frame)
		return place->frame - 1;
	// Places are first met in order, and cache misses in the profile's table are most of a
	// read.
	if (op_vec_last(&decoder->stacks.places) - place >= OP_MAP_LOOK_AHEAD) {
		const struct op_decoded_place *later = place + OP_MAP_LOOK_AHEAD;
		op_profile_prefetch_frame(
			decoder->reading->profile,
			(struct op_frame){ later->offset, later->image, OP_NONE });
	}
	place->frame =
		1 + add_frame(decoder, (struct op_frame){ place->offset, place->image, OP_NONE });
	return place->frame - 1;
}

// What is kept of the callers of a frame, given the first one's id; or OP_LOST.
static uint32_t find_caller(struct op_decoder *decoder, uint32_t id)
{
	const struct op_reading *reading = decoder->reading;
	uint32_t caller = id < OP_TRUNCATED ? op_ids_get(&decoder->packed.frames, id) : id;
	if (caller >= OP_LOST || !(reading->cut_stacks || reading->leaves_only))
		return caller;
	decoder->frames_may_repeat = true;
	return reading->cut_stacks ? OP_TRUNCATED
				   : op_profile_frame(reading->profile, caller)->caller;
}

static uint32_t add_stored_frame(struct op_decoder *decoder, struct op_stored_frame stored)
{
	uint32_t caller = find_caller(decoder, stored.caller);
	if (caller == OP_LOST || stored.place == OP_LOST)
		return OP_LOST;
	struct op_decoded_place *place = &decoder->stacks.places.at[stored.place];
	if (place->image == OP_LOST)
		return OP_LOST;
	return caller == OP_NONE ? add_outermost(decoder, place)
				 : add_frame(decoder, (struct op_frame){ place->offset,
									 place->image, caller });
}

static bool read_stacks(struct op_decoder *decoder)
{
	op_autovec struct op_stored_frames frames = { 0 };
	uint64_t first;
	if (!op_stacks_decode(&decoder->stacks, &decoder->work.block,
			      &decoder->packed.ids[OP_ROW_IMAGE], &frames, &first))
		return false;
	struct op_ids *ids = &decoder->packed.frames;
	decoder->frames_may_repeat |= decoder->reading->profile->frames.len != ids->rows.len;
	for (size_t i = 0; i < frames.len; i++)
		op_ids_define(ids, first + i, add_stored_frame(decoder, frames.at[i]));
	return true;
}

static bool unpack_counts(struct op_decoder *decoder)
{
	const struct op_reading *reading = decoder->reading;
	struct op_buffer *blocks = &decoder->packed.blocks;
	struct op_cursor rest = op_cursor_over(blocks->at, blocks->len, false);
	bool good = true;
	while (op_cursor_left(&rest)) {
		good &= op_packed_unpack(&decoder->packed, op_payloads_next(&rest), &decoder->work,
					 reading->profile, &reading->profile->counts);
		if (reading->on_counts)
			reading->on_counts(reading->context, reading->profile);
	}
	blocks->len = 0;
	decoder->past_totals = true;
	return good;
}

static bool add_counts(struct op_decoder *decoder, struct op_cursor payload)
{
	op_payloads_add(&decoder->packed.blocks, payload);
	bool totals_may_come = !decoder->past_totals &&
			       decoder->reading->detail != OP_READ_SLICES &&
			       decoder->packed.blocks.len <= 2 * OP_PAYLOADS_MAX_SIZE;
	return decoder->reading->packed || totals_may_come || unpack_counts(decoder);
}

static bool add_totals(struct op_decoder *decoder, const struct op_block *block)
{
	enum op_detail detail = decoder->reading->detail;
	bool enough = block->type == OP_BLOCK_TASK_TOTALS
			      ? detail != OP_READ_SLICES
			      : detail == OP_READ_PROGRAMS && !decoder->needs_tasks;
	if (decoder->past_totals || !enough)
		return true;
	decoder->packed.blocks.len = 0;
	decoder->past_totals = true;
	return add_counts(decoder, block->payload);
}

bool op_decoder_add(struct op_decoder *decoder, const struct op_block *block)
{
	struct op_profile *profile = decoder->reading->profile;
	switch (block->type) {
	case OP_BLOCK_ROWS:
		return op_unpack(&decoder->work.block, block->payload) && read_rows(decoder);
	case OP_BLOCK_STACKS:
		return op_unpack(&decoder->work.block, block->payload) && read_stacks(decoder);
	case OP_BLOCK_COUNTS:
		return add_counts(decoder, block->payload);
	case OP_BLOCK_ARCS:
		return op_packed_unpack(&decoder->packed, block->payload, &decoder->work, profile,
					&profile->arcs);
	case OP_BLOCK_TASK_TOTALS:
	case OP_BLOCK_PROGRAM_TOTALS:
		return add_totals(decoder, block);
	default:
		return true;
	}
}

bool op_decoder_finish(struct op_decoder *decoder)
{
	const struct op_reading *reading = decoder->reading;
	bool good = true;
	if (reading->packed && decoder->packed.blocks.len) {
		op_packed_segments_add(reading->packed, &decoder->packed, decoder->name, reading);
	} else {
		good = unpack_counts(decoder);
		op_packed_add_tallies(&decoder->packed, reading->profile);
		op_packed_add_damage(&decoder->packed, reading->profile);
	}
	op_packed_free(&decoder->packed);
	op_stack_decoder_free(&decoder->stacks);
	decoder->past_totals = decoder->needs_tasks = decoder->frames_may_repeat = false;
	return good;
}

void op_decoder_free(struct op_decoder *decoder)
{
	op_packed_free(&decoder->packed);
	op_stack_decoder_free(&decoder->stacks);
	op_workspace_free(&decoder->work);
}
