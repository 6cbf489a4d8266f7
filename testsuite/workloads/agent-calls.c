// Checks what libopagent returns, writes from several threads and a child, and prints both pids.
#include <assert.h>
#include <errno.h>
#include <opagent.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static op_agent_t agent;

static void *announce(void *base)
{
	for (uintptr_t i = 0; i < 100; i++) {
		int result = op_write_native_code(agent, "function", (uintptr_t)base + 16 * i,
						  "0123456", 8);
		assert(result == 0);
	}
	return NULL;
}

static int refused(int result)
{
	int invalid = result == -1 && errno == EINVAL;
	errno = 0;
	return invalid;
}

int main(void)
{
	int ok = op_major_version() == 1 && op_minor_version() == 0 &&
		 refused(op_close_agent(NULL)) &&
		 refused(op_write_native_code(NULL, "f", 1, NULL, 1)) &&
		 refused(op_write_debug_line_info(NULL, NULL, 0, NULL)) &&
		 refused(op_unload_native_code(NULL, 1));
	agent = op_open_agent();
	ok = ok && agent && op_write_debug_line_info(agent, NULL, 0, NULL) == 0;

	pthread_t threads[4];
	for (uintptr_t i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, announce, (void *)(i << 20));
	pid_t child = fork();
	if (child == 0)
		_exit(op_write_native_code(agent, "child", 1, NULL, 10) != 0);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	wait(NULL);
	printf("%d %d\n", (int)getpid(), (int)child);
	return !(ok && op_close_agent(agent) == 0 && refused(op_close_agent(agent)));
}
