// Setting up operf's target and output, recording until something ends it, and finishing.
#include "daemon/operf/foreground.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "daemon/log.h"
#include "daemon/operf/messages.h"
#include "daemon/operf/signals.h"
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/session/lock.h"

#define DEFAULT_SESSION_DIR "oprofile_data"
#define MAX_DURATION 1e9

enum {
	EXIT_RECORDING_FAILED = 2
};

struct recording {
	const struct op_foreground_options *options;
	struct op_plan plan;
	struct op_sampler_config config;
	uint64_t max_size;
	char *vmlinux;

	struct op_child child;
	uint64_t released_at, command_ns;
	struct op_processes processes;
	int signals;
	uint64_t duration_ns;
	int timer; // For --duration.
	struct op_sampler *sampler;
	struct op_session *session;
	struct op_lock *lock; // Held while the last profile waits to be moved aside.
	int stream;
	bool interrupted; // The recording ended before its target did,
	struct op_signal signal; // perhaps by this.
};

static void recording_free(struct recording *r)
{
	op_child_free(&r->child);
	if (r->sampler)
		op_sampler_free(r->sampler);
	op_log_close();
	if (r->lock)
		op_lock_free(r->lock);
	if (r->session)
		op_session_free(r->session);
	op_processes_free(&r->processes);
	op_close(&r->timer);
	op_close(&r->signals);
	if (r->stream != STDOUT_FILENO)
		op_close(&r->stream);
	op_plan_free(&r->plan);
	free(r->vmlinux);
}

static bool streams_to_stdout(const struct recording *r)
{
	return op_streq(r->options->stream, "-");
}

static struct op_error *check_combination(const struct op_foreground_options *options)
{
	int targets = !!options->command + !!options->pids->len + !!options->system_wide;
	if (targets > 1 || (!targets && !options->recording.cgroup))
		return op_error_hint(
			op_error_new("give exactly one of COMMAND, --pid and --system-wide"),
			"Run 'operf --help' for the options.");
	if (options->children && !options->pids->len)
		return op_error_new(
			"--children goes with --pid; a command's children are always profiled");
	if (options->pids->len && options->recording.cgroup)
		return op_error_new(
			"--pid and --cgroup both choose whom to profile; give one of them");
	if (options->stream && options->session_dir)
		return op_error_new(
			"--stream and --session-dir both say where the profile goes; give one of them");
	if (options->session_dir && !op_path_is_dir(options->session_dir))
		return op_error_new("--session-dir=%s: no such folder; create it first",
				    options->session_dir);
	if (options->vmlinux && access(options->vmlinux, R_OK) != 0)
		return op_error_errno(errno, "--vmlinux=%s", options->vmlinux);
	return NULL;
}

static struct op_error *configure(struct recording *r)
{
	const struct op_foreground_options *options = r->options;
	OP_TRY(check_combination(options));
	r->vmlinux = options->vmlinux ? op_path_resolve(options->vmlinux) : NULL;
	r->config = (struct op_sampler_config){
		.plan = &r->plan,
		.target = options->command     ? OP_TARGET_COMMAND
			  : options->pids->len ? OP_TARGET_PROCESS
					       : OP_TARGET_SYSTEM,
		.pids = &r->processes.pids,
		.depth = options->callgraph ? OP_WHOLE_STACKS : 0,
		.separate = OP_SEPARATE_LIB | OP_SEPARATE_KERNEL |
			    (options->separate_thread ? OP_SEPARATE_THREAD : 0) |
			    (options->separate_cpu ? OP_SEPARATE_CPU : 0),
		.kernel_alias = r->vmlinux ? r->vmlinux : "/proc/kallsyms",
	};
	r->max_size = OP_DEFAULT_MAX_SIZE;
	OP_TRY(op_recording_options_apply(&options->recording, &r->config, &r->max_size));
	if (options->duration &&
	    !op_parse_seconds(options->duration, MAX_DURATION, &r->duration_ns))
		return op_error_new("--duration=%s: expected a number of seconds, from 0.001",
				    options->duration);
	const struct op_plan_request request = {
		.specs = options->events,
		.metrics = options->metrics,
		.whole_machine = options->system_wide,
		.callgraph = options->callgraph,
		.wall = options->wall,
		.event_lists = true,
		.warn_of_cost = true,
		.warnings = &op_program_warnings,
		.stack_copies = op_copies_stacks(&r->config),
	};
	return op_plan_make(&request, &r->plan);
}

