#include "libop/profile/decoder.h"

#include "libop/profile/merge.h"
#include "libop/profile/totals.h"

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
	uint32_t origin = op_ids_get(&decoder->ids[OP_ROW_ORIGIN], id);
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
	uint32_t index = op_profile_add_image(decoder->reading->profile, *image);
	op_profile_set_content(decoder->reading->profile, index, row->image.content);
	return index;
}

static uint32_t add_task(struct op_decoder *decoder, union row *row)
{
	struct op_task *task = &row->task;
	if (task->app != OP_NONE)
		task->app = op_ids_get(&decoder->ids[OP_ROW_IMAGE], task->app);
	if (task->app == OP_LOST)
		return OP_LOST;
	task->origin = find_origin(decoder, task->origin);
	return op_profile_add_task(decoder->reading->profile, *task);
}

static uint32_t add_label(struct op_decoder *decoder, union row *row)
{
	row->label.image = op_ids_get(&decoder->ids[OP_ROW_IMAGE], row->label.image);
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
		struct op_cursor *in = &decoder->block.column[kind];
		for (uint64_t id = in->size ? op_cursor_varint(in) : 0; op_cursor_left(in); id++) {
			union row row;
			if (op_row_get(in, kind, &row) && id >= decoder->ids[kind].next)
				op_ids_define(&decoder->ids[kind], id, add[kind](decoder, &row));
		}
	}
	return !op_unpacker_overrun(&decoder->block);
}

static void read_ledgers(struct op_decoder *decoder)
{
	struct op_cursor *in = &decoder->block.column[OP_LEDGER_COLUMN];
	struct op_ledger ledger;
	while (op_cursor_left(in) && op_row_get(in, OP_ROW_LEDGER, &ledger))
		if (ledger.event < OP_MAX_EVENTS)
			op_map_slot(&decoder->accounts, ledger.event)->ledger = ledger;
}

// Give @group the profile's event, task and slice. False if one of them is lost.
static bool place_group(struct op_decoder *decoder, enum op_block_type type, struct op_count *group)
{
	struct op_profile *profile = decoder->reading->profile;
	uint32_t event = op_ids_get(&decoder->ids[OP_ROW_EVENT], group->event);
	uint32_t task = op_ids_get(&decoder->ids[OP_ROW_TASK], group->task);
	if (event == OP_LOST || task == OP_LOST)
		return false;
	if (type == OP_BLOCK_PROGRAM_TOTALS)
		task = op_profile_add_task(profile,
					   op_task_anonymous(*op_profile_task(profile, task)));
	group->event = (uint16_t)event;
	group->task = task;
	if (group->slice != OP_NONE)
		group->slice = op_profile_add_slice(profile, decoder->slices.at[group->slice]);
	return true;
}

// Turn the segment's ids into the profile's indexes in @counts, from @from on.
static void place_counts(struct op_decoder *decoder, enum op_block_type type,
			 struct op_counts *counts, size_t from)
{
	struct op_count *in = counts->at + from, *out = in, *end = counts->at + counts->len;
	while (in < end) {
		const struct op_count stored = *in;
		struct op_count group = stored;
		bool known = place_group(decoder, type, &group);
		uint64_t placed = 0;
		for (; in < end && in->task == stored.task && in->slice == stored.slice &&
		       in->event == stored.event;
		     in++) {
			uint32_t stack = op_ids_get(&decoder->stacks.frames, in->stack);
			if (!known || stack == OP_LOST)
				continue;
			placed += in->samples;
			*out++ = (struct op_count){ in->samples, in->weight,  stack,  group.task,
						    group.slice, group.event, in->cpu };
		}
		if (type != OP_BLOCK_ARCS)
			op_map_slot(&decoder->accounts, stored.event)->placed += placed;
	}
	counts->len = (size_t)(out - counts->at);
}

