// The recorder's state, and its rows in the profile.
#include "libop/record/state.h"

#include <inttypes.h>

#include "libop/model/copy.h"
#include "libop/record/container.h"
#include "libop/record/stack.h"

#define MAX_CGROUPS 10000 // Names beyond these are forgotten, and looked up again.

static void add_event_row(struct op_recorder *recorder, struct op_recorded_event *recorded)
{
	recorded->event.origin = recorder->origin;
	recorded->row = op_profile_add_event(recorder->profile, recorded->event);
}

static void start_epoch(struct op_recorder *recorder)
{
	recorder->epoch++;
	recorder->origin = op_profile_add_origin(recorder->profile, recorder->config.origin);
	op_each(recorded, &recorder->events)
		add_event_row(recorder, recorded);
	recorder->slice_start = recorder->slice_end = 0;
}

struct op_recorder *op_recorder_new(const struct op_recorder_config *config, struct op_host *host,
				    struct op_profile *profile)
{
	struct op_recorder *recorder = op_new(struct op_recorder);
	recorder->config = *config;
	recorder->host = host;
	recorder->profile = profile;
	recorder->readers.capturer = config->capturer;
	recorder->readers.warnings = config->warnings;
	recorder->readers.attach_early = config->capturer && !config->images;
	start_epoch(recorder);
	return recorder;
}

void op_recorder_set_time_base(struct op_recorder *recorder, struct op_time_base base)
{
	recorder->time_base = base;
}

void op_recorder_set_depth(struct op_recorder *recorder, uint32_t depth)
{
	recorder->config.depth = depth;
}

uint32_t op_recorder_add_event(struct op_recorder *recorder, struct op_event event)
{
	event.name = op_pool_intern(&recorder->pool, event.name);
	event.asked_name = op_pool_intern(&recorder->pool, event.asked_name);
	event.description = op_pool_intern(&recorder->pool, event.description);
	event.mask_description = op_pool_intern(&recorder->pool, event.mask_description);
	op_vec_push(&recorder->events, { event });
	add_event_row(recorder, op_vec_last(&recorder->events));
	return recorder->events.len - 1;
}

const struct op_event *op_recorder_event(const struct op_recorder *recorder, uint32_t event)
{
	return &recorder->events.at[event].event;
}

void op_recorder_set_weighted(struct op_recorder *recorder, uint32_t event)
{
	struct op_recorded_event *recorded = &recorder->events.at[event];
	if (op_event_is_weighted(&recorded->event))
		return;
	recorded->event.flags |= OP_EVENT_WEIGHTED;
	op_profile_add_event_flags(recorder->profile, recorded->row, OP_EVENT_WEIGHTED);
}

uint64_t op_recorder_covered(const struct op_recorder *recorder, uint32_t event)
{
	return recorder->events.at[event].covered;
}

void op_recorder_add_tally(struct op_recorder *recorder, uint32_t event, struct op_tally more)
{
	recorder->stats.lost += more.lost;
	if (event >= recorder->events.len)
		return;
	struct op_recorded_event *recorded = &recorder->events.at[event];
	recorded->covered += more.lost * op_event_period(&recorded->event) + more.throttled_ns;
	op_tally_add(op_profile_tally(recorder->profile, recorded->row), &more);
}

uint32_t op_recorder_add_image(struct op_recorder *recorder, struct op_object *object)
{
	op_recorder_prepare(recorder, object);
	if (recorder->waiting && !op_object_is_settled(object))
		return OP_NONE;
	if (recorder->host->keep)
		recorder->host->keep(recorder->host, object);
	struct op_profile *profile = recorder->profile;
	object->row = op_profile_add_image(profile, object->image);
	// Rows never change once they are stored, so a late answer gets a new one.
	object->row_epoch = op_object_is_settled(object) ? recorder->epoch : 0;
	op_profile_set_content(profile, object->row,
			       (struct op_bytes){ object->content.at, object->content.len });
	if (object->function_size)
		op_profile_add_label(profile, (struct op_label){ .image = object->row,
								 .size = object->function_size,
								 .name = object->image.digest });
	return object->row;
}

void op_recorder_correct_image(struct op_recorder *recorder, const struct op_object *object)
{
	if (object->row_epoch == recorder->epoch)
		op_profile_replace_image(recorder->profile, object->row, object->image);
}

