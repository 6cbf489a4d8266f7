// Checking the ids of --pid, adding descendants, and holding a pidfd for each process.
#include "daemon/operf/processes.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "daemon/host/proc.h"
#include "libop/base/file.h"
#include "libop/base/text.h"

// Returns an errno. Before Linux 5.3 that is ENOSYS, and the process is added all the same.
static int add(struct op_processes *processes, uint32_t pid)
{
	op_each(known, &processes->pids)
		if (*known == pid)
			return 0;
	int end = (int)syscall(SYS_pidfd_open, (pid_t)pid, 0);
	int failure = end < 0 ? errno : 0;
	if (!failure)
		op_vec_push(&processes->ends, end);
	if (!failure || failure == ENOSYS)
		op_vec_push(&processes->pids, pid);
	return failure;
}

static struct op_error *add_named(struct op_processes *processes, const char *text)
{
	uint64_t pid;
	if (!op_parse_u64(text, 10, &pid) || !pid || pid > INT32_MAX)
		return op_error_new("--pid=%s: expected a process id", text);
	op_proc_status("", (uint32_t)pid, "Tgid:", &pid);
	int failure = add(processes, (uint32_t)pid);
	if (!failure || failure == ENOSYS)
		return NULL;
	return op_error_hint(op_error_errno(failure, "--pid=%s", text),
			     "Look up the id of a running process with ps or pgrep.");
}

// `pidof` separates ids with spaces, and `pgrep` with newlines.
static struct op_error *add_list(struct op_processes *processes, const char *list)
{
	op_autofree char *copy = op_strdup(list);
	char *rest, *id = strtok_r(copy, ", \t\n", &rest);
	if (!id)
		return op_error_new("--pid=%s: expected a process id", list);
	for (; id; id = strtok_r(NULL, ", \t\n", &rest))
		OP_TRY(add_named(processes, id));
	return NULL;
}

struct op_error *op_processes_find(const struct op_strings *lists, bool with_children,
				   struct op_processes *processes)
{
	op_fd_raise_limit();
	op_each(list, lists)
		OP_TRY(add_list(processes, *list));
	if (!processes->ends.len)
		op_warn("this kernel cannot tell us when the process ends; interrupt operf then");

	op_autovec struct op_u32s descendants = { 0 };
	op_proc_descendants("", &processes->pids, &descendants);
	op_each(pid, &descendants) {
		if (*pid == (uint32_t)getpid()) // As in `operf --pid $$ --children`.
			continue;
		processes->children_left_out += !with_children;
		int failure = with_children ? add(processes, *pid) : 0;
		if (failure && failure != ENOSYS && failure != ESRCH)
			return op_error_errno(failure, "--children: process %u", *pid);
	}
	return NULL;
}

int op_processes_end_fd(const struct op_processes *processes)
{
	return processes->ends.len ? *op_vec_last(&processes->ends) : -1;
}

bool op_processes_next(struct op_processes *processes)
{
	op_close(&processes->ends.at[--processes->ends.len]);
	return processes->ends.len > 0;
}

void op_processes_free(struct op_processes *processes)
{
	op_each(end, &processes->ends)
		op_close(end);
	op_vec_free(&processes->ends);
	op_vec_free(&processes->pids);
}
