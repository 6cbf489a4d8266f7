// Encoding and decoding a block of frames.
#include "libop/codec/stacks.h"

#include "libop/codec/number.h"

enum column {
	FIRST_IDS,
	CALLERS,
	PLACES,
	IMAGES,
	OFFSETS,
	BITS,
};

enum caller_code {
	NO_CALLER,
	TRUNCATED,
	INNER, // Plus twice the distance back to a frame of this block.
	OUTER, // Plus twice the step from the last caller that was in an earlier block.
};

#define FRAMES_PER_BLOCK ((uint32_t)1 << 16)
// Marks in op_stack_encoder.stored: in this batch, and not yet numbered. The rest is the position
// of its first callee in the sorted batch, or all ones.
#define PENDING ((uint32_t)1 << 31)
#define NO_CALLEES UINT32_MAX

// What the next frame is coded against. It starts afresh in each block, so blocks stand alone.
struct context {
	uint64_t first, outer_caller;
	struct OP_MAP(uint64_t, uint64_t) last_offset; // By image.
};

struct batch {
	struct op_stack_encoder *encoder;
	const struct op_profile *profile;
	struct op_sort_items *sorted;
	struct op_packer *packer;
	struct op_bit_writer bits;
	struct context context;
};

static const struct op_frame *frame_at(const struct batch *batch, size_t position)
{
	return op_profile_frame(batch->profile, batch->sorted->at[position].index);
}

static void collect(struct batch *batch, const struct op_counts *counts)
{
	struct op_u32s *stored = &batch->encoder->stored;
	(void)op_vec_extend(stored, batch->profile->frames.len - stored->len);
	batch->sorted->len = 0;
	op_each(count, counts) {
		for (uint32_t at = count->stack; at < OP_TRUNCATED && !stored->at[at];) {
			const struct op_frame *frame = op_profile_frame(batch->profile, at);
			stored->at[at] = NO_CALLEES;
			op_vec_push(batch->sorted, { frame->offset, at });
			at = frame->caller;
		}
	}
}

// Callers that are in this batch sort last.
static uint64_t caller_key(const struct batch *batch, const struct op_frame *frame)
{
	if (!op_frame_has_caller(frame))
		return frame->caller == OP_TRUNCATED;
	uint32_t stored = batch->encoder->stored.at[frame->caller];
	return stored & PENDING ? PENDING | frame->caller : stored + 1;
}

// Sort by caller, image and offset, and link callers to callees. Returns how many have no caller in
// the batch.
static size_t arrange(struct batch *batch, struct op_sorter *sorter)
{
	op_sorter_sort(sorter);
	op_each(item, batch->sorted) {
		const struct op_frame *frame = op_profile_frame(batch->profile, item->index);
		item->key = caller_key(batch, frame) << 32 | frame->image;
	}
	op_sorter_sort(sorter);
	size_t tops = batch->sorted->len;
	for (; tops && batch->sorted->at[tops - 1].key >> 32 & PENDING; tops--)
		batch->encoder->stored.at[frame_at(batch, tops - 1)->caller] = PENDING | (tops - 1);
	return tops;
}

static uint64_t code_caller(struct batch *batch, const struct op_frame *frame)
{
	if (!op_frame_has_caller(frame))
		return frame->caller == OP_TRUNCATED ? TRUNCATED : NO_CALLER;
	uint64_t caller = batch->encoder->stored.at[frame->caller] - 1;
	if (caller >= batch->context.first)
		return INNER + 2 * (batch->encoder->count - 1 - caller);
	uint64_t step = caller - batch->context.outer_caller;
	batch->context.outer_caller = caller;
	return OUTER + 2 * op_zigzag(step);
}

static void put_place(struct batch *batch, const struct op_frame *frame)
{
	struct op_buffer *column = batch->packer->column;
	// Outermost frames are distinct and sorted, so each is coded as a step up from the last.
	bool outermost = frame->caller == OP_NONE;
	if (!outermost) {
		size_t known = batch->encoder->places.len;
		uint32_t id =
			op_map_intern(&batch->encoder->places, { frame->offset, frame->image });
		op_buffer_varint(&column[PLACES], id < known ? id + 1 : 0);
		if (id < known)
			return;
	}
	uint64_t *last = op_map_slot(&batch->context.last_offset, frame->image);
	uint64_t step = frame->offset - *last;
	*last = frame->offset;
	op_buffer_varint(&column[IMAGES], frame->image);
	op_vec_push(&column[OFFSETS],
		    op_number_put(&batch->bits, outermost ? step : op_zigzag(step)));
}

static void end_block(struct batch *batch)
{
	op_bits_finish(&batch->bits);
	if (batch->packer->column[CALLERS].len)
		op_packer_emit(batch->packer, OP_BLOCK_STACKS);
	op_map_free(&batch->context.last_offset);
}

