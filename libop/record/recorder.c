// The recorder's state, and its rows in the profile.
#include "libop/record/recorder.h"

#include <inttypes.h>

#include "libop/record/container.h"
#include "libop/record/jitted.h"

#define MAX_CGROUPS 10000 // Names beyond these are forgotten, and looked up again.

struct op_recorder *op_recorder_new(const struct op_recorder_config *config,
				    struct op_system *system, struct op_profile *profile)
{
	struct op_recorder *recorder = op_new(struct op_recorder);
	recorder->config = *config;
	recorder->system = system;
	recorder->profile = profile;
	op_recorder_restart(recorder);
	return recorder;
}

static void add_event_row(struct op_recorder *recorder, struct op_recorded_event *recorded)
{
	recorded->event.origin = recorder->origin;
	recorded->row = op_profile_add_event(recorder->profile, recorded->event);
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

void op_recorder_add_tally(struct op_recorder *recorder, uint32_t event, struct op_tally more)
{
	recorder->stats.lost += more.lost;
	if (event >= recorder->events.len)
		return;
	struct op_recorded_event *recorded = &recorder->events.at[event];
	recorded->covered_ns += more.lost * recorded->event.count + more.throttled_ns;
	op_tally_add(op_profile_tally(recorder->profile, recorded->row), &more);
}

uint32_t op_recorder_add_image(struct op_recorder *recorder, struct op_object *object)
{
	op_recorder_prepare(recorder, object);
	if (recorder->system->keep)
		recorder->system->keep(recorder->system, object);
	struct op_profile *profile = recorder->profile;
	object->row = op_profile_add_image(profile, object->image);
	object->row_epoch = recorder->epoch;
	op_profile_set_content(profile, object->row,
			       (struct op_bytes){ object->content.at, object->content.len });
	if (object->function_size)
		op_profile_add_label(profile, (struct op_label){ .image = object->row,
								 .size = object->function_size,
								 .name = object->image.digest });
	return object->row;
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
	(*slot)->used = true;
	return *slot;
}

void op_recorder_name_cgroup(struct op_recorder *recorder, uint64_t id, const char *path)
{
	char **name = op_map_slot(&recorder->cgroups, id);
	if (!*name && path)
		*name = op_strdup(path);
}

static char *container_of(const struct op_recorder *recorder, const struct op_process *process,
			  const char *cgroup)
{
	char *id = cgroup ? op_container_of_cgroup(cgroup) : NULL;
	uint64_t ours = recorder->config.mount_namespace, theirs = process->mount_namespace;
	return id || !ours || !theirs || ours == theirs ? id : op_format("mnt:%" PRIu64, theirs);
}

uint32_t op_recorder_task(struct op_recorder *recorder, struct op_thread *thread)
{
	struct op_process *process = thread->process;
	if (thread->row_epoch == recorder->epoch && thread->row_version == process->version)
		return thread->row;
	if (recorder->system->inspect)
		recorder->system->inspect(recorder->system, recorder, thread);
	char **named = op_map_find(&recorder->cgroups, thread->cgroup);
	const char *cgroup = named ? *named : NULL;
	op_autofree char *container = container_of(recorder, process, cgroup);
	thread->row = op_profile_add_task(
		recorder->profile,
		(struct op_task){
			.started = process->started,
			.comm = *thread->comm ? thread->comm : NULL,
			.process = *process->comm ? process->comm : NULL,
			.cgroup = cgroup,
			.container = container,
			.tgid = process->pid,
			.tid = thread->tid,
			.app = process->app ? op_recorder_image(recorder, process->app) : OP_NONE,
			.origin = recorder->origin,
		});
	thread->row_epoch = recorder->epoch;
	thread->row_version = process->version;
	return thread->row;
}

void op_recorder_set_app(struct op_recorder *recorder, struct op_thread *thread,
			 struct op_object *app)
{
	struct op_process *process = thread->process;
	process->app = op_object_ref(app);
	// exec takes the new name some time before it maps the program, and that time is the
	// program's too. This changes a key in place. At worst, an equal task is later added as a
	// row of its own.
	if (thread->row_epoch == recorder->epoch && thread->row_version == process->version &&
	    thread->row >= recorder->tasks_flushed) {
		uint32_t image = op_recorder_image(recorder, app);
		op_profile_task(recorder->profile, thread->row)->app = image;
	}
	process->version++;
}

void op_recorder_distrust(struct op_recorder *recorder, uint64_t time)
{
	recorder->blind_until = time;
	op_each(entry, &recorder->tasks.processes) {
		op_maps_free(&entry->value->maps);
		entry->value->mapped = entry->value->held = false;
	}
}

void op_recorder_flush(struct op_recorder *recorder, uint64_t time)
{
	op_counter_flush(&recorder->counter, recorder->profile);
	recorder->tasks_flushed = recorder->profile->tasks.len;
	op_each(entry, &recorder->tasks.processes)
		op_jitted_catch_up(recorder, entry->value->jitted);
	op_tasks_sweep(&recorder->tasks, time);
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

void op_recorder_restart(struct op_recorder *recorder)
{
	recorder->epoch++;
	recorder->tasks_flushed = recorder->profile->tasks.len;
	recorder->origin = op_profile_add_origin(recorder->profile, recorder->config.origin);
	op_each(recorded, &recorder->events)
		add_event_row(recorder, recorded);
	recorder->slice_start = recorder->slice_end = 0;
	op_maps_free(&recorder->kernel_functions);
	forget_placeholders(recorder);
	if (recorder->cgroups.len > MAX_CGROUPS)
		forget_cgroups(recorder);
}

void op_recorder_free(struct op_recorder *recorder)
{
	op_tasks_free(&recorder->tasks);
	op_pool_free(&recorder->pool);
	op_vec_free(&recorder->events);
	op_maps_free(&recorder->kernel);
	op_maps_free(&recorder->kernel_functions);
	forget_placeholders(recorder);
	forget_cgroups(recorder);
	op_map_free(&recorder->throttled_since);
	op_map_free(&recorder->group_values);
	op_map_free(&recorder->feeds);
	op_counter_free(&recorder->counter);
	op_vec_free(&recorder->stack);
	op_vec_free(&recorder->unwound);
	op_map_free(&recorder->rules);
	free(recorder);
}
