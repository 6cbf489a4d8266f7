#include "libop/base/child.h"

#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "testsuite/unit/harness.h"

#define ARGV(...) ((const char *const[]){ __VA_ARGS__, NULL })

TEST(child_runs_only_once_released_and_its_end_can_be_polled)
{
	const char *mark = test_format("%s/mark", test_tmpdir());
	op_scoped(op_child_free) struct op_child child = { 0 };
	EXPECT_OK(
		op_child_hold(ARGV("sh", "-c", ": >\"$0\"; exit 3", mark), STDOUT_FILENO, &child));
	struct pollfd end = { child.end_fd, POLLIN };
	EXPECT_EQ(poll(&end, 1, 20), 0);
	EXPECT(!op_path_exists(mark));
	EXPECT_OK(op_child_release(&child));
	EXPECT_EQ(poll(&end, 1, -1), 1);
	EXPECT_OK(op_child_wait(&child));
	EXPECT_EQ(WEXITSTATUS(child.status), 3);
	EXPECT(op_path_exists(mark) && child.usage.ru_minflt > 0);
}

TEST(child_that_cannot_run_is_named)
{
	op_autovec struct op_buffer out = { 0 };
	EXPECT_ERROR(op_child_output(ARGV("/no/such"), 10, &out),
		     "cannot run /no/such: No such file");
	EXPECT_ERROR(op_child_output(ARGV("false"), 10, &out), "false exited with status 1");
	EXPECT_ERROR(op_child_output(ARGV("yes"), 10, &out), "yes");
}

TEST(child_arguments_meet_no_shell)
{
	op_autovec struct op_buffer out = { 0 };
	EXPECT_OK(op_child_output(ARGV("echo", "$HOME; `id`"), 100, &out));
	EXPECT_STR(op_buffer_text(&out), "$HOME; `id`\n");
}

TEST(child_gets_the_signals_and_limits_that_we_started_with)
{
	const char *const *show = ARGV("grep", "-hE", "^(SigBlk|SigIgn|Max open)",
				       "/proc/self/status", "/proc/self/limits");
	op_autovec struct op_buffer before = { 0 };
	op_autovec struct op_buffer after = { 0 };
	EXPECT_OK(op_child_output(show, 1000, &before));
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	signal(SIGUSR1, SIG_IGN);
	struct rlimit files;
	EXPECT_EQ(getrlimit(RLIMIT_NOFILE, &files), 0);
	files.rlim_cur = 77;
	EXPECT_EQ(setrlimit(RLIMIT_NOFILE, &files), 0);
	EXPECT_OK(op_child_output(show, 1000, &after));
	EXPECT_CONTAINS(op_buffer_text(&before), "SigIgn");
	EXPECT_STR(op_buffer_text(&after), op_buffer_text(&before));
}
