// Answers the recorder's questions from /proc, /sys and the files that processes have mapped.
#include "daemon/host/live.h"

#include <errno.h>
#include <signal.h>

#include "daemon/host/cgroup.h"
#include "daemon/host/jitfiles.h"
#include "daemon/host/kernel.h"
#include "daemon/host/memory.h"
#include "daemon/host/objects.h"
#include "daemon/host/proc.h"
#include "libop/base/clock.h"

#define OPEN_PATIENCE (2 * OP_SECOND)

static struct op_live *live_of(struct op_host *host)
{
	return (struct op_live *)host;
}

static struct op_object *get_object(struct op_host *host, const struct op_mmap *map,
				    struct op_object *app)
{
	return op_objects_get(live_of(host)->objects, map, app);
}

static void prepare(struct op_host *host, struct op_object *object)
{
	op_objects_prepare(live_of(host)->objects, object);
}

static void keep(struct op_host *host, struct op_object *object)
{
	op_objects_keep(live_of(host)->objects, object);
}

static void find_process(struct op_host *host OP_UNUSED, uint32_t pid,
			 struct op_running_process *ret)
{
	op_proc_find_process(pid, ret);
}

static bool has_exited(struct op_host *host OP_UNUSED, uint32_t tid)
{
	return kill((pid_t)tid, 0) != 0 && errno == ESRCH;
}

// The thread is usually still in the cgroup that its sample named. If not, we have to search.
static char *find_cgroup(struct op_host *host OP_UNUSED, uint32_t tid, uint64_t *id)
{
	op_autofree char *path = op_cgroup_of((pid_t)tid);
	uint64_t current = path ? op_cgroup_id(path) : 0;
	if (!*id && path) // This kernel's samples do not say.
		*id = current ? current : op_hash_string(path);
	if (!*id)
		return NULL;
	return current == *id || (path && !current) ? op_steal(&path) : op_cgroup_find(*id);
}

static uint64_t mount_namespace(struct op_host *host, uint32_t tid, uint64_t known)
{
	return known && live_of(host)->namespaces_reported ? known : op_proc_mount_namespace(tid);
}

static bool kernel_code(struct op_host *host, uint64_t address, uint64_t time,
			struct op_kernel_code *ret)
{
	return op_kernel_find(live_of(host)->kernel, address, time, ret);
}

static void *jit_follow(struct op_host *host, void *files, const struct op_mmap *map)
{
	return op_jit_files_follow(live_of(host)->opening, files, map);
}

static struct op_jit *jit_names(struct op_host *host, void *files, uint64_t time)
{
	return op_jit_files_names(live_of(host)->opening, files, time);
}

static size_t read_code(struct op_host *host, const struct op_sample *sample, uint64_t address,
			uint8_t *out, size_t size)
{
	return op_memory_read(live_of(host)->memory, sample, address, out, size);
}

void op_live_init(struct op_live *live, const struct op_sampler_config *config)
{
	live->host = (struct op_host){
		.object = get_object,
		.prepare = prepare,
		.keep = keep,
		.find_process = find_process,
		.has_exited = has_exited,
		.find_cgroup = find_cgroup,
		.mount_namespace = mount_namespace,
		.kernel_code = kernel_code,
		.jit_follow = jit_follow,
		.jit_names = jit_names,
		.jit_release = op_job_unref,
		.read_code = read_code,
	};
	live->opening = op_worker_new(OPEN_PATIENCE);
	live->objects = op_objects_new(config, live->opening);
	live->memory = op_memory_new();
	live->kernel = op_kernel_new(config->kernel_alias);
}

uint64_t op_live_jobs_posted(const struct op_live *live)
{
	return op_worker_posted(live->opening);
}

void op_live_free(struct op_live *live)
{
	if (!live->opening)
		return;
	op_memory_free(live->memory);
	op_kernel_free(live->kernel);
	if (op_worker_free(live->opening))
		op_objects_free(live->objects);
}
