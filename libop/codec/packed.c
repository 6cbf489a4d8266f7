// Unpacking a block of counts into the profile's indexes, and noting how many could be placed.
#include "libop/codec/packed.h"

void op_workspace_free(struct op_workspace *work)
{
	op_unpacker_free(&work->block);
	op_vec_free(&work->slices);
}

static void read_tallies(struct op_packed *packed, struct op_cursor *in)
{
	struct op_stored_tally stored;
	while (op_cursor_left(in) && op_row_get(in, OP_ROW_TALLY, &stored))
		if (stored.event < OP_MAX_EVENTS)
			op_map_slot(&packed->events, stored.event)->stored = stored;
}

static bool decode(struct op_packed *packed, struct op_workspace *work, struct op_profile *profile,
		   struct op_counts *counts)
{
	read_tallies(packed, &work->block.column[OP_TALLY_COLUMN]);
	if (!op_counts_decode(&work->block, counts, &work->slices))
		return false;
	op_each(slice, &work->slices)
		op_profile_add_slice(profile, *slice);
	return true;
}

bool op_packed_peek(struct op_packed *packed, struct op_cursor payload, struct op_workspace *work,
		    struct op_profile *profile)
{
	return op_unpack_first(&work->block, payload, OP_SLICE_COLUMN + 1) &&
	       decode(packed, work, profile, &(struct op_counts){ 0 });
}

// Give @group the profile's event, task and slice. False if one of them is lost.
static bool place_group(const struct op_packed *packed, const struct op_slices *slices,
			struct op_profile *profile, struct op_count *group)
{
	uint32_t event = op_ids_get(&packed->ids[OP_ROW_EVENT], group->event);
	group->event = (uint16_t)event;
	group->task = op_ids_get(&packed->ids[OP_ROW_TASK], group->task);
	if (group->slice != OP_NONE)
		group->slice = op_profile_add_slice(profile, slices->at[group->slice]);
	return event != OP_LOST && group->task != OP_LOST;
}

// Turn the segment's ids into the profile's indexes in @counts, from @from on.
static void place_counts(struct op_packed *packed, const struct op_slices *slices,
			 struct op_profile *profile, struct op_counts *counts, size_t from)
{
	struct op_count *in = counts->at + from, *out = in, *end = counts->at + counts->len;
	const struct op_ids frames = packed->frames;
	while (in < end) {
		const struct op_count stored = *in;
		struct op_count group = stored;
		bool known = place_group(packed, slices, profile, &group);
		uint64_t period =
			known ? op_event_period(op_profile_event(profile, group.event)) : 0;
		uint64_t placed = 0;
		for (; in < end && op_count_same_run(in, &stored); in++) {
			uint32_t stack = op_ids_get(&frames, in->stack);
			if (!known || stack == OP_LOST)
				continue;
			placed += in->samples;
			group.samples = in->samples;
			group.weight = in->weight ?: in->samples * period;
			group.stack = stack;
			*out++ = group;
		}
		if (counts != &profile->arcs)
			op_map_slot(&packed->events, stored.event)->placed += placed;
	}
	counts->len = (size_t)(out - counts->at);
}

bool op_packed_unpack(struct op_packed *packed, struct op_cursor payload, struct op_workspace *work,
		      struct op_profile *profile, struct op_counts *counts)
{
	size_t from = counts->len;
	if (!op_unpack(&work->block, payload) || !decode(packed, work, profile, counts))
		return false;
	if (counts->len > from)
		place_counts(packed, &work->slices, profile, counts, from);
	return true;
}

static struct op_tally *tally_of(const struct op_packed *packed, struct op_profile *profile,
				 uint32_t id)
{
	uint32_t event = op_ids_get(&packed->ids[OP_ROW_EVENT], id);
	return event == OP_LOST ? NULL : op_profile_tally(profile, event);
}

void op_packed_add_tallies(const struct op_packed *packed, struct op_profile *profile)
{
	op_each(event, &packed->events) {
		struct op_tally *tally = tally_of(packed, profile, event->key);
		if (tally)
			op_tally_add(tally, &event->value.stored.tally);
	}
}

void op_packed_add_damage(const struct op_packed *packed, struct op_profile *profile)
{
	op_each(event, &packed->events) {
		struct op_tally *tally = tally_of(packed, profile, event->key);
		uint64_t stated = event->value.stored.samples, placed = event->value.placed;
		if (tally && stated > placed)
			tally->damaged += stated - placed;
	}
}

void op_packed_free(struct op_packed *packed)
{
	op_vec_free(&packed->blocks);
	for (size_t i = 0; i < OP_ROW_TABLES; i++)
		op_ids_free(&packed->ids[i]);
	op_ids_free(&packed->frames);
	op_map_free(&packed->events);
	packed->damaged = false;
}
