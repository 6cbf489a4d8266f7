// Applies changes to the recorder's tasks and mappings.
#include "libop/record/state.h"

// Tasks outside the recorder's pid namespace all have pid 0, and dying ones -1.
static bool is_visible(uint32_t pid)
{
	return pid && pid != OP_NONE;
}

static struct op_thread *thread_of(struct op_recorder *recorder, struct op_task_id task)
{
	return op_tasks_thread(&recorder->tasks, task.pid, task.tid);
}

void op_recorder_fork(struct op_recorder *recorder, const struct op_fork *fork)
{
	struct op_task_id id = fork->child;
	if (!is_visible(id.pid))
		return;
	bool new_process = id.pid != fork->parent.pid;
	const struct op_thread *parent = thread_of(recorder, fork->parent);
	struct op_process **previous =
		new_process ? op_map_find(&recorder->tasks.processes, id.pid) : NULL;
	if (previous)
		op_recorder_finish_exec(recorder, *previous);
	const struct op_process *original = parent->process;
	struct op_process *process =
		op_tasks_fork(&recorder->tasks, parent, id.pid, id.tid, fork->time)->process;
	if (new_process && fork->own_maps)
		op_process_clear(process);
	else if (new_process && !fork->time)
		op_object_unref(op_steal(&process->app));
	if (!new_process || fork->own_maps)
		return;
	op_jitted_fork(recorder, process, original, fork->time);
	op_reader_fork(recorder, process, original);
}

void op_recorder_rename(struct op_recorder *recorder, struct op_task_id task, const char *comm,
			uint64_t time)
{
	if (is_visible(task.pid) || !time)
		op_thread_rename(thread_of(recorder, task), comm);
}

void op_recorder_exec(struct op_recorder *recorder, struct op_task_id task, const char *comm,
		      uint64_t time)
{
	if (!is_visible(task.pid) && time)
		return;
	struct op_thread *thread = thread_of(recorder, task);
	struct op_process *process = thread->process;
	op_recorder_finish_exec(recorder, process);
	op_jitted_end(recorder, process->jitted, time);
	process->jit_replaced = process->jitted ? time : process->jit_replaced;
	op_thread_rename(thread, comm);
	op_process_clear(process);
	process->skipped = false;
	process->mapped = time >= recorder->changes_lost_until; // Or its mappings may be lost too.
	process->in_exec = process->mapped;
	thread->exited = 0; // Another thread's exec ends the first one and takes its id.
}

void op_recorder_exit(struct op_recorder *recorder, struct op_task_id task, uint64_t time)
{
	// It is kept for a while: a task is still sampled as the kernel takes it apart.
	thread_of(recorder, task)->exited = OP_MAX(time, 1);
}

void op_recorder_set_mount_namespace(struct op_recorder *recorder, struct op_task_id task,
				     uint64_t inode)
{
	struct op_process *process = thread_of(recorder, task)->process;
	process->version += inode != process->mount_namespace;
	process->mount_namespace = inode;
	// In an import, the first task is perf's child, or init.
	if (!recorder->config.mount_namespace)
		recorder->config.mount_namespace = inode;
}

// The mapping that holds all of @map's addresses, or NULL.
static const struct op_mapping *replaced_by(struct op_process *process, const struct op_mmap *map)
{
	const struct op_mapping *old = op_maps_find(&process->maps, map->start);
	bool within = old && map->size && map->size <= old->end - map->start &&
		      op_mapped_kind(map->path) != OP_MAPPED_JITDUMP;
	return within ? old : NULL;
}

// Anonymous code in place of a file's may be a copy of it, which only the host can tell. Until it
// has, the same region stands for any further record of those addresses.
static struct op_object *anonymous_object(struct op_recorder *recorder, struct op_process *process,
					  const struct op_mmap *map)
{
	const struct op_mapping *old = replaced_by(process, map);
	if (old && old->object->image.kind == OP_IMAGE_ANON && !op_object_is_settled(old->object))
		return op_object_ref(old->object);
	bool suspect = old && old->object->image.kind == OP_IMAGE_FILE && recorder->host->replaces;
	struct op_object *region = op_jitted_map(recorder, process, map, suspect);
	if (suspect)
		recorder->host->replaces(recorder->host, region, map, old);
	return region;
}

// Text is also moved to a nameless file, as one on hugetlbfs, which then is no binary.
static struct op_object *file_object(struct op_recorder *recorder, struct op_process *process,
				     const struct op_mmap *map)
{
	const struct op_mapping *old =
		!*map->build_id && op_mmap_is_nameless(map) ? replaced_by(process, map) : NULL;
	if (old && old->object->otherwise && op_mapping_offset(old, map->start) == map->offset)
		return op_object_ref(old->object); // Its protection has changed.
	struct op_object *object = recorder->host->object(recorder->host, map, process->app);
	if (old && old->object->image.kind == OP_IMAGE_FILE && recorder->host->replaces) {
		object->otherwise = anonymous_object(recorder, process, map);
		object->actual_shift = -map->offset;
	}
	return object;
}

