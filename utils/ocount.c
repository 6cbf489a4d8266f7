// ocount: count events for a command, for processes or threads, or on CPUs.
#include "libop/base/options.h"
#include "libop/base/text.h"
#include "utils/ocount/run.h"

#define INTERVAL_STEP_MS 100

struct options {
	const char *cpus, *processes, *threads, *interval;
	int system_wide, separate_cpu, separate_thread, brief, verbose;
	struct op_strings events, metrics;
};

static const char *const legacy_names[] = {
	"system-wide",	 "cpu-list",	 "process-list",    "thread-list",
	"events",	 "separate-cpu", "separate-thread", "brief-format",
	"time-interval", "output-file",	 "verbose",	    NULL,
};

static struct op_error *parse_interval(const char *text, struct job *job)
{
	op_autofree char *copy = op_strdup(text);
	char *times = copy;
	uint64_t ms;
	if (!op_parse_u64(strsep(&times, ":"), 10, &ms) || ms > UINT32_MAX ||
	    (times && !op_parse_u64(times, 10, &job->intervals)))
		return op_error_new("--time-interval=%s: expected MILLISECONDS[:TIMES]", text);
	uint64_t steps = (ms + INTERVAL_STEP_MS / 2) / INTERVAL_STEP_MS;
	job->interval_ms = OP_MAX(steps, 1) * INTERVAL_STEP_MS;
	return NULL;
}

static struct op_error *parse_target(const struct options *opts, const struct op_strings *command,
				     struct target *target)
{
	int targets = !!command->len + opts->system_wide + !!opts->cpus + !!opts->processes +
		      !!opts->threads;
	if (targets != 1)
		return op_error_hint(op_error_new("give exactly one of COMMAND, --system-wide, "
						  "--cpu-list, --process-list and --thread-list"),
				     "Run 'ocount --help' for the options.");
	if (opts->separate_cpu && !opts->system_wide && !opts->cpus)
		return op_error_new("--separate-cpu needs --system-wide or --cpu-list");
	if (opts->separate_thread && !opts->processes && !opts->threads)
		return op_error_new("--separate-thread needs --process-list or --thread-list");
	target->separate = opts->separate_cpu || opts->separate_thread;
	if (opts->system_wide || opts->cpus)
		return target_of_cpus(opts->cpus, target);
	if (opts->processes)
		return target_of_tasks(TARGET_PROCESSES, opts->processes, target);
	if (opts->threads)
		return target_of_tasks(TARGET_THREADS, opts->threads, target);
	return target_of_command(command, target);
}

static struct op_error *count(const struct options *opts, const struct op_strings *command,
			      struct job *job)
{
	op_scoped(target_free) struct target target = { 0 };
	OP_TRY(parse_target(opts, command, &target));
	if (opts->interval)
		OP_TRY(parse_interval(opts->interval, job));
	job->brief = opts->brief;
	job->verbose = opts->verbose;

	const struct op_plan_request request = {
		.specs = &opts->events,
		.metrics = &opts->metrics,
		.event_lists = true,
		.counting = true,
		.per_task = target.kind != TARGET_CPUS,
		.whole_machine = opts->system_wide && !opts->separate_cpu,
		.warnings = &op_program_warnings,
	};
	op_scoped(op_plan_free) struct op_plan plan = { 0 };
	OP_TRY(op_plan_make(&request, &plan));
	if (plan.notice)
		op_warn("%s", plan.notice);
	return job_run(job, &plan, &target);
}

int main(int argc, const char **argv)
{
	struct options opts = { 0 };
	struct job job = { 0 };
	const struct poptOption table[] = {
		{ "system-wide", 's', POPT_ARG_NONE, &opts.system_wide, 0, "count on every CPU",
		  NULL },
		{ "cpu-list", 'C', POPT_ARG_STRING, &opts.cpus, 0,
		  "count on these CPUs, such as 0,2-5", "CPUS" },
		{ "process-list", 'p', POPT_ARG_STRING, &opts.processes, 0,
		  "count for these processes, their threads and new children", "PIDS" },
		{ "thread-list", 'r', POPT_ARG_STRING, &opts.threads, 0, "count for these threads",
		  "TIDS" },
		{ "events", 'e', POPT_ARG_ARGV, &opts.events, 0,
		  "what to count; ophelp lists the names", "NAME[:MASK[:KERNEL[:USER]]],..." },
		{ "metrics", 0, POPT_ARG_ARGV, &opts.metrics, 0,
		  "count what these need, and print them; ophelp --metrics lists them",
		  "NAME|GROUP|NAME=FORMULA,..." },
		{ "separate-cpu", 'c', POPT_ARG_NONE, &opts.separate_cpu, 0, "a count for each CPU",
		  NULL },
		{ "separate-thread", 't', POPT_ARG_NONE, &opts.separate_thread, 0,
		  "a count for each thread", NULL },
		{ "brief-format", 'b', POPT_ARG_NONE, &opts.brief, 0,
		  "print comma-separated values", NULL },
		{ "time-interval", 'i', POPT_ARG_STRING, &opts.interval, 0,
		  "print the counts of each MS milliseconds, and stop after N times", "MS[:N]" },
		{ "output-file", 'f', POPT_ARG_STRING, &job.output, 0, "write the counts there",
		  "FILE" },
		{ "verbose", 'V', POPT_ARG_NONE, &opts.verbose, 0, "say what is opened", NULL },
		POPT_TABLEEND
	};
	op_scoped(op_command_line_free) struct op_command_line line = {
		.table = table,
		.operand_help = "[COMMAND [ARGUMENT...]]",
		.getopt_names = legacy_names,
		.narrowing =
			(const char *const[]){ "cpu-list", "process-list", "thread-list", NULL },
	};
	struct op_error *err = op_options_parse(argc, argv, &line);
	if (!err && !line.finished)
		err = count(&opts, &line.operands, &job);
	op_strings_free(&opts.events);
	op_strings_free(&opts.metrics);
	return op_error_finish(err);
}