struct op_object *op_recorder_placeholder(struct op_recorder *recorder, enum op_image_kind kind,
					  enum op_mode mode, uint32_t pid)
{
	struct op_object **slot =
		op_map_slot(&recorder->placeholders, (uint64_t)pid << 16 | kind << 8 | mode);
	if (*slot)
		return *slot;
	struct op_image image = { .kind = kind, .mode = mode, .pid = pid, .name = "[unknown]" };
	if (kind == OP_IMAGE_GUEST) {
		image.name = mode == OP_MODE_GUEST_USER ? "[guest-user]" : "[guest-kernel]";
		image.host = recorder->config.origin.host;
	} else if (kind == OP_IMAGE_XEN) {
		image.name = "[xen]";
		image.alias = recorder->config.xen_alias;
	}
	*slot = op_object_new(image);
	(*slot)->state = OP_OBJECT_READY;
	return *slot;
}

void op_recorder_name_cgroup(struct op_recorder *recorder, uint64_t id, const char *path)
{
	char **name = op_map_slot(&recorder->cgroups, id);
	if (!*name && path)
		*name = op_strdup(path);
}

static const char *cgroup_of(struct op_recorder *recorder, struct op_thread *thread)
{
	struct op_host *host = recorder->host;
	if (host->find_cgroup && !op_map_find(&recorder->cgroups, thread->cgroup)) {
		op_autofree char *path = host->find_cgroup(host, thread->tid, &thread->cgroup);
		if (thread->cgroup)
			op_recorder_name_cgroup(recorder, thread->cgroup, path);
	}
	char **path = op_map_find(&recorder->cgroups, thread->cgroup);
	return path ? *path : NULL;
}

static void find_namespace(struct op_recorder *recorder, const struct op_thread *thread)
{
	struct op_process *process = thread->process;
	struct op_host *host = recorder->host;
	if (process->inspected || !host->mount_namespace)
		return;
	uint64_t inode = host->mount_namespace(host, thread->tid, process->mount_namespace);
	process->mount_namespace = inode ? inode : process->mount_namespace;
	process->inspected = true;
}

static char *container_of(const struct op_recorder *recorder, const struct op_process *process,
			  const char *cgroup)
{
	char *id = cgroup ? op_container_of_cgroup(cgroup) : NULL;
	uint64_t ours = recorder->config.mount_namespace, theirs = process->mount_namespace;
	return id || !ours || !theirs || ours == theirs ? id : op_format("mnt:%" PRIu64, theirs);
}

void op_recorder_inspect(struct op_recorder *recorder, struct op_thread *thread)
{
	cgroup_of(recorder, thread);
	find_namespace(recorder, thread);
}

uint32_t op_recorder_task(struct op_recorder *recorder, struct op_thread *thread)
{
	struct op_process *process = thread->process;
	if (thread->row_epoch == recorder->epoch && thread->row_version == process->version)
		return thread->row;
	uint32_t app = process->app ? op_recorder_image(recorder, process->app) : OP_NONE;
	if (recorder->waiting)
		return OP_NONE;
	const char *cgroup = cgroup_of(recorder, thread);
	find_namespace(recorder, thread);
	op_autofree char *container = container_of(recorder, process, cgroup);
	struct op_task task = {
		.started = process->started,
		.comm = *thread->comm ? thread->comm : NULL,
		.process = *process->comm ? process->comm : NULL,
		.cgroup = cgroup,
		.container = container,
		.tgid = process->pid,
		.tid = thread->tid,
		.app = app,
		.origin = recorder->origin,
	};
	thread->row = op_profile_add_task(
		recorder->profile, recorder->config.by_program ? op_task_anonymous(task) : task);
	bool settled = !process->app || op_object_is_settled(process->app);
	thread->row_epoch = settled ? recorder->epoch : 0;
	thread->row_version = process->version;
	return thread->row;
}

void op_recorder_retry(struct op_recorder *recorder)
{
	op_held_retry(recorder);
}

bool op_recorder_catch_up(struct op_recorder *recorder, uint64_t time)
{
	op_each(entry, &recorder->tasks.processes)
		op_recorder_finish_exec(recorder, entry->value);
	return op_held_retry(recorder) > time && op_jitted_catch_up(recorder, time);
}

void op_recorder_stop_waiting(struct op_recorder *recorder)
{
	op_held_count_all(recorder);
}

static bool is_periodic_wall(const struct op_event *event)
{
	return (event->flags & OP_EVENT_WALL) && !(event->flags & OP_EVENT_WEIGHTED);
}