// Returns the position of the frame's first callee, or one past any.
static uint32_t put_frame(struct batch *batch, size_t position)
{
	struct op_stack_encoder *encoder = batch->encoder;
	struct op_buffer *column = batch->packer->column;
	if (column[CALLERS].len == FRAMES_PER_BLOCK)
		end_block(batch);
	if (!column[CALLERS].len) {
		batch->context = (struct context){ .first = encoder->count };
		op_buffer_varint(&column[FIRST_IDS], encoder->count);
		op_buffer_varint(&column[FIRST_IDS], encoder->places.len);
	}
	const struct op_frame *frame = frame_at(batch, position);
	op_vec_push(&column[CALLERS], op_number_put(&batch->bits, code_caller(batch, frame)));
	put_place(batch, frame);

	uint32_t *stored = &encoder->stored.at[batch->sorted->at[position].index];
	uint32_t callees = *stored & ~PENDING;
	*stored = ++encoder->count;
	return callees;
}

static void put_tree(struct batch *batch, size_t top, struct op_u32s *todo)
{
	const struct op_sort_items *sorted = batch->sorted;
	op_vec_push(todo, put_frame(batch, top));
	while (todo->len) {
		uint32_t at = todo->at[--todo->len];
		if (at >= sorted->len)
			continue;
		if (at + 1 < sorted->len &&
		    sorted->at[at + 1].key >> 32 == sorted->at[at].key >> 32)
			op_vec_push(todo, at + 1);
		op_vec_push(todo, put_frame(batch, at));
	}
}

void op_stacks_encode(struct op_stack_encoder *encoder, const struct op_profile *profile,
		      struct op_counts *counts, struct op_sorter *sorter, struct op_packer *packer)
{
	struct batch batch = {
		encoder, profile, &sorter->items, packer, { &packer->column[BITS] }
	};
	collect(&batch, counts);
	op_autovec struct op_u32s todo = { 0 };
	for (size_t i = 0, tops = arrange(&batch, sorter); i < tops; i++)
		put_tree(&batch, i, &todo);
	end_block(&batch);
	op_each(count, counts)
		count->stack = encoder->stored.at[count->stack] - 1;
}

void op_stack_encoder_free(struct op_stack_encoder *encoder)
{
	op_vec_free(&encoder->stored);
	op_map_free(&encoder->places);
	encoder->count = 0;
}

struct reading {
	struct op_stack_decoder *decoder;
	struct op_cursor *column;
	const struct op_ids *images;
	struct op_bit_reader bits;
	struct context context;
	uint64_t next_place;
	uint64_t last_image, *last_offset; // Places come in runs of one image.
};

// The caller's id in the segment, or OP_NONE, OP_TRUNCATED or OP_LOST.
static uint32_t get_caller(struct reading *r, uint64_t id)
{
	uint64_t code = op_number_get(&r->bits, op_cursor_u8(&r->column[CALLERS]));
	if (code < INNER)
		return code == TRUNCATED ? OP_TRUNCATED : OP_NONE;
	uint64_t number = (code - INNER) / 2;
	if (code % 2 == INNER % 2)
		return (uint32_t)OP_MIN(id - 1 - number, OP_LOST);
	r->context.outer_caller += op_unzigzag(number);
	return (uint32_t)OP_MIN(r->context.outer_caller, OP_LOST);
}

static uint32_t get_place(struct reading *r, bool outermost)
{
	struct op_stack_decoder *decoder = r->decoder;
	uint64_t known = outermost ? 0 : op_cursor_varint(&r->column[PLACES]);
	if (known)
		return op_ids_get(&decoder->place_ids, known - 1);
	uint64_t image = op_cursor_varint(&r->column[IMAGES]);
	uint64_t step = op_number_get(&r->bits, op_cursor_u8(&r->column[OFFSETS]));
	if (!r->last_offset || image != r->last_image)
		r->last_offset = op_map_slot(&r->context.last_offset, image);
	r->last_image = image;
	*r->last_offset += outermost ? step : op_unzigzag(step);
	uint32_t index = (uint32_t)decoder->places.len;
	op_vec_push(&decoder->places, { *r->last_offset, op_ids_get(r->images, image) });
	if (!outermost)
		op_ids_define(&decoder->place_ids, r->next_place++, index);
	return index;
}

bool op_stacks_decode(struct op_stack_decoder *decoder, struct op_unpacker *block,
		      const struct op_ids *images, struct op_stored_frames *frames, uint64_t *first)
{
	struct reading r = { decoder, block->column, images, { &block->column[BITS] } };
	*first = op_cursor_varint(&r.column[FIRST_IDS]);
	r.next_place = op_cursor_varint(&r.column[FIRST_IDS]);
	if (r.column[CALLERS].size > OP_BLOCK_MAX_ENTRIES)
		return false;
	op_vec_reserve(frames, r.column[CALLERS].size); // A byte each, and they have been read.
	for (; op_cursor_left(&r.column[CALLERS]); frames->len++) {
		uint32_t caller = get_caller(&r, *first + frames->len);
		frames->at[frames->len] =
			(struct op_stored_frame){ caller, get_place(&r, caller == OP_NONE) };
	}
	op_map_free(&r.context.last_offset);
	return !op_unpacker_overrun(block);
}

void op_stack_decoder_free(struct op_stack_decoder *decoder)
{
	op_ids_free(&decoder->place_ids);
	op_vec_free(&decoder->places);
}