static bool read_counts(struct op_decoder *decoder, enum op_block_type type,
			struct op_cursor payload)
{
	const struct op_reading *reading = decoder->reading;
	struct op_profile *profile = reading->profile;
	struct op_counts *counts = type == OP_BLOCK_ARCS ? &profile->arcs : &profile->counts;
	size_t from = counts->len;
	if (!op_unpack(&decoder->block, payload))
		return false;
	read_ledgers(decoder);
	if (!op_counts_decode(&decoder->block, counts, &decoder->slices))
		return false;
	op_each(slice, &decoder->slices)
		op_profile_add_slice(profile, *slice);
	if (counts->len > from)
		place_counts(decoder, type, counts, from);
	if (reading->on_counts && type != OP_BLOCK_ARCS)
		reading->on_counts(reading->context, profile, from);
	return true;
}

static bool read_history(struct op_decoder *decoder)
{
	struct op_cursor rest = op_cursor_over(decoder->history.at, decoder->history.len, false);
	bool good = true;
	while (op_cursor_left(&rest))
		good &= read_counts(decoder, OP_BLOCK_COUNTS, op_history_next(&rest));
	decoder->history.len = 0;
	decoder->eager = true;
	return good;
}

static bool add_counts(struct op_decoder *decoder, struct op_cursor payload)
{
	if (decoder->eager || decoder->reading->detail == OP_READ_SLICES)
		return read_counts(decoder, OP_BLOCK_COUNTS, payload);
	op_history_add(&decoder->history, payload);
	return decoder->history.len <= 2 * OP_HISTORY_MAX_SIZE || read_history(decoder);
}

static bool add_totals(struct op_decoder *decoder, const struct op_block *block)
{
	enum op_detail detail = decoder->reading->detail;
	bool enough = block->type == OP_BLOCK_TASK_TOTALS
			      ? detail != OP_READ_SLICES
			      : detail == OP_READ_PROGRAMS && !decoder->needs_tasks;
	if (decoder->eager || !enough)
		return true;
	if (!read_counts(decoder, block->type, block->payload))
		return false;
	decoder->history.len = 0;
	decoder->eager = true;
	return true;
}

bool op_decoder_add(struct op_decoder *decoder, const struct op_block *block)
{
	switch (block->type) {
	case OP_BLOCK_ROWS:
		return op_unpack(&decoder->block, block->payload) && read_rows(decoder);
	case OP_BLOCK_STACKS:
		return op_unpack(&decoder->block, block->payload) &&
		       op_stacks_decode(&decoder->stacks, &decoder->block,
					&decoder->ids[OP_ROW_IMAGE], decoder->reading->profile);
	case OP_BLOCK_COUNTS:
		return add_counts(decoder, block->payload);
	case OP_BLOCK_ARCS:
		return read_counts(decoder, OP_BLOCK_ARCS, block->payload);
	case OP_BLOCK_TASK_TOTALS:
	case OP_BLOCK_PROGRAM_TOTALS:
		return add_totals(decoder, block);
	default:
		return true;
	}
}

static void forget_segment(struct op_decoder *decoder)
{
	for (size_t i = 0; i < OP_ROW_TABLES; i++)
		op_ids_free(&decoder->ids[i]);
	op_stack_decoder_free(&decoder->stacks);
	op_map_free(&decoder->accounts);
	decoder->eager = decoder->needs_tasks = false;
}

bool op_decoder_finish(struct op_decoder *decoder)
{
	bool good = read_history(decoder);
	op_each(entry, &decoder->accounts) {
		struct op_account *account = &entry->value;
		uint32_t event = op_ids_get(&decoder->ids[OP_ROW_EVENT], entry->key);
		if (account->ledger.samples > account->placed)
			account->ledger.tally.damaged += account->ledger.samples - account->placed;
		if (event != OP_LOST)
			op_tally_add(op_profile_tally(decoder->reading->profile, event),
				     &account->ledger.tally);
	}
	forget_segment(decoder);
	return good;
}

void op_decoder_free(struct op_decoder *decoder)
{
	forget_segment(decoder);
	op_unpacker_free(&decoder->block);
	op_vec_free(&decoder->slices);
	op_vec_free(&decoder->history);
}
