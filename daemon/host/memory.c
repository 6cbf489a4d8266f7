/*
 * Jobs that read a process's memory. It may have mapped a file that never answers, so each process
 * has a lane of its own.
 *
 * /proc/PID/mem stays with the address space that it was opened for. Unlike a pid, it cannot come
 * to mean another process, or a privileged program that this one has gone on to run.
 */
#include "daemon/host/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "daemon/host/clock.h"
#include "daemon/host/proc.h"
#include "libop/base/file.h"

struct process_memory {
	const char *root;
	struct op_workers *workers;
	uint32_t pid;
	struct OP_VEC(struct posted *) jobs; // Oldest first.

	int fd; // This and the rest are the worker's.
	struct op_memory memory;
};

struct posted {
	struct op_job job;
	struct process_memory *process;
	struct op_memory_job *work;
};

static size_t read_memory(void *context, uint64_t address, void *out, size_t size)
{
	ssize_t done = pread(((struct process_memory *)context)->fd, out, size, (off_t)address);
	return done > 0 ? (size_t)done : 0;
}

void *op_process_memory_new(const char *root, struct op_workers *workers, uint32_t pid)
{
	struct process_memory *process = op_new(struct process_memory);
	*process = (struct process_memory){ root, workers, pid, .fd = -1,
					    .memory = { read_memory, process, op_kernel_time } };
	return process;
}

static int open_memory(struct process_memory *process)
{
	op_autofree char *path = op_proc_path(process->root, process->pid, "mem");
	process->memory.address_space = op_proc_address_space(process->root, process->pid);
	process->fd = open(path, O_RDONLY | O_CLOEXEC);
	if (process->fd < 0)
		return errno == ENOENT ? ESRCH : errno;
	return process->memory.address_space ? 0 : ESRCH;
}

static void run(struct op_job *job)
{
	struct posted *posted = (struct posted *)job;
	struct process_memory *process = posted->process;
	posted->work->error = process->fd < 0 ? open_memory(process) : 0;
	if (!posted->work->error)
		posted->work->run(posted->work, &process->memory);
}

// Only jobs that are refused, behind a stall, finish out of turn.
static void finish(struct op_job *job)
{
	op_autofree struct posted *posted = (struct posted *)job;
	struct process_memory *process = posted->process;
	size_t index = 0;
	while (process->jobs.at[index] != posted)
		index++;
	(void)op_vec_splice(&process->jobs, index, 1, 0);
	posted->work->done(posted->work);
}

void op_process_memory_post(void *memory, struct op_memory_job *job)
{
	struct process_memory *process = memory;
	struct posted *posted = op_new(struct posted);
	*posted = (struct posted){
		{ run, finish, OP_WORK_MEMORY, "a process's memory", { process->pid, true } },
		process,
		job,
	};
	op_vec_push(&process->jobs, posted);
	op_workers_post(process->workers, &posted->job);
}

bool op_process_memory_has_stalled(void *memory)
{
	const struct process_memory *process = memory;
	return process->jobs.len && process->jobs.at[0]->job.overdue;
}

void op_process_memory_free(void *memory)
{
	struct process_memory *process = memory;
	op_close(&process->fd);
	op_vec_free(&process->jobs);
	free(process);
}
