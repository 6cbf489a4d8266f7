/*
 * Other programs, run without a shell. A child starts with the signal mask, the ignored signals and
 * the resource limits that this process started with, whatever it has done to them since.
 */
#pragma once

#include <pthread.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "libop/base/buffer.h"
#include "libop/base/error.h"

/** Zeroed means none. It must not move while it has a process. */
struct op_child {
	pid_t pid;
	int end_fd; // For poll(): readable once the process has ended.
	bool reaped; // op_child_wait() has filled in the next two.
	int status; // As waitpid() gives it.
	struct rusage usage; // With that of the descendants that it waited for.

	char *name;
	int gate;
	bool watched; // Where there is no pidfd, a thread makes end_fd readable.
	pthread_t watcher;
};

/**
 * Fork a process that waits before it runs @argv, so that events can be attached to its pid.
 * @stdout_fd becomes its standard output: STDOUT_FILENO changes nothing, STDERR_FILENO diverts it.
 */
OP_CHECKED struct op_error *op_child_hold(const char *const *argv, int stdout_fd,
					  struct op_child *child);
/** Let it go on. This returns once the program has started, or says why it could not. */
OP_CHECKED struct op_error *op_child_release(struct op_child *child);
/** Send it @signal, unless it has been reaped. */
void op_child_signal(const struct op_child *child, int signal);
/** Wait for its end. A second call does nothing. */
OP_CHECKED struct op_error *op_child_wait(struct op_child *child);
/** Kill and reap it if it is still there, and leave @child zeroed. */
void op_child_free(struct op_child *child);

/** Run @argv and append its output, at most @limit bytes. Any exit but 0 is an error. */
OP_CHECKED struct op_error *op_child_output(const char *const *argv, size_t limit,
					    struct op_buffer *out);

/** The absolute path of the program that @name runs, or NULL. The caller frees it. */
char *op_child_find(const char *name);
