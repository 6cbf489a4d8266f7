// Adding rows to a profile's tables.
#include "libop/model/profile.h"

#define UNPADDED(type, pointers, other_bytes)                                       \
	_Static_assert(sizeof(type) == (pointers) * sizeof(char *) + (other_bytes), \
		       #type " is padded")

UNPADDED(struct op_origin, 6, 8);
UNPADDED(struct op_image, 6, 40);
UNPADDED(struct op_task, 4, 24);
UNPADDED(struct op_label, 2, 40);

static void intern(struct op_profile *profile, const char **text)
{
	*text = op_pool_intern(&profile->pool, *text);
}

uint32_t op_profile_add_origin(struct op_profile *profile, struct op_origin origin)
{
	intern(profile, &origin.host);
	intern(profile, &origin.cpu_type);
	intern(profile, &origin.cpu_name);
	intern(profile, &origin.kernel_release);
	intern(profile, &origin.sampler);
	intern(profile, &origin.metrics);
	return op_map_intern(&profile->origins, origin);
}

uint32_t op_profile_add_event(struct op_profile *profile, struct op_event event)
{
	intern(profile, &event.name);
	intern(profile, &event.asked_name);
	intern(profile, &event.description);
	intern(profile, &event.mask_description);
	size_t known = profile->events.len;
	uint32_t index = op_map_intern(&profile->events, { event.count, (uintptr_t)event.name,
							   event.unit_mask, event.flags });
	if (index == known)
		*op_profile_event(profile, index) = event;
	return index;
}

void op_profile_add_event_flags(struct op_profile *profile, uint32_t index, uint32_t flags)
{
	struct op_event_key key = profile->events.at[index].key;
	key.flags = op_profile_event(profile, index)->flags |= flags;
	op_map_rekey(&profile->events, index, key);
}

static struct op_image intern_image(struct op_profile *profile, struct op_image image)
{
	intern(profile, &image.name);
	intern(profile, &image.alias);
	intern(profile, &image.build_id);
	intern(profile, &image.digest);
	intern(profile, &image.anchor);
	intern(profile, &image.host);
	return image;
}

uint32_t op_profile_add_image(struct op_profile *profile, struct op_image image)
{
	return op_map_intern(&profile->images, intern_image(profile, image));
}

void op_profile_replace_image(struct op_profile *profile, uint32_t index, struct op_image image)
{
	op_map_rekey(&profile->images, index, intern_image(profile, image));
}

uint32_t op_profile_add_task(struct op_profile *profile, struct op_task task)
{
	intern(profile, &task.comm);
	intern(profile, &task.cgroup);
	intern(profile, &task.container);
	intern(profile, &task.process);
	return op_map_intern(&profile->tasks, task);
}

void op_profile_index_frames(struct op_profile *profile)
{
	op_map_build_index(&profile->frames);
}

void op_profile_end_slice(struct op_profile *profile, uint32_t index, uint64_t end)
{
	op_map_rekey(&profile->slices, index, { op_profile_slice(profile, index)->start, end });
}

uint32_t op_profile_add_slice(struct op_profile *profile, struct op_slice slice)
{
	return op_map_intern(&profile->slices, slice);
}

void op_profile_add_label(struct op_profile *profile, struct op_label label)
{
	intern(profile, &label.name);
	intern(profile, &label.file);
	*op_map_slot(&profile->labels, label) = true;
}

void op_profile_set_content(struct op_profile *profile, uint32_t image, struct op_bytes content)
{
	struct op_bytes *kept = &op_profile_content(profile, image);
	if (!kept->size && content.size)
		*kept = (struct op_bytes){ op_pool_copy(&profile->pool, content.data, content.size),
					   content.size };
}

bool *op_profile_find_truncated(const struct op_profile *profile)
{
	// A caller comes before its callees, so one pass carries the mark to every leaf.
	bool *cut = op_calloc(profile->frames.len, sizeof(bool));
	for (size_t i = 0; i < profile->frames.len; i++) {
		const struct op_frame *frame = op_profile_frame(profile, i);
		cut[i] = op_frame_has_caller(frame) ? cut[frame->caller]
						    : frame->caller == OP_TRUNCATED;
	}
	return cut;
}

void op_tally_add(struct op_tally *sum, const struct op_tally *more)
{
	sum->lost += more->lost;
	sum->damaged += more->damaged;
	sum->expired += more->expired;
	sum->throttles += more->throttles;
	sum->throttled_ns += more->throttled_ns;
	sum->unsampled_ns += more->unsampled_ns;
	sum->enabled_ns += more->enabled_ns;
	sum->running_ns += more->running_ns;
	sum->unplaced += more->unplaced;
}

const char *op_mode_name(enum op_mode mode)
{
	static const char *const names[OP_MODE_COUNT] = {
		[OP_MODE_USER] = "user",
		[OP_MODE_KERNEL] = "kernel",
		[OP_MODE_GUEST_USER] = "guest-user",
		[OP_MODE_GUEST_KERNEL] = "guest-kernel",
		[OP_MODE_HYPERVISOR] = "hypervisor",
	};
	return names[mode];
}

const char *op_state_name(enum op_state state)
{
	static const char *const names[OP_STATE_COUNT] = {
		[OP_STATE_RUNNING] = "running",	  [OP_STATE_RUNNABLE] = "runnable",
		[OP_STATE_SLEEPING] = "sleeping", [OP_STATE_DISK] = "disk",
		[OP_STATE_STOPPED] = "stopped",
	};
	return names[state];
}

void op_profile_free(struct op_profile *profile)
{
	op_pool_free(&profile->pool);
	op_map_free(&profile->origins);
	op_map_free(&profile->events);
	op_map_free(&profile->images);
	op_map_free(&profile->tasks);
	op_map_free(&profile->frames);
	op_map_free(&profile->slices);
	op_map_free(&profile->labels);
	op_vec_free(&profile->counts);
	op_vec_free(&profile->arcs);
}
