// oprofiled: the sampler, left running. The caller's process ends once the daemon can be reached.
#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/log.h"
#include "daemon/oprofiled/server.h"
#include "libop/base/file.h"
#include "libop/base/text.h"

/** Whatever we were given, such as a pipe that a script reads to its end, must not be kept. */
static void close_inherited(void)
{
	op_autostrings struct op_strings names = { 0 };
	op_error_free(op_dir_list("/proc/self/fd", &names));
	uint64_t fd;
	op_each(name, &names)
		if (op_parse_u64(*name, 10, &fd) && fd > STDERR_FILENO)
			close((int)fd);
	// And if one of the first three was closed, no file of ours may take its number.
	int null;
	do
		null = open("/dev/null", O_RDWR);
	while (null >= 0 && null <= STDERR_FILENO);
	op_close(&null);
}

static void anchor_variable(const char *name)
{
	const char *value = getenv(name);
	op_autofree char *absolute = value && *value ? op_path_resolve(value) : NULL;
	if (absolute)
		setenv(name, absolute, 1);
}

static struct op_error *leave_caller(int ready)
{
	op_autoclose int null = -1;
	OP_TRY(op_file_open("/dev/null", O_RDWR, &null));
	if (chdir("/") != 0)
		return op_error_errno(errno, "/");
	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	op_log_take_stderr();
	op_error_free(op_fd_write(ready, "pipe", "", 1)); // The caller may have been killed.
	return NULL;
}

static struct op_error *be_daemon(const struct oprofiled_arguments *arguments, int ready)
{
	setsid();
	server_block_signals();
	anchor_variable("OPROFILE_CACHE_DIR");
	op_scoped(recorder_close) struct recorder recorder = { 0 };
	op_auto(server) server = NULL;
	OP_TRY(recorder_open(&recorder, arguments));
	OP_TRY(server_open(&recorder, &server));
	OP_TRY(op_lock_announce(recorder.lock));
	if (arguments->plan.notice)
		fprintf(stderr, "oprofiled: %s\n", arguments->plan.notice);
	OP_TRY(leave_caller(ready));
	return server_run(server);
}

static struct op_error *await_daemon(pid_t daemon, int ready)
{
	char byte;
	if (TEMP_FAILURE_RETRY(read(ready, &byte, 1)) == 1)
		return NULL;
	int status = 0;
	waitpid(daemon, &status, 0);
	if (WIFSIGNALED(status))
		return op_error_new("the daemon was killed by signal %d", WTERMSIG(status));
	return op_error_legacy("%s", ""); // It has said why.
}

static struct op_error *launch(const struct oprofiled_arguments *arguments)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return op_error_errno(errno, "pipe");
	op_autoclose int reading = ends[0], writing = ends[1];
	pid_t daemon = fork();
	if (daemon < 0)
		return op_error_errno(errno, "fork");
	op_close(daemon ? &writing : &reading);
	return daemon ? await_daemon(daemon, reading) : be_daemon(arguments, writing);
}

int main(int argc, const char **argv)
{
	close_inherited();
	op_scoped(oprofiled_arguments_free) struct oprofiled_arguments arguments = { 0 };
	struct op_error *err = oprofiled_arguments_parse(argc, argv, &arguments);
	if (!err && !arguments.line.finished)
		err = launch(&arguments);
	return op_error_finish(err);
}