static void map_user(struct op_recorder *recorder, const struct op_mmap *map)
{
	struct op_process *process = op_tasks_thread(&recorder->tasks, map->pid, map->tid)->process;
	struct op_mapping mapping = { map->start, map->start + map->size, map->offset, NULL };
	enum op_mapped kind = op_mmap_kind(map);
	if (kind == OP_MAPPED_ANON || kind == OP_MAPPED_JITDUMP) {
		mapping.object = anonymous_object(recorder, process, map);
		mapping.offset = mapping.object ? map->start - mapping.object->image.start : 0;
	} else {
		mapping.object = file_object(recorder, process, map);
		mapping.offset = kind == OP_MAPPED_VDSO ? 0 : map->offset;
	}
	op_maps_add(&process->maps, mapping);
	process->map_changes++;
	if (kind == OP_MAPPED_FILE && !process->app) { // exec maps the program before its loader.
		process->app = op_object_ref(mapping.object);
		process->version++;
	}
	if (kind == OP_MAPPED_FILE) {
		op_reader_map(recorder, process, &mapping, map->time);
		op_recorder_finish_exec(recorder, process);
	}
	op_object_unref(mapping.object);
}

// The host gives an object for a module. It answers for the kernel itself through kernel_code().
static void map_kernel(struct op_recorder *recorder, const struct op_mmap *map)
{
	struct op_object *object = recorder->host->object(recorder->host, map, NULL);
	if (!object)
		return;
	struct op_mapping mapping = { map->start, map->start + map->size,
				      map->start - object->image.start, object };
	op_maps_add(&recorder->kernel, mapping);
	op_object_unref(object);
}

void op_recorder_map(struct op_recorder *recorder, const struct op_mmap *map)
{
	if (map->pid == OP_NONE)
		map_kernel(recorder, map);
	else if (map->pid)
		map_user(recorder, map);
}

void op_recorder_map_kernel_function(struct op_recorder *recorder,
				     const struct op_kernel_function *function)
{
	struct op_mapping mapping = { function->start, function->start + function->size, 0, NULL };
	if (function->name) {
		mapping.object = op_object_new((struct op_image){
			.kind = OP_IMAGE_MODULE,
			.mode = OP_MODE_KERNEL,
			.name = function->is_bpf ? "[bpf]" : "[generated]",
			.digest = function->name,
		});
		mapping.object->state = OP_OBJECT_READY;
		mapping.object->function_size = function->size;
	}
	op_maps_add(&recorder->kernel, mapping);
	op_object_unref(mapping.object);
}

void op_recorder_kernel_changed(struct op_recorder *recorder)
{
	op_maps_free(&recorder->kernel_functions);
}

void op_recorder_changes_lost(struct op_recorder *recorder, uint64_t time)
{
	recorder->changes_lost_until = time;
	op_each(entry, &recorder->tasks.processes) {
		op_recorder_finish_exec(recorder, entry->value);
		op_maps_free(&entry->value->maps);
		entry->value->map_changes++;
		entry->value->mapped = entry->value->skipped = false;
	}
}

bool op_recorder_knows(const struct op_recorder *recorder, uint32_t pid)
{
	return op_map_find(&recorder->tasks.processes, pid);
}

void op_recorder_find_process(struct op_recorder *recorder, uint32_t pid)
{
	op_scoped(op_running_process_free) struct op_running_process found = { 0 };
	recorder->host->find_process(recorder->host, pid, &found);
	struct op_process *process = NULL;
	op_each(running, &found.threads) {
		struct op_thread *thread = op_tasks_thread(&recorder->tasks, pid, running->tid);
		op_thread_rename(thread, running->comm);
		process = thread->process;
	}
	if (!process)
		return;
	process->started = process->started ? process->started : found.started;
	process->mapped = true;
	if (!found.maps.len)
		return;
	op_process_clear(process);
	process->mount_namespace = found.mount_namespace;
	op_each(map, &found.maps)
		map_user(recorder, map);
}

void op_recorder_find_exits(struct op_recorder *recorder, uint64_t time)
{
	op_each(entry, &recorder->tasks.threads) {
		struct op_thread *thread = entry->value;
		if (!thread->exited && is_visible(thread->tid) &&
		    recorder->host->has_exited(recorder->host, thread->tid))
			thread->exited = time;
	}
}

void op_recorder_skip_until_exec(struct op_recorder *recorder, uint32_t pid)
{
	struct op_process *process = op_tasks_thread(&recorder->tasks, pid, pid)->process;
	process->skipped = process->mapped = true;
}
