// operf's messages. Scripts wait for or match several of them word for word.
#include "daemon/operf/messages.h"

#include <inttypes.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/log.h"
#include "libop/base/clock.h"
#include "libop/base/text.h"

#define SHORTEST_RUN_TO_JUDGE (OP_SECOND / 4)

void op_announce_start(const struct op_run_facts *run)
{
	const struct op_foreground_options *options = run->options;
	if (run->config->plan->notice)
		fprintf(stderr, "operf: %s\n", run->config->plan->notice);
	if (!run->config->depth && (options->recording.unwind || options->recording.stack_size))
		op_warn("no stacks are taken without --callgraph");
	if (run->stats.kernel_refused)
		fputs("operf: kernel time is missing from this profile: sampling it needs root, or kernel.perf_event_paranoid at 1 or below\n",
		      stderr);
	if (run->processes->children_left_out)
		fprintf(stderr,
			"operf: child processes that are already running (%zu) are left out; --children includes them\n",
			run->processes->children_left_out);
	if (!options->command) {
		FILE *out = op_streq(options->stream, "-") ? stderr : stdout;
		fprintf(out, "operf: Press Ctl-c or 'kill -SIGINT %d' to stop profiling\n",
			(int)getpid());
		fflush(out);
	}
	fputs("operf: Profiler started\n", stderr);
}

static char *why_no_samples(const struct op_run_facts *run)
{
	const struct op_planned_event *event = &run->config->plan->events.at[0];
	uint64_t user = op_timeval_ns(run->command->usage.ru_utime);
	uint64_t system = op_timeval_ns(run->command->usage.ru_stime);
	bool sees_kernel = event->kernel && !run->stats.kernel_refused;
	if (run->processes->children_left_out)
		return op_strdup(
			"any work was done by child processes that were already running; add --children");
	if (event->clock && user + system > 10 * event->count + 10 * OP_MILLISECOND)
		return op_format(
			"the command used %.2f s of CPU time, but %s",
			(double)(user + system) / OP_SECOND,
			event->user && sees_kernel
				? "in processes too short to sample, or that may not be sampled"
				: "not in the mode that was sampled, or in processes that could not be");
	if (!event->clock && event->count == 1)
		return op_format("%s did not occur", event->name);
	return op_format("the run was too short or too idle%s for one every %" PRIu64
			 " %s; try a smaller count, such as --events=%s:%" PRIu64,
			 sees_kernel ? "" : " in user mode", event->count,
			 event->clock ? "ns" : "events", event->name,
			 OP_MAX(event->count / 10, event->clock ? 10000U : 1U));
}

static void suggest_wall(const struct op_run_facts *run)
{
	const struct rusage *usage = &run->command->usage;
	uint64_t used = op_timeval_ns(usage->ru_utime) + op_timeval_ns(usage->ru_stime);
	if (run->command_ns >= SHORTEST_RUN_TO_JUDGE && used < run->command_ns / 2 &&
	    !op_plan_wall(run->config->plan))
		fprintf(stderr,
			"operf: the command was on a CPU for only %.2f of its %.2f seconds; --wall shows where it waits\n",
			(double)used / OP_SECOND, (double)run->command_ns / OP_SECOND);
}

void op_summarise_run(const struct op_run_facts *run)
{
	const struct op_sampler_stats *stats = &run->stats;
	if (stats->kernel_hidden)
		fputs("Kernel profiling is not possible with current system config.\n", stderr);
	if (stats->lost) {
		op_warn("%" PRIu64
			" samples were lost because the rings were full; a larger count takes fewer",
			stats->lost);
	} else if (!stats->samples) {
		op_autofree char *why = why_no_samples(run);
		op_warn("no sample was taken: %s", why);
	}
	suggest_wall(run);
	if (run->options->verbose)
		fprintf(stderr,
			"operf: %" PRIu64 " samples, %" PRIu64 " in the kernel, %" PRIu64
			" in no mapping, %" PRIu64 " with a stack cut short; sampler: %s\n",
			stats->samples, stats->kernel_samples, stats->unmapped, stats->truncated,
			stats->sampler);
	op_log_statistics(stats);
}

struct op_error *op_command_outcome(const struct op_child *command)
{
	int status = command->status;
	if (!status)
		return NULL;
	struct op_error *err =
		WIFEXITED(status)
			? op_error_legacy("profiled app exited with the following status: %d",
					  WEXITSTATUS(status))
			: op_error_legacy("profiled app killed by signal %d", WTERMSIG(status));
	err = op_error_hint(
		err,
		"WARNING: Profile results may be incomplete, since the command ended abnormally.");
	if (!op_streq(getenv("OPROFILE_IGNORE_COMMAND_STATUS"), "1"))
		return err;
	fprintf(stderr, "%s\n", op_error_message(err)); // OProfile's operf says so, and succeeds.
	op_error_free(err);
	return NULL;
}
