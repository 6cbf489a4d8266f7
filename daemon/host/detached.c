// A child made as vfork() makes one: it borrows the thread-local data of a thread that waits for
// it.
#include "daemon/host/detached.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libop/base/alloc.h"

#define STACK_SIZE (1 << 20)

struct call {
	void (*function)(void *argument);
	void *argument;
	_Atomic pid_t *process;
};

static int call_in_child(void *context)
{
	const struct call *call = context;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, "reprofile-fuse"); // Scripts look for the recorder by its name.
	*call->process = getpid();
	call->function(call->argument);
	return 0;
}

void op_run_detached(void (*function)(void *argument), void *argument, _Atomic pid_t *process)
{
	_Alignas(64) char stack[STACK_SIZE];
	struct call call = { function, argument, process };
	// It sends no SIGCHLD, so no other wait for a child can take it.
	pid_t child = clone(call_in_child, stack + sizeof(stack),
			    CLONE_VM | CLONE_VFORK | CLONE_FILES | CLONE_FS, &call);
	if (child < 0)
		function(argument);
	else
		waitpid(child, NULL, __WCLONE);
	*process = 0;
}

static void close_standard_streams(void)
{
	fflush(NULL);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		close(fd);
}

void op_detached_abandon(void)
{
	atexit(close_standard_streams);
}
