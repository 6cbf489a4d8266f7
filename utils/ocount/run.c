// Starting the counters, waiting for each interval or the end, and reporting.
#include "utils/ocount/run.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libop/base/child.h"
#include "libop/base/clock.h"
#include "libop/base/output.h"
#include "utils/ocount/report.h"

// How often to look whether processes that are not our children have ended.
#define WATCH_PERIOD (200 * OP_MILLISECOND)
#define NEVER UINT64_MAX

struct run {
	const struct job *job;
	const struct op_plan *plan;
	struct target *target;
	struct op_child child;
	struct counters counters;
	int signals;
};

static void run_free(struct run *run)
{
	op_child_free(&run->child);
	counters_free(&run->counters);
	op_close(&run->signals);
}

static struct op_error *catch_signals(struct run *run)
{
	sigset_t stop;
	sigemptyset(&stop);
	sigaddset(&stop, SIGINT);
	sigaddset(&stop, SIGTERM);
	sigprocmask(SIG_BLOCK, &stop, NULL);
	signal(SIGPIPE, SIG_IGN); // Or a closed pipe would leave the command running.
	run->signals = signalfd(-1, &stop, SFD_CLOEXEC);
	return run->signals < 0 ? op_error_errno(errno, "waiting for signals") : NULL;
}

// False if the run is over before @deadline.
static bool wait_until(const struct run *run, uint64_t deadline)
{
	struct pollfd fds[] = { { run->signals, POLLIN }, { run->child.end_fd, POLLIN } };
	bool watching =
		run->target->kind == TARGET_PROCESSES || run->target->kind == TARGET_THREADS;
	for (uint64_t now; (now = op_clock_now(CLOCK_MONOTONIC)) < deadline;) {
		struct timespec timeout = op_timespec(
			OP_MIN(deadline - now, watching ? WATCH_PERIOD : 3600 * OP_SECOND));
		if (ppoll(fds, run->child.pid ? 2 : 1, &timeout, NULL) > 0 ||
		    target_has_ended(run->target))
			return false;
	}
	return true;
}

static struct op_error *end_command(struct op_child *child)
{
	struct pollfd end = { child->end_fd, POLLIN };
	bool ended = child->pid && poll(&end, 1, 0) > 0;
	op_child_signal(child, SIGKILL);
	OP_TRY(op_child_wait(child));
	if (ended && WIFEXITED(child->status) && child->status)
		op_warn("%s exited with the following status: %d", child->name,
			WEXITSTATUS(child->status));
	else if (ended && WIFSIGNALED(child->status) && WTERMSIG(child->status) != SIGINT)
		op_warn("%s was killed by signal %d", child->name, WTERMSIG(child->status));
	return NULL;
}

static struct op_error *count(struct run *run, FILE *out)
{
	const struct job *job = run->job;
	if (run->child.pid) {
		OP_TRY(op_child_release(&run->child));
	} else {
		printf("ocount: Press Ctl-c or 'kill -SIGINT %d' to stop counting\n", getpid());
		fflush(stdout);
	}

	struct report report = { &run->counters, run->target, job->brief, job->interval_ms,
				 &run->plan->metrics };
	uint64_t step = job->interval_ms * OP_MILLISECOND, deadline = op_clock_now(CLOCK_MONOTONIC);
	bool more = true;
	for (uint64_t done = 1; more; done++) {
		// After a stop, one long interval is truer than a burst of empty ones.
		uint64_t now = op_clock_now(CLOCK_MONOTONIC);
		deadline = step ? (deadline + step > now ? deadline : now) + step : NEVER;
		more = wait_until(run, deadline) && done != job->intervals;
		OP_TRY(counters_read(&run->counters));
		report.now = op_clock_now(CLOCK_REALTIME);
		report_print(&report, out);
		more &= fflush(out) == 0;
	}
	return end_command(&run->child);
}

struct op_error *job_run(const struct job *job, const struct op_plan *plan, struct target *target)
{
	op_scoped(run_free) struct run run = { job, plan, target, .counters.verbose = job->verbose,
					       .signals = -1 };
	OP_TRY(catch_signals(&run));
	if (target->kind == TARGET_COMMAND) {
		OP_TRY(op_child_hold(target->argv.at, STDOUT_FILENO, &run.child));
		op_vec_push(&target->ids, (uint32_t)run.child.pid);
	}
	OP_TRY(counters_open(&run.counters, plan, target));

	FILE *out;
	OP_TRY(op_output_open(job->output, &out));
	struct op_error *err = count(&run, out);
	return op_error_first(err, op_output_close(out, job->output));
}
