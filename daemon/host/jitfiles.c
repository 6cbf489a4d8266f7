// Finds a process's JIT files, and reads them on a worker.
#include "daemon/host/jitfiles.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "daemon/host/proc.h"
#include "libop/base/clock.h"
#include "libop/image/binary.h"
#include "libop/image/jitdump.h"
#include "libop/image/root.h"

#define SEARCH_INTERVAL (100 * OP_MILLISECOND)

struct jit_file {
	char *path; // In the process's root.
	int fd;
	struct op_jit *names; // Set once the file is open.
};

struct op_jit_files {
	struct op_job job;
	uint32_t pid, tid;
	int root; // Held, since some runtimes write their map as they exit.
	uint64_t owner;
	uint64_t started; // On the wall clock.
	uint64_t read_at;
	struct jit_file files[2]; // By enum op_jit_format.
};

static void meet_process(struct op_jit_files *jit)
{
	uint64_t inner_pid = jit->pid;
	if (!op_proc_status(jit->tid, "Uid:", &jit->owner))
		return;
	op_proc_status(jit->tid, "NStgid:", &inner_pid);
	jit->started = op_proc_start_time(jit->pid) + op_clock_now(CLOCK_REALTIME) -
		       op_clock_now(CLOCK_BOOTTIME);
	jit->root = op_proc_open_root(jit->pid, jit->tid);
	if (jit->root < 0)
		return;
	jit->files[OP_JIT_PERF_MAP].path = op_format("/tmp/perf-%" PRIu64 ".map", inner_pid);
	// Where /tmp is mounted noexec, libopagent cannot announce its file.
	if (!jit->files[OP_JIT_DUMP].path)
		jit->files[OP_JIT_DUMP].path =
			op_format(OP_JITDUMP_AGENT_FOLDER "/%" PRIu64 ".dump", inner_pid);
}

// Anyone can write in /tmp, and an earlier process with this pid may have left its map there.
static bool is_its_own(const struct op_jit_files *jit, int fd)
{
	struct stat st;
	uint64_t owner = jit->owner;
	op_proc_status(jit->tid, "Uid:", &owner); // It may have dropped privileges since.
	return fstat(fd, &st) == 0 && (st.st_uid == owner || st.st_uid == jit->owner) &&
	       (uint64_t)st.st_mtime + 1 >= jit->started / OP_SECOND;
}

static void refresh(struct op_job *job)
{
	struct op_jit_files *jit = (struct op_jit_files *)job;
	jit->read_at = op_clock_now(CLOCK_MONOTONIC);
	if (jit->root < 0)
		meet_process(jit);
	for (size_t format = 0; format < OP_ARRAY_LEN(jit->files) && jit->root >= 0; format++) {
		struct jit_file *file = &jit->files[format];
		if (file->path && file->fd < 0) {
			op_error_free(op_open_in_root_nofollow(jit->root, file->path, UINT64_MAX,
							       &file->fd));
			if (file->fd >= 0 && is_its_own(jit, file->fd))
				file->names = op_jit_new((enum op_jit_format)format);
			else
				op_close(&file->fd);
		}
		if (file->names)
			op_warn_error(op_jit_update(file->names, file->fd, file->path));
	}
}

static void destroy(struct op_job *job)
{
	struct op_jit_files *jit = (struct op_jit_files *)job;
	op_close(&jit->root);
	for (size_t i = 0; i < OP_ARRAY_LEN(jit->files); i++) {
		free(jit->files[i].path);
		op_close(&jit->files[i].fd);
		if (jit->files[i].names)
			op_jit_free(jit->files[i].names);
	}
}

struct op_jit_files *op_jit_files_follow(struct op_worker *worker, struct op_jit_files *files,
					 const struct op_mmap *map)
{
	bool announced = op_mapped_kind(map->path) == OP_MAPPED_JITDUMP;
	if (files && (!announced || !op_worker_wait(worker, &files->job)))
		return files;
	if (!files) {
		files = op_new(struct op_jit_files);
		*files = (struct op_jit_files){ .pid = map->pid,
						.tid = map->tid,
						.root = -1,
						.files = { { .fd = -1 }, { .fd = -1 } } };
		op_job_init(&files->job, refresh, destroy);
	}
	struct jit_file *dump = &files->files[OP_JIT_DUMP];
	if (announced && dump->fd < 0) {
		free(dump->path);
		dump->path = op_mapped_path(map->path);
	}
	op_worker_post(worker, &files->job);
	return files;
}

// A jitdump has times, and so is the better of the two.
static struct op_jit *best_names(const struct op_jit_files *files)
{
	struct op_jit *dump = files->files[OP_JIT_DUMP].names;
	return dump ? dump : files->files[OP_JIT_PERF_MAP].names;
}

struct op_jit *op_jit_files_names(struct op_worker *worker, struct op_jit_files *files,
				  uint64_t time)
{
	if (!op_worker_wait(worker, &files->job))
		return NULL;
	if (time <= files->read_at + (best_names(files) ? 0 : SEARCH_INTERVAL))
		return best_names(files);
	op_worker_post(worker, &files->job);
	return op_worker_wait(worker, &files->job) ? best_names(files) : NULL;
}
