// Finds a process's JIT files, and reads what is appended to them, on a worker.
#include "daemon/host/jitfiles.h"

#include <inttypes.h>

#include "daemon/host/clock.h"
#include "daemon/host/opener.h"
#include "daemon/host/proc.h"
#include "libop/image/jitdump.h"
#include "libop/image/root.h"

#define LONGEST_TICK (10 * OP_MILLISECOND) // A file's time may be this far behind.

struct jit_file {
	char *path; // In the process's root.
	int pin;
	struct op_jit *names; // Set once the file has been found.
};

struct op_jit_files {
	struct op_job job;
	struct op_jit_context *context;
	uint32_t pid, tid;
	uint64_t since; // On the wall clock.
	char *announced; // A jitdump's path, for the next job to take.
	bool released;

	/* The job's. */
	bool inspected;
	int root; // Pinned, since some runtimes write their map as they exit.
	uint64_t owner;
	uint64_t started; // On the wall clock.
	uint64_t clock_offset;
	uint64_t read_at;
	struct jit_file files[2]; // By enum op_jit_format.
	struct op_error *error;
};

static void inspect_process(struct op_jit_files *jit)
{
	const char *root = jit->context->root;
	uint64_t inner_pid = jit->pid;
	if (!op_proc_status(root, jit->tid, "Uid:", &jit->owner))
		return;
	op_proc_status(root, jit->tid, "NStgid:", &inner_pid);
	jit->inspected = true;
	jit->started = op_proc_start_time(root, jit->pid) + op_clock_now(CLOCK_REALTIME) -
		       op_clock_now(CLOCK_BOOTTIME);
	jit->clock_offset = op_clock_offset_of(root, jit->tid);
	jit->files[OP_JIT_PERF_MAP].path = op_format("/tmp/perf-%" PRIu64 ".map", inner_pid);
	// Where /tmp is mounted noexec, libopagent cannot announce its file.
	if (!jit->files[OP_JIT_DUMP].path)
		jit->files[OP_JIT_DUMP].path =
			op_format(OP_JITDUMP_AGENT_FOLDER "/%" PRIu64 ".dump", inner_pid);
}

// Anyone can write in /tmp, and an earlier process or program with this pid may have left its map
// there.
static bool is_its_own(const struct op_jit_files *jit, int fd)
{
	struct stat st;
	uint64_t owner = jit->owner; // It may have dropped privileges since.
	op_proc_status(jit->context->root, jit->tid, "Uid:", &owner);
	return fstat(fd, &st) == 0 && (st.st_uid == owner || st.st_uid == jit->owner) &&
	       (uint64_t)st.st_mtime + 1 >= jit->started / OP_SECOND &&
	       (uint64_t)st.st_mtime * OP_SECOND + (uint64_t)st.st_mtim.tv_nsec + LONGEST_TICK >=
		       jit->since;
}

static int open_file(struct op_jit_files *jit, struct jit_file *file)
{
	if (file->pin >= 0)
		return op_open_pinned(file->pin);
	op_autoclose int own_root =
		jit->root < 0 ? op_proc_open_root(jit->context->root, jit->pid, jit->tid) : -1;
	if (own_root >= 0)
		jit->root = op_pin(own_root);
	int root = OP_MAX(jit->root, own_root), fd = -1;
	if (root >= 0)
		op_error_free(op_open_in_root_nofollow(root, file->path, UINT64_MAX, &fd));
	if (fd >= 0 && is_its_own(jit, fd))
		file->pin = op_pin(fd);
	else
		op_close(&fd);
	return fd;
}

static bool read_file(struct op_jit_files *jit, enum op_jit_format format, uint64_t last_read)
{
	struct jit_file *file = &jit->files[format];
	op_autoclose int fd = open_file(jit, file);
	if (fd < 0)
		return file->names;
	if (file->names)
		op_jit_set_last_read(file->names, last_read);
	else
		file->names = op_jit_new(format, &jit->context->budget);
	op_jit_set_clock_offset(file->names, jit->clock_offset);
	jit->error = op_jit_update(file->names, fd, file->path);
	if (!jit->error && op_jit_ends_in_partial_line(file->names) &&
	    !op_proc_is_running(jit->context->root, jit->pid))
		jit->error = op_jit_update_to_end(file->names, fd, file->path);
	return true;
}

// A jitdump has times, and so is the better of the two.
static void refresh(struct op_job *job)
{
	struct op_jit_files *jit = (struct op_jit_files *)job;
	uint64_t last_read = jit->read_at;
	jit->read_at = op_kernel_time();
	if (!jit->inspected)
		inspect_process(jit);
	if (jit->inspected && !read_file(jit, OP_JIT_DUMP, last_read))
		read_file(jit, OP_JIT_PERF_MAP, last_read);
}

static void destroy(struct op_jit_files *jit)
{
	struct op_workers *workers = jit->context->workers;
	op_workers_close(workers, &jit->root, jit->job.mount);
	for (size_t i = 0; i < OP_ARRAY_LEN(jit->files); i++) {
		op_workers_close(workers, &jit->files[i].pin, jit->job.mount);
		op_jit_free(jit->files[i].names);
		free(jit->files[i].path);
	}
	free(jit->announced);
	free(jit);
}

static void post(struct op_jit_files *jit)
{
	struct jit_file *dump = &jit->files[OP_JIT_DUMP];
	op_autofree char *announced = op_steal(&jit->announced);
	if (announced && !dump->names) {
		free(dump->path);
		jit->job.path = dump->path = op_steal(&announced);
		jit->job.mount = (struct op_mount){ 0 };
		jit->job.time = op_kernel_time();
	}
	op_workers_post(jit->context->workers, &jit->job);
}

static void finish(struct op_job *job)
{
	struct op_jit_files *jit = (struct op_jit_files *)job;
	op_warn_error(op_steal(&jit->error));
	if (jit->released)
		destroy(jit);
	else if (jit->announced)
		post(jit);
}

struct op_jit_files *op_jit_files_follow(struct op_jit_context *context, struct op_jit_files *files,
					 const struct op_mmap *map, uint64_t since)
{
	bool announced = op_mapped_kind(map->path) == OP_MAPPED_JITDUMP;
	if (files && !announced)
		return files;
	if (!files) {
		files = op_new(struct op_jit_files);
		*files = (struct op_jit_files){
			.job = { refresh, finish, OP_WORK_JIT, "/tmp", .tid = map->tid,
				 .time = map->time },
			.context = context,
			.pid = map->pid,
			.tid = map->tid,
			.since = since ? since + op_wall_offset() : 0,
			.root = -1,
			.files = { { .pin = -1 }, { .pin = -1 } },
		};
	}
	if (announced && !files->announced)
		files->announced = op_mapped_path(map->path);
	if (!files->job.busy)
		post(files);
	return files;
}

bool op_jit_files_names(struct op_jit_files *files, uint64_t time, struct op_jit **ret)
{
	struct op_workers *workers = files->context->workers;
	*ret = NULL;
	if (op_workers_await(workers, &files->job))
		return false;
	if (!files->job.busy && time > files->read_at)
		post(files);
	if (op_workers_await(workers, &files->job))
		return false;
	if (!files->job.busy)
		*ret = files->files[OP_JIT_DUMP].names ?: files->files[OP_JIT_PERF_MAP].names;
	return true;
}

void op_jit_files_release(void *files)
{
	struct op_jit_files *jit = files;
	jit->released = true;
	if (!jit->job.busy)
		destroy(jit);
}
