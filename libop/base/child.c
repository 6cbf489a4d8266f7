// Starting a program that waits to be released, watching it, and reaping it.
#include "libop/base/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/base/text.h"

#define EXIT_NOT_RUN 127

static const int raised_limits[] = { RLIMIT_NOFILE, RLIMIT_MEMLOCK };

static struct {
	sigset_t blocked, ignored;
	struct rlimit limits[OP_ARRAY_LEN(raised_limits)];
} inherited;

__attribute__((constructor)) static void remember_inherited(void)
{
	sigprocmask(SIG_BLOCK, NULL, &inherited.blocked);
	for (int number = 1; number < SIGRTMIN; number++) {
		struct sigaction action;
		if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
			sigaddset(&inherited.ignored, number);
	}
	for (size_t i = 0; i < OP_ARRAY_LEN(raised_limits); i++)
		getrlimit(raised_limits[i], &inherited.limits[i]);
}

static void restore_inherited(void)
{
	for (size_t i = 0; i < OP_ARRAY_LEN(raised_limits); i++)
		setrlimit(raised_limits[i], &inherited.limits[i]);
	for (int number = 1; number < SIGRTMIN; number++)
		signal(number, sigismember(&inherited.ignored, number) ? SIG_IGN : SIG_DFL);
	sigprocmask(SIG_SETMASK, &inherited.blocked, NULL);
}

// The gate carries one byte to the child, and back an errno, or nothing if exec closed it.
__attribute__((noreturn)) static void run_held(const char *const *argv, int stdout_fd, int gate)
{
	restore_inherited();
	char go;
	if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) == 1) {
		if (stdout_fd == STDOUT_FILENO || dup2(stdout_fd, STDOUT_FILENO) >= 0)
			execvp(argv[0], (char *const *)argv);
		int errnum = errno;
		send(gate, &errnum, sizeof(errnum), MSG_NOSIGNAL);
	}
	_exit(EXIT_NOT_RUN);
}

static void *watch(void *context)
{
	const struct op_child *child = context;
	siginfo_t info;
	TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOWAIT));
	eventfd_write(child->end_fd, 1);
	return NULL;
}

static struct op_error *open_end_fd(struct op_child *child)
{
	child->end_fd = (int)syscall(SYS_pidfd_open, child->pid, 0);
	if (child->end_fd >= 0)
		return NULL;
	child->end_fd = eventfd(0, EFD_CLOEXEC);
	if (child->end_fd < 0)
		return op_error_errno(errno, "cannot watch %s", child->name);

	sigset_t all, old; // The watcher must not take the signals that the caller waits for.
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	int errnum = pthread_create(&child->watcher, NULL, watch, child);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	child->watched = !errnum;
	return errnum ? op_error_errno(errnum, "cannot watch %s", child->name) : NULL;
}

struct op_error *op_child_hold(const char *const *argv, int stdout_fd, struct op_child *child)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return op_error_errno(errno, "cannot start %s", argv[0]);
	op_autoclose int ours = ends[0];
	op_autoclose int theirs = ends[1];
	if (sigismember(&inherited.ignored, SIGCHLD))
		signal(SIGCHLD, SIG_DFL); // Or the kernel would discard the exit status.

	pid_t pid = fork();
	if (pid < 0)
		return op_error_errno(errno, "cannot start %s", argv[0]);
	if (pid == 0) {
		close(ours);
		run_held(argv, stdout_fd, theirs);
	}
	*child = (struct op_child){ pid, .name = op_strdup(argv[0]), .gate = op_steal_fd(&ours) };
	return open_end_fd(child);
}

struct op_error *op_child_release(struct op_child *child)
{
	op_autoclose int gate = op_steal_fd(&child->gate);
	if (send(gate, "", 1, MSG_NOSIGNAL) != 1)
		return op_error_new("cannot run %s: its process was killed", child->name);
	int errnum;
	if (TEMP_FAILURE_RETRY(read(gate, &errnum, sizeof(errnum))) == sizeof(errnum))
		return op_error_errno(errnum, "cannot run %s", child->name);
	return NULL;
}

void op_child_signal(const struct op_child *child, int signal)
{
	if (child->pid && !child->reaped)
		kill(child->pid, signal);
}

struct op_error *op_child_wait(struct op_child *child)
{
	if (!child->pid || child->reaped)
		return NULL;
	if (child->watched)
		pthread_join(child->watcher, NULL);
	child->reaped = true;
	if (TEMP_FAILURE_RETRY(wait4(child->pid, &child->status, 0, &child->usage)) < 0)
		return op_error_errno(errno, "waiting for %s", child->name);
	return NULL;
}

void op_child_free(struct op_child *child)
{
	if (!child->pid)
		return;
	op_child_signal(child, SIGKILL);
	op_error_free(op_child_wait(child));
	op_close(&child->gate);
	op_close(&child->end_fd);
	free(child->name);
	*child = (struct op_child){ 0 };
}

struct op_error *op_child_output(const char *const *argv, size_t limit, struct op_buffer *out)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return op_error_errno(errno, "cannot start %s", argv[0]);
	op_autoclose int reader = ends[0];
	op_autoclose int writer = ends[1];
	op_scoped(op_child_free) struct op_child child = { 0 };
	OP_TRY(op_child_hold(argv, writer, &child));
	op_close(&writer);
	OP_TRY(op_child_release(&child));
	OP_TRY(op_fd_read(reader, argv[0], limit, out));
	OP_TRY(op_child_wait(&child));
	if (WIFSIGNALED(child.status))
		return op_error_new("%s was killed by signal %d", argv[0], WTERMSIG(child.status));
	if (child.status)
		return op_error_new("%s exited with status %d", argv[0], WEXITSTATUS(child.status));
	return NULL;
}

static char *resolve_program(const char *path)
{
	return access(path, X_OK) == 0 && !op_path_is_dir(path) ? op_path_resolve(path) : NULL;
}

char *op_child_find(const char *name)
{
	if (strchr(name, '/'))
		return resolve_program(name);
	const char *search = getenv("PATH");
	op_autostrings struct op_strings dirs = { 0 };
	op_text_split(search ? search : "/bin:/usr/bin", ':', &dirs);
	op_each(dir, &dirs) {
		op_autofree char *path = op_path_join(**dir ? *dir : ".", name);
		char *found = resolve_program(path);
		if (found)
			return found;
	}
	return NULL;
}
