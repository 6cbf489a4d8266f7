// Answers the recorder's questions from /proc, /sys and the files that processes have mapped.
#include "daemon/host/live.h"

#include <errno.h>
#include <signal.h>

#include "daemon/host/code.h"
#include "daemon/host/kernel.h"
#include "daemon/host/memory.h"
#include "daemon/host/moved.h"
#include "daemon/host/objects.h"
#include "daemon/host/proc.h"
#include "libop/base/clock.h"
#include "libop/base/file.h"

#define STALL_PATIENCE (2 * OP_SECOND)

static struct op_live *live_of(struct op_host *host)
{
	return (struct op_live *)host;
}

static struct op_object *get_object(struct op_host *host, const struct op_mmap *map,
				    struct op_object *app)
{
	struct op_live *live = live_of(host);
	return op_mapped_kind(map->path) == OP_MAPPED_VDSO ? op_vdsos_get(&live->vdsos, map, app)
							   : op_objects_get(live->objects, map);
}

static enum op_object_state prepare(struct op_host *host, struct op_object *object)
{
	if (object->image.kind == OP_IMAGE_VDSO)
		return op_vdsos_prepare(&live_of(host)->vdsos, object);
	if (object->image.kind == OP_IMAGE_ANON)
		return op_moved_text_prepare(object);
	return op_objects_prepare(live_of(host)->objects, object);
}

static void keep(struct op_host *host, struct op_object *object)
{
	if (object->image.kind == OP_IMAGE_FILE)
		op_objects_keep(live_of(host)->objects, object);
}

static void replaces(struct op_host *host OP_UNUSED, struct op_object *region,
		     const struct op_mmap *map, const struct op_mapping *replaced)
{
	op_moved_text_suspect(region, map, replaced);
}

static void find_process(struct op_host *host, uint32_t pid, struct op_running_process *ret)
{
	op_proc_find_process(live_of(host)->config.root, pid, ret);
}

static bool has_exited(struct op_host *host, uint32_t tid)
{
	op_autofree char *folder = op_proc_path(live_of(host)->config.root, tid, "");
	// /proc may hide other users' tasks.
	return !op_path_exists(folder) && kill((pid_t)tid, 0) != 0 && errno == ESRCH;
}

// The thread is usually still in the cgroup that its sample named. If not, we have to search.
static char *find_cgroup(struct op_host *host, uint32_t tid, uint64_t *id)
{
	const struct op_cgroups *cgroups = live_of(host)->cgroups;
	op_autofree char *path = op_cgroup_of(cgroups, (pid_t)tid);
	uint64_t current = path ? op_cgroup_id(cgroups, path) : 0;
	if (!*id && path) // This kernel's samples do not say.
		*id = current ? current : op_hash_string(path);
	if (!*id)
		return NULL;
	return current == *id || (path && !current) ? op_steal(&path)
						    : op_cgroup_find(cgroups, *id);
}

static uint64_t mount_namespace(struct op_host *host, uint32_t tid, uint64_t known)
{
	const struct op_live *live = live_of(host);
	return known && live->namespaces_reported ? known
						  : op_proc_mount_namespace(live->config.root, tid);
}

static bool kernel_code(struct op_host *host, uint64_t address, uint64_t time,
			struct op_kernel_code *ret)
{
	return op_kernel_find(live_of(host)->kernel, address, time, ret);
}

static void *jit_follow(struct op_host *host, void *files, const struct op_mmap *map,
			uint64_t since)
{
	return op_jit_files_follow(&live_of(host)->jit, files, map, since);
}

static bool jit_names(struct op_host *host OP_UNUSED, void *files, uint64_t time,
		      struct op_jit **ret)
{
	return op_jit_files_names(files, time, ret);
}

static size_t read_code(struct op_host *host, const struct op_sample *sample, uint64_t address,
			uint8_t *out, size_t size)
{
	return op_code_pages_read(live_of(host)->code, sample, address, out, size);
}

static void *memory_new(struct op_host *host, uint32_t pid)
{
	return op_process_memory_new(live_of(host)->config.root, live_of(host)->workers, pid);
}

struct op_error *op_live_new(const struct op_sampler_config *config,
			     const struct op_cgroups *cgroups, struct op_live **ret)
{
	struct op_workers *workers = NULL;
	OP_TRY(op_workers_new(config->root, STALL_PATIENCE, &workers));
	struct op_live *live = *ret = op_new(struct op_live);
	live->host = (struct op_host){
		.object = get_object,
		.prepare = prepare,
		.keep = keep,
		.replaces = replaces,
		.find_process = find_process,
		.has_exited = has_exited,
		.find_cgroup = find_cgroup,
		.mount_namespace = mount_namespace,
		.kernel_code = kernel_code,
		.jit_follow = jit_follow,
		.jit_names = jit_names,
		.jit_release = op_jit_files_release,
		.read_code = read_code,
		.memory_new = memory_new,
		.memory_post = op_process_memory_post,
		.memory_has_stalled = op_process_memory_has_stalled,
		.memory_free = op_process_memory_free,
	};
	live->config = *config;
	live->cgroups = cgroups;
	live->workers = workers;
	live->objects = op_objects_new(&live->config, workers);
	live->vdsos.config = &live->config;
	live->jit = (struct op_jit_context){ config->root, workers, { OP_JIT_BUDGET } };
	live->code = op_code_pages_new(workers);
	live->kernel = op_kernel_new(config->root, config->kernel_alias);
	return NULL;
}

void op_live_free(struct op_live *live)
{
	op_kernel_free(live->kernel);
	op_vdsos_free(&live->vdsos);
	op_objects_close(live->objects);
	op_workers_finish(live->workers);
	if (!op_workers_free(live->workers))
		return;
	op_code_pages_free(live->code);
	op_objects_free(live->objects);
	free(live);
}
