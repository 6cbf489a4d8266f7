// Shares what is known of a file among its mappings, and runs the jobs that read it.
#include "daemon/host/files.h"

#include <errno.h>
#include <fcntl.h>

#include "daemon/host/clock.h"
#include "daemon/host/roots.h"
#include "libop/base/file.h"
#include "libop/image/debugfile.h"
#include "libop/unwind/cfi.h"

#define IDLE_SWEEPS 2
#define RETRY_INTERVAL OP_SECOND
#define LARGE_FILE (16 << 20) // Its digest would hold up the opening of others.
#define UNPINNED_FRACTION 4

struct stamp {
	uint64_t device, inode, size, modified, changed, member;
};

struct op_files {
	const char *root;
	struct op_workers *workers;
	struct OP_MAP(struct stamp, struct op_mapped_file *) by_stamp;
	bool warned;
};

struct op_files *op_files_new(const char *root, struct op_workers *workers)
{
	struct op_files *files = op_new(struct op_files);
	*files = (struct op_files){ root, workers };
	return files;
}

// Pins only guard against a file's removal: without one, it is found again through its mapping. So
// when descriptors run short the older files give theirs up, since newer ones are likelier to go.
static void unpin_oldest(struct op_files *files)
{
	size_t left = files->by_stamp.len / UNPINNED_FRACTION + 1;
	op_each(entry, &files->by_stamp) {
		struct op_mapped_file *file = entry->value;
		if (left && file->found.pin >= 0 && !file->jobs) {
			op_workers_close(files->workers, &file->found.pin, file->mount);
			left--;
		}
	}
}

void op_files_lack_descriptors(struct op_files *files)
{
	if (!files->warned)
		op_warn("more files are mapped than can be held open, and some may lack names or callers; raise the limit on open files (ulimit -n)");
	files->warned = true;
	unpin_oldest(files);
}

static void run_file_job(struct op_job *generic)
{
	struct op_file_job *job = (struct op_file_job *)generic;
	const struct op_mapped_file *file = job->file;
	op_autoclose int whole = op_found_open(file->files->root, &file->map, &file->found);
	op_autoclose int member = whole >= 0 && file->found.member.size
					  ? op_member_copy(whole, file->found.member)
					  : -1;
	int fd = file->found.member.size ? member : whole;
	job->short_of_descriptors = fd < 0 && errno == EMFILE;
	if (fd >= 0)
		job->use(job, fd);
	job->used = fd >= 0 && op_found_is_intact(&file->found, whole);
	job->lost = !job->used && !job->short_of_descriptors;
}

static void finish_file_job(struct op_job *generic)
{
	struct op_file_job *job = (struct op_file_job *)generic;
	struct op_mapped_file *file = job->file;
	file->jobs--;
	if (job->short_of_descriptors || (job->lost && file->found.pin < 0))
		op_files_lack_descriptors(file->files);
	if (job->done)
		job->done(job);
}

struct op_workers *op_file_workers(const struct op_mapped_file *file)
{
	return file->files->workers;
}

void op_file_post(struct op_mapped_file *file, struct op_file_job *job)
{
	job->job = (struct op_job){ run_file_job, finish_file_job, job->job.work, file->map.path,
				    job->reads_other_files ? OP_ANY_MOUNT : file->mount };
	job->file = file;
	job->used = job->lost = job->short_of_descriptors = false;
	file->jobs++;
	op_workers_post(file->files->workers, &job->job);
}

static void start_if_due(struct op_mapped_file *file, struct op_file_job *job)
{
	if (!job->job.busy && !job->used && !job->lost &&
	    (!job->job.posted_at ||
	     op_clock_now(CLOCK_MONOTONIC) - job->job.posted_at > RETRY_INTERVAL))
		op_file_post(file, job);
}

enum op_object_state op_file_await(struct op_mapped_file *file, struct op_file_job *job)
{
	start_if_due(file, job);
	if (op_workers_await(file->files->workers, &job->job))
		return OP_OBJECT_PENDING;
	if (job->job.busy)
		return OP_OBJECT_OVERDUE;
	return job->used ? OP_OBJECT_READY : job->lost ? OP_OBJECT_FAILED : OP_OBJECT_OVERDUE;
}

static void identify(struct op_file_job *job, int fd)
{
	struct op_mapped_file *file = job->file;
	op_error_free(op_binary_read(fd, file->map.path, &file->found.binary));
}

static bool is_identified(const struct op_mapped_file *file)
{
	const struct op_identity *identity = &file->found.binary.identity;
	return !file->identify.job.busy && file->identify.used &&
	       (*identity->build_id || *identity->digest);
}

static void finish_identifying(struct op_file_job *job)
{
	struct op_mapped_file *file = job->file;
	struct op_file_job *next = op_steal(&file->after_identify);
	if (next && is_identified(file))
		op_file_post(file, next);
}

bool op_file_post_when_identified(struct op_mapped_file *file, struct op_file_job *job)
{
	file->after_identify = job;
	if (!job)
		return true;
	start_if_due(file, &file->identify);
	if (file->identify.job.busy)
		return true;
	finish_identifying(&file->identify);
	return is_identified(file) || (!file->identify.used && !file->identify.lost);
}

enum op_object_state op_file_identify(struct op_mapped_file *file)
{
	enum op_object_state state = op_file_await(file, &file->identify);
	return state == OP_OBJECT_READY && !is_identified(file) ? OP_OBJECT_FAILED : state;
}