static struct op_error *hold_command(struct recording *r)
{
	const char *name = r->options->command[0];
	op_autofree char *program = op_child_find(name);
	if (!program)
		return op_error_new(
			"%s: no such program, or it may not be run; check the name, or give its path",
			name);
	OP_TRY(op_child_hold(r->options->command,
			     streams_to_stdout(r) ? STDERR_FILENO : STDOUT_FILENO, &r->child));
	r->config.pid = r->child.pid;
	return NULL;
}

static struct op_error *open_sampler(struct recording *r)
{
	struct op_error *err = op_sampler_open(&r->config, &r->sampler);
	if (op_error_code(err) == EACCES && r->config.target == OP_TARGET_SYSTEM)
		return op_error_hint(
			err,
			"To do system-wide profiling, either you must be root or that setting must be 0 or -1.");
	return err;
}

static struct op_error *open_stream(struct recording *r)
{
	const char *path = r->options->stream;
	if (streams_to_stdout(r))
		r->stream = STDOUT_FILENO;
	else
		OP_TRY(op_file_open(path, O_WRONLY | O_CREAT | (r->options->append ? O_APPEND : 0),
				    &r->stream));
	struct op_writer *writer = NULL;
	OP_TRY(op_writer_open_stream(r->stream, streams_to_stdout(r) ? "standard output" : path,
				     &writer));
	op_sampler_attach(r->sampler, writer);
	return NULL;
}

static struct op_error *open_session(struct recording *r)
{
	const char *dir = r->options->session_dir ? r->options->session_dir : DEFAULT_SESSION_DIR;
	struct op_error *err = op_session_open(dir, true, &r->session);
	if (!err && faccessat(r->session->samples_fd, ".", W_OK, AT_EACCESS) != 0)
		err = op_error_errno(errno, "%s", r->session->samples);
	if (!err)
		err = op_log_open(r->session, "operf.log");
	if (op_error_code(err) == EMFILE)
		return op_error_hint(err, "Raise the limit on open files (ulimit -n).");
	OP_TRY(op_error_hint(err, "Choose a folder that you can write to with --session-dir."));
	// A daemon's session is not ours to move, and that must be known before the command runs.
	bool replaces = !r->options->append && op_session_has(r->session, "current");
	return replaces ? op_lock_take(r->session, &r->lock) : NULL;
}

// These two come last in the start, so that no other failure destroys the previous profile.
static struct op_error *start_stream(struct recording *r)
{
	bool replaces = !r->options->append && !streams_to_stdout(r);
	if (replaces && ftruncate(r->stream, 0) != 0 && errno != EINVAL) // A pipe or a device.
		return op_error_errno(errno, "%s", r->options->stream);
	return NULL;
}

static struct op_error *start_session(struct recording *r)
{
	if (r->lock) {
		OP_TRY(op_session_discard(r->session, "previous"));
		OP_TRY(op_session_save(r->session, "previous"));
		op_lock_free(op_steal(&r->lock));
	}
	struct op_writer *writer = NULL;
	OP_TRY(op_session_open_writer(r->session, r->max_size, &op_program_warnings, &writer));
	op_sampler_attach(r->sampler, writer);
	op_log_dated("operf started");
	return NULL;
}

static struct op_error *start_timer(struct recording *r)
{
	const struct itimerspec once = { .it_value = op_timespec(r->duration_ns) };
	r->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (r->timer < 0 || timerfd_settime(r->timer, 0, &once, NULL) != 0)
		return op_error_errno(errno, "--duration");
	return NULL;
}

