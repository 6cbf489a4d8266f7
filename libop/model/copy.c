// Copying counts between profiles, each row once and only when a count needs it.
#include "libop/model/copy.h"

struct copier {
	struct op_profile *to;
	const struct op_profile *from;
	// By index in @from: the index in @to plus 1, or 0.
	uint32_t *events, *images, *tasks, *frames, *slices;
	bool with_tallies;
	struct op_u32s chain;
};

static uint32_t copy_origin(struct copier *c, uint32_t index)
{
	return index < c->from->origins.len
		       ? op_profile_add_origin(c->to, *op_profile_origin(c->from, index))
		       : OP_NONE;
}

static uint16_t copy_event(struct copier *c, uint32_t index)
{
	if (!c->events[index]) {
		struct op_event event = *op_profile_event(c->from, index);
		event.origin = copy_origin(c, event.origin);
		uint32_t copy = op_profile_add_event(c->to, event);
		if (c->with_tallies)
			op_tally_add(op_profile_tally(c->to, copy),
				     op_profile_tally(c->from, index));
		c->events[index] = copy + 1;
	}
	return (uint16_t)(c->events[index] - 1);
}

static uint32_t copy_image(struct copier *c, uint32_t index)
{
	if (index == OP_NONE)
		return OP_NONE;
	if (!c->images[index]) {
		uint32_t copy = op_profile_add_image(c->to, *op_profile_image(c->from, index));
		op_profile_set_content(c->to, copy, op_profile_content(c->from, index));
		c->images[index] = copy + 1;
	}
	return c->images[index] - 1;
}

static uint32_t copy_task(struct copier *c, uint32_t index)
{
	if (!c->tasks[index]) {
		struct op_task task = *op_profile_task(c->from, index);
		task.app = copy_image(c, task.app);
		task.origin = copy_origin(c, task.origin);
		c->tasks[index] = op_profile_add_task(c->to, task) + 1;
	}
	return c->tasks[index] - 1;
}

static uint32_t copy_slice(struct copier *c, uint32_t index)
{
	if (index == OP_NONE)
		return OP_NONE;
	if (!c->slices[index])
		c->slices[index] =
			op_profile_add_slice(c->to, *op_profile_slice(c->from, index)) + 1;
	return c->slices[index] - 1;
}

static uint32_t copy_stack(struct copier *c, uint32_t leaf)
{
	for (uint32_t at = leaf; at < OP_TRUNCATED && !c->frames[at];
	     at = op_profile_frame(c->from, at)->caller)
		op_vec_push(&c->chain, at);
	while (c->chain.len) {
		uint32_t at = c->chain.at[--c->chain.len];
		struct op_frame frame = *op_profile_frame(c->from, at);
		frame.image = copy_image(c, frame.image);
		if (op_frame_has_caller(&frame))
			frame.caller = c->frames[frame.caller] - 1;
		c->frames[at] = op_profile_add_frame(c->to, frame) + 1;
	}
	return c->frames[leaf] - 1;
}

static void copy_counts(struct copier *c, const struct op_counts *from, struct op_counts *to)
{
	for (size_t i = 0; from && i < from->len; i++) {
		struct op_count count = from->at[i];
		count.event = copy_event(c, count.event);
		count.task = copy_task(c, count.task);
		count.stack = copy_stack(c, count.stack);
		count.slice = copy_slice(c, count.slice);
		op_vec_push(to, count);
	}
}

static void copy_labels(struct copier *c)
{
	op_each(entry, &c->from->labels) {
		struct op_label label = entry->key;
		label.image = c->images[label.image] - 1;
		if (label.image != OP_NONE)
			op_profile_add_label(c->to, label);
	}
}

void op_profile_copy(struct op_profile *to, const struct op_profile *from,
		     struct op_profile_part part)
{
	op_autofree uint32_t *events = op_calloc(from->events.len, sizeof(uint32_t));
	op_autofree uint32_t *images = op_calloc(from->images.len, sizeof(uint32_t));
	op_autofree uint32_t *tasks = op_calloc(from->tasks.len, sizeof(uint32_t));
	op_autofree uint32_t *frames = op_calloc(from->frames.len, sizeof(uint32_t));
	op_autofree uint32_t *slices = op_calloc(from->slices.len, sizeof(uint32_t));
	struct copier c = {
		to, from, events, images, tasks, frames, slices, !part.without_tallies
	};

	size_t kept_events = part.events ? part.events->len : from->events.len;
	for (uint32_t i = 0; i < kept_events; i++)
		copy_event(&c, part.events ? part.events->at[i] : i);
	copy_counts(&c, part.counts, &to->counts);
	copy_counts(&c, part.arcs, &to->arcs);
	copy_labels(&c);
	op_vec_free(&c.chain);
}