static void read_rules(struct op_file_job *job, int fd)
{
	op_cfi_free(job->file->cfi);
	job->file->cfi = op_cfi_open(fd, OP_CFI_BUDGET);
}

static int open_debug_file(const struct op_mapped_file *file, int fd)
{
	const char *host = file->files->root;
	op_autoclose int container = op_root_open(host, file->map.pid, file->map.tid).pin;
	int debug_fd = container < 0 ? -1 : op_debug_frame_file_open(container, fd, file->map.path);
	if (debug_fd >= 0)
		return debug_fd;
	op_autoclose int ours = open(*host ? host : "/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	return op_debug_frame_file_open(ours, fd, file->map.path);
}

static void read_split_rules(struct op_file_job *job, int fd)
{
	op_autoclose int debug_fd = open_debug_file(job->file, fd);
	op_cfi_free(job->file->split_cfi);
	job->file->split_cfi = debug_fd < 0 ? NULL : op_cfi_open_split(fd, debug_fd, OP_CFI_BUDGET);
}

// A debug file may lie on any file system. If that stalls, the binary's own rules will do.
enum op_object_state op_file_read_rules(struct op_mapped_file *file)
{
	enum op_object_state state = op_file_await(file, &file->read_rules);
	if (state != OP_OBJECT_READY || file->has_final_rules || !op_cfi_lacks_tables(file->cfi))
		return state;
	state = op_file_await(file, &file->read_split_rules);
	if (state == OP_OBJECT_PENDING)
		return state;
	if (state == OP_OBJECT_READY && file->split_cfi) {
		op_cfi_free(file->cfi);
		file->cfi = op_steal(&file->split_cfi);
	}
	file->has_final_rules = true;
	return OP_OBJECT_READY;
}

// Unlinking sets the ctime too.
static void check(struct op_file_job *job, int fd)
{
	struct stat now;
	job->file->touched |= fstat(fd, &now) != 0 ||
			      (now.st_nlink && op_timespec_ns(now.st_ctim) !=
						       op_timespec_ns(job->file->found.st.st_ctim));
}

bool op_file_seems_unchanged(const struct op_mapped_file *file)
{
	return file->check.job.busy || (!file->check.lost && !file->touched);
}

// One check serves all the mappings that were made before it.
enum op_object_state op_file_check(struct op_mapped_file *file, uint64_t time)
{
	if (!file->check.job.busy && time > file->checked_at) {
		file->checked_at = op_kernel_time();
		op_file_post(file, &file->check);
	}
	enum op_object_state state = op_file_await(file, &file->check);
	if (state != OP_OBJECT_READY)
		return state;
	return file->touched		 ? OP_OBJECT_FAILED
	       : time > file->checked_at ? OP_OBJECT_PENDING
					 : state;
}

static void set_map(struct op_mapped_file *file, const struct op_mmap *map, struct op_mount mount)
{
	free((char *)file->map.path);
	file->map = *map;
	file->map.path = op_strdup(map->path);
	file->mount = mount;
}

static struct op_mapped_file *file_new(struct op_files *files, const struct op_found *found)
{
	struct op_mapped_file *file = op_new(struct op_mapped_file);
	bool large = found->st.st_size > LARGE_FILE;
	*file = (struct op_mapped_file){
		.files = files,
		.found = *found,
		.identify = { { .work = large ? OP_WORK_DIGEST : OP_WORK_OPEN },
			      identify,
			      finish_identifying,
			      .file = file,
			      .used = *found->binary.identity.build_id },
		.read_rules = { { .work = OP_WORK_RULES }, read_rules },
		.read_split_rules = { { .work = OP_WORK_DEBUG_FILE },
				      read_split_rules,
				      .reads_other_files = true },
		.check = { { .work = OP_WORK_OPEN }, check },
	};
	file->found.pin = -1;
	return file;
}

struct op_mapped_file *op_files_add(struct op_files *files, const struct op_mmap *map,
				    struct op_mount mount, struct op_found *found)
{
	const struct stat *st = &found->st;
	if (found->pin < 0)
		unpin_oldest(files);
	struct op_mapped_file **slot =
		op_map_slot(&files->by_stamp,
			    { st->st_dev, st->st_ino, st->st_size, op_timespec_ns(st->st_mtim),
			      op_timespec_ns(st->st_ctim), found->member.start });
	struct op_mapped_file *file = *slot = *slot ? *slot : file_new(files, found);
	if (file->found.pin < 0 && !file->jobs) {
		set_map(file, map, mount);
		file->found.pin = op_steal_fd(&found->pin);
		file->identify.lost = file->read_rules.lost = false; // Here is a new way to it.
	}
	op_workers_close(files->workers, &found->pin, mount);
	file->refs++;
	file->idle_sweeps = 0;
	return file;
}

void op_files_sweep(struct op_files *files, bool all)
{
	for (size_t i = files->by_stamp.len; i--;) {
		struct op_mapped_file *file = files->by_stamp.at[i].value;
		if (file->refs || file->jobs || (++file->idle_sweeps < IDLE_SWEEPS && !all))
			continue;
		op_map_remove(&files->by_stamp, files->by_stamp.at[i].key);
		op_workers_close(files->workers, &file->found.pin, file->mount);
		op_cfi_free(file->cfi);
		op_cfi_free(file->split_cfi);
		free((char *)file->map.path);
		free(file);
	}
}

void op_files_free(struct op_files *files)
{
	op_map_free(&files->by_stamp);
	free(files);
}
