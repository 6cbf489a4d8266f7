// Starting and ending operf. It also ends by itself when the pipe's reader is gone.
#include "pp/optop/operf.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/base/install.h"

#define PIPE_SIZE (1 << 20) // Room for the seconds in which we read a large debug file.

static struct op_error *open_pipe(int *ours, int *theirs)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return op_error_errno(errno, "cannot start operf");
	fcntl(ends[0], F_SETFL, O_NONBLOCK);
	fcntl(ends[0], F_SETPIPE_SZ, PIPE_SIZE);
	*ours = ends[0];
	*theirs = ends[1];
	return NULL;
}

// The child inherits our standard input and error, so they are replaced while it is forked.
static struct op_error *hold_detached(const char *const *argv, int stream,
				      struct op_top_operf *operf)
{
	op_autoclose int output = -1, nothing = -1;
	OP_TRY(open_pipe(&operf->output, &output));
	OP_TRY(op_file_open("/dev/null", O_RDONLY, &nothing));
	op_autoclose int input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	op_autoclose int errors = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	dup2(nothing, STDIN_FILENO);
	dup2(output, STDERR_FILENO);
	struct op_error *err = op_child_hold(argv, stream, &operf->child);
	dup2(input, STDIN_FILENO);
	dup2(errors, STDERR_FILENO);
	return err;
}

struct op_error *op_top_operf_start(struct op_top_operf *operf, const struct op_strings *arguments,
				    bool detached)
{
	op_autofree char *dir = op_install_dir(OP_INSTALL_BIN);
	op_autofree char *program = op_path_join(dir, "operf");
	op_autovec struct OP_VEC(const char *) argv = { 0 };
	op_vec_push(&argv, program);
	op_vec_push(&argv, "--stream=-");
	op_each(argument, arguments)
		op_vec_push(&argv, *argument);
	op_vec_push(&argv, NULL);

	op_autoclose int stream = -1;
	OP_TRY(open_pipe(&operf->stream, &stream));
	OP_TRY(detached ? hold_detached(argv.at, stream, operf)
			: op_child_hold(argv.at, stream, &operf->child));
	return op_child_release(&operf->child);
}

bool op_top_operf_has_ended(const struct op_top_operf *operf)
{
	return poll(&(struct pollfd){ operf->child.end_fd, POLLIN }, 1, 0) > 0;
}

int op_top_operf_wait(struct op_top_operf *operf)
{
	op_warn_error(op_child_wait(&operf->child));
	int status = operf->child.status;
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void op_top_operf_free(struct op_top_operf *operf)
{
	op_close(&operf->stream); // It takes that as the order to end its command and clean up.
	op_top_operf_wait(operf);
	op_close(&operf->output);
	op_child_free(&operf->child);
}