static struct op_run_facts facts_of(const struct recording *r)
{
	return (struct op_run_facts){ r->options, &r->config,	 op_sampler_stats(r->sampler),
				      &r->child,  &r->processes, r->command_ns };
}

static struct op_error *start(struct recording *r)
{
	OP_TRY(configure(r));
	if (r->options->pids->len)
		OP_TRY(op_processes_find(r->options->pids, r->options->children, &r->processes));
	if (r->options->command)
		OP_TRY(hold_command(r));
	OP_TRY(op_signals_catch(&r->signals));
	OP_TRY(open_sampler(r));
	OP_TRY(r->options->stream ? open_stream(r) : open_session(r));
	OP_TRY(op_sampler_start(r->sampler));
	if (r->duration_ns)
		OP_TRY(start_timer(r));
	struct op_run_facts facts = facts_of(r);
	op_announce_start(&facts);
	r->released_at = op_clock_now(CLOCK_MONOTONIC);
	if (r->options->command)
		OP_TRY(op_child_release(&r->child));
	return r->session ? start_session(r) : start_stream(r);
}

static struct op_error *sample_until_the_end(struct recording *r)
{
	enum {
		TARGET,
		SIGNAL,
		TIMER,
		READER
	};
	struct pollfd ends[] = {
		[TARGET] = { r->child.end_fd, POLLIN },
		[SIGNAL] = { r->signals, POLLIN },
		[TIMER] = { r->timer, POLLIN },
		[READER] = { r->stream }, // POLLERR, once a pipe's reader has left.
	};
	struct op_error *err;
	do {
		if (!r->options->command)
			ends[TARGET].fd = op_processes_end_fd(&r->processes);
		err = op_sampler_run(r->sampler, ends, OP_ARRAY_LEN(ends));
		r->interrupted =
			err || ends[SIGNAL].revents || ends[TIMER].revents || ends[READER].revents;
	} while (!r->interrupted && !r->options->command && op_processes_next(&r->processes));
	r->signal = op_signals_read(r->signals);
	op_sampler_stop(r->sampler);
	return err;
}

static struct op_error *finish_command(struct recording *r)
{
	bool ran_on = r->interrupted && op_command_end(&r->child, r->signal, r->signals);
	OP_TRY(op_child_wait(&r->child));
	r->command_ns = r->interrupted ? 0 : op_clock_now(CLOCK_MONOTONIC) - r->released_at;
	if (r->config.target == OP_TARGET_COMMAND && !ran_on)
		op_sampler_account(r->sampler, op_timeval_ns(r->child.usage.ru_utime),
				   op_timeval_ns(r->child.usage.ru_stime));
	return NULL;
}

static struct op_error *record(struct recording *r)
{
	struct op_error *err = sample_until_the_end(r);
	if (r->options->command)
		err = op_error_first(err, finish_command(r));
	err = op_error_first(err, op_sampler_detach(r->sampler));
	if (op_error_code(err) != EPIPE)
		return op_error_status(op_error_wrap(err, "the profile is incomplete"),
				       EXIT_RECORDING_FAILED);
	op_error_free(err);
	r->interrupted = true;
	return NULL;
}

static struct op_error *run(struct recording *r)
{
	OP_TRY(start(r));
	OP_TRY(record(r));
	struct op_run_facts facts = facts_of(r);
	op_summarise_run(&facts);
	if (!r->interrupted)
		OP_TRY(op_command_outcome(&r->child));
	fputs("\nProfiling done.\n", stderr);
	return NULL;
}

struct op_error *op_foreground_run(const struct op_foreground_options *options)
{
	struct recording r = { .options = options, .signals = -1, .timer = -1, .stream = -1 };
	struct op_error *err = run(&r);
	recording_free(&r);
	op_signal_pass_on(r.signal);
	return err;
}
