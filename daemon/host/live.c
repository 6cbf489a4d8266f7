#include "daemon/host/live.h"

#include <errno.h>
#include <signal.h>

#include "daemon/host/cgroup.h"
#include "daemon/host/jitfiles.h"
#include "daemon/host/kernel.h"
#include "daemon/host/objects.h"
#include "daemon/host/proc.h"
#include "libop/base/clock.h"

#define OPEN_PATIENCE (2 * OP_SECOND)

static struct op_live *live_of(struct op_system *system)
{
	return (struct op_live *)system;
}

static struct op_object *get_object(struct op_system *system, const struct op_mmap *map,
				    struct op_object *app)
{
	return op_objects_get(live_of(system)->objects, map, app);
}

static void prepare(struct op_system *system, struct op_object *object)
{
	op_objects_prepare(live_of(system)->objects, object);
}

static void keep(struct op_system *system, struct op_object *object)
{
	op_objects_keep(live_of(system)->objects, object);
}

static void scan(struct op_system *system OP_UNUSED, struct op_recorder *recorder, uint32_t pid)
{
	op_proc_scan(recorder, pid);
}

static void inspect_cgroup(struct op_recorder *recorder, struct op_thread *thread)
{
	if (op_map_find(&recorder->cgroups, thread->cgroup))
		return;
	op_autofree char *path = op_cgroup_of((pid_t)thread->tid);
	uint64_t id = path ? op_cgroup_id(path) : 0;
	if (!thread->cgroup && path) // This kernel's samples do not say.
		thread->cgroup = id ? id : op_hash_string(path);
	if (!thread->cgroup)
		return;
	op_autofree char *found = id == thread->cgroup || (path && !id)
					  ? op_steal(&path)
					  : op_cgroup_find(thread->cgroup);
	op_recorder_name_cgroup(recorder, thread->cgroup, found);
}

static void inspect(struct op_system *system, struct op_recorder *recorder,
		    struct op_thread *thread)
{
	struct op_process *process = thread->process;
	inspect_cgroup(recorder, thread);
	if (process->inspected || (process->mount_namespace && live_of(system)->namespace_records))
		return;
	uint64_t inode = op_proc_mount_namespace(thread->tid);
	process->mount_namespace = inode ? inode : process->mount_namespace;
	process->inspected = true;
}

static bool kernel_code(struct op_system *system, uint64_t address, uint64_t time,
			struct op_kernel_code *ret)
{
	return op_kernel_find(live_of(system)->kernel, address, time, ret);
}

static void *jit_follow(struct op_system *system, void *files, const struct op_mmap *map)
{
	return op_jit_files_follow(live_of(system)->opening, files, map);
}

static struct op_jit *jit_names(struct op_system *system, void *files, uint64_t time)
{
	return op_jit_files_names(live_of(system)->opening, files, time);
}

void op_live_init(struct op_live *live, const struct op_sampler_config *config)
{
	live->system = (struct op_system){
		.object = get_object,
		.prepare = prepare,
		.keep = keep,
		.scan = scan,
		.inspect = inspect,
		.kernel_code = kernel_code,
		.jit_follow = jit_follow,
		.jit_names = jit_names,
		.jit_release = op_job_unref,
	};
	live->opening = op_worker_new(OPEN_PATIENCE);
	live->objects = op_objects_new(config, live->opening);
	live->kernel = op_kernel_new(config->kernel_alias);
}

void op_live_follow_modules(struct op_live *live, struct op_recorder *recorder, bool thorough)
{
	if (op_kernel_changed(live->kernel, thorough))
		op_maps_free(&recorder->kernel_functions);
}

uint64_t op_live_errands(const struct op_live *live)
{
	return op_worker_posted(live->opening);
}

void op_live_tidy(struct op_live *live, struct op_recorder *recorder)
{
	op_objects_sweep(live->objects);
	op_live_follow_modules(live, recorder, true);
}

void op_live_find_exits(struct op_recorder *recorder, uint64_t now)
{
	op_each(entry, &recorder->tasks.threads) {
		struct op_thread *thread = entry->value;
		if (!thread->exited && (pid_t)thread->tid > 0 && kill((pid_t)thread->tid, 0) != 0 &&
		    errno == ESRCH)
			thread->exited = now;
	}
}

void op_live_free(struct op_live *live)
{
	if (!live->opening)
		return;
	op_kernel_free(live->kernel);
	if (op_worker_free(live->opening))
		op_objects_free(live->objects);
}
