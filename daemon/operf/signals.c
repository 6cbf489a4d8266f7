// Catching every fatal signal, so that operf always stores the profile and removes its cgroup.
#include "daemon/operf/signals.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "daemon/host/proc.h"

#define PASS_ON_AFTER_MS 1000
#define KILL_AFTER_MS 2000

// These do not end a process, or come from a fault of our own, after which nothing can be trusted.
static const int left_alone[] = { SIGCHLD, SIGCONT, SIGURG, SIGWINCH, SIGTSTP, SIGTTIN, SIGTTOU,
				  SIGSEGV, SIGBUS,  SIGFPE, SIGILL,   SIGTRAP, SIGSYS };

struct op_error *op_signals_catch(int *ret)
{
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigset_t set;
	sigfillset(&set);
	for (size_t i = 0; i < OP_ARRAY_LEN(left_alone); i++)
		sigdelset(&set, left_alone[i]);
	// What is ignored stays so, as under nohup. But a script's background jobs ignore SIGINT,
	// and that is how scripts stop us.
	for (int number = 1; number < SIGRTMIN; number++) {
		struct sigaction action;
		if (number != SIGINT && number != SIGTERM &&
		    sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
			sigdelset(&set, number);
	}
	sigprocmask(SIG_BLOCK, &set, NULL);
	*ret = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	if (*ret < 0)
		return op_error_hint(op_error_errno(errno, "catching signals"),
				     "Raise the limit on open files (ulimit -n).");
	return NULL;
}

struct op_signal op_signals_read(int fd)
{
	struct signalfd_siginfo info;
	if (read(fd, &info, sizeof(info)) != sizeof(info))
		return (struct op_signal){ 0 };
	return (struct op_signal){ (int)info.ssi_signo, info.ssi_code == SI_KERNEL };
}

void op_signal_pass_on(struct op_signal signal)
{
	int number = signal.number;
	if (!number || number == SIGINT || number == SIGTERM || number == SIGHUP)
		return;
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, number);
	raise(number);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
}

static bool ends_within(const struct op_child *command, int fd, int milliseconds)
{
	struct pollfd ends[] = { { command->end_fd, POLLIN }, { fd, POLLIN } };
	return TEMP_FAILURE_RETRY(poll(ends, OP_ARRAY_LEN(ends), milliseconds)) != 0;
}

/*
 * A signal from another process may have gone to us alone, or to our whole group. A second copy
 * could interrupt the command's clean-up, so it is passed on only if the command takes its time.
 */
static void let_clean_up(const struct op_child *command, struct op_signal signal, int fd)
{
	if (signal.number && ends_within(command, fd, PASS_ON_AFTER_MS))
		return;
	if (!signal.from_terminal)
		op_child_signal(command, signal.number ?: SIGTERM);
	ends_within(command, fd, KILL_AFTER_MS);
}

bool op_command_end(const struct op_child *command, struct op_signal signal, int fd)
{
	// `timeout` sends its signal to us, and again to our group.
	while (op_signals_read(fd).number)
		continue;
	bool cleans_up =
		op_proc_handles_signal("", (uint32_t)command->pid, signal.number ?: SIGTERM);
	if (cleans_up)
		let_clean_up(command, signal, fd);
	op_child_signal(command, SIGKILL);
	return cleans_up;
}