// Waits differ in length by many orders, so their number would mislead wherever samples are shown.
// A count of wall time has a sample for each period in its weight.
static void number_wall_samples(struct op_recorder *recorder, size_t first)
{
	bool any = false;
	op_each(recorded, &recorder->events)
		any |= is_periodic_wall(&recorded->event);
	if (!any)
		return;
	struct op_counts *counts = &recorder->profile->counts;
	op_counts_merge(counts, first);
	for (size_t i = first; i < counts->len; i++) {
		struct op_count *count = &counts->at[i];
		const struct op_event *event = op_profile_event(recorder->profile, count->event);
		uint64_t period = op_event_period(event);
		if (is_periodic_wall(event))
			count->samples = OP_MAX((count->weight + period / 2) / period, 1);
	}
}

void op_recorder_flush(struct op_recorder *recorder, uint64_t time)
{
	op_each(entry, &recorder->tasks.processes)
		op_recorder_finish_exec(recorder, entry->value);
	op_jitted_catch_up(recorder, time);
	size_t first = recorder->profile->counts.len;
	op_estimates_count(recorder);
	op_counter_flush(&recorder->counter, recorder->profile);
	number_wall_samples(recorder, first);
	op_tasks_sweep(&recorder->tasks, time);
}

void op_recorder_end(struct op_recorder *recorder, uint64_t time)
{
	uint64_t end = time + recorder->time_base.wall_offset;
	for (uint32_t i = 0; i < recorder->profile->slices.len; i++) {
		const struct op_slice *slice = op_profile_slice(recorder->profile, i);
		if (slice->start < end && end < slice->end)
			op_profile_end_slice(recorder->profile, i, end);
	}
}

struct op_recorder_stats op_recorder_stats(const struct op_recorder *recorder)
{
	struct op_recorder_stats stats = recorder->stats;
	stats.threads = recorder->tasks.threads.len;
	stats.runtimes = recorder->readers.attached;
	stats.counts = recorder->counter.sums.len;
	return stats;
}

static void forget_placeholders(struct op_recorder *recorder)
{
	op_each(entry, &recorder->placeholders)
		op_object_unref(entry->value);
	op_map_free(&recorder->placeholders);
}

static void forget_cgroups(struct op_recorder *recorder)
{
	op_each(entry, &recorder->cgroups)
		free(entry->value);
	op_map_free(&recorder->cgroups);
}

// The stacks of blocked threads move to the new profile, with their images and names. Each travels
// as a count, which is then dropped.
static void move_kept_stacks(struct op_recorder *recorder, const struct op_profile *old)
{
	op_autovec struct op_counts counts = { 0 };
	op_each(entry, &recorder->tasks.threads)
		if (entry->value->kept_stack != OP_NONE)
			op_vec_push(&counts, { .samples = 1,
					       .stack = entry->value->kept_stack,
					       .slice = OP_NONE });
	if (!counts.len)
		return;
	struct op_profile *profile = recorder->profile;
	op_profile_copy(profile, old,
			(struct op_profile_part){ .counts = &counts, .without_tallies = true });
	const struct op_count *moved = profile->counts.at;
	op_each(entry, &recorder->tasks.threads)
		if (entry->value->kept_stack != OP_NONE)
			entry->value->kept_stack = moved++->stack;
	profile->counts.len = 0;
}

void op_recorder_restart(struct op_recorder *recorder)
{
	op_scoped(op_profile_free) struct op_profile old = *recorder->profile;
	*recorder->profile = (struct op_profile){ 0 };
	start_epoch(recorder);
	move_kept_stacks(recorder, &old);
	op_estimates_free(&recorder->estimates);
	op_last_stacks_free(recorder);
	op_maps_free(&recorder->kernel_functions);
	forget_placeholders(recorder);
	if (recorder->cgroups.len > MAX_CGROUPS)
		forget_cgroups(recorder);
}

void op_recorder_free(struct op_recorder *recorder)
{
	op_held_free(&recorder->held);
	op_tasks_free(&recorder->tasks);
	op_jitted_list_free(&recorder->jitted);
	op_readers_free(&recorder->readers);
	op_each(entry, &recorder->languages)
		op_object_unref(entry->value);
	op_map_free(&recorder->languages);
	op_pool_free(&recorder->pool);
	op_vec_free(&recorder->events);
	op_maps_free(&recorder->kernel);
	op_maps_free(&recorder->kernel_functions);
	forget_placeholders(recorder);
	forget_cgroups(recorder);
	op_counter_free(&recorder->counter);
	op_estimates_free(&recorder->estimates);
	op_last_stacks_free(recorder);
	op_vec_free(&recorder->stack);
	op_vec_free(&recorder->unwound);
	op_map_free(&recorder->rules);
	free(recorder);
}
