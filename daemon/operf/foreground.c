#include "daemon/operf/foreground.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/host/proc.h"
#include "daemon/log.h"
#include "libop/base/child.h"
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/session/lock.h"

#define DEFAULT_SESSION_DIR "oprofile_data"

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
	int process_end; // For --pid.
	int signals;
	struct op_sampler *sampler;
	struct op_session *session;
	struct op_lock *lock; // Held while the last profile waits to be moved aside.
	int stream;
	bool interrupted;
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
	op_close(&r->process_end);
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
	int targets = !!options->command + !!options->pid + !!options->system_wide;
	if (targets > 1 || (!targets && !options->recording.cgroup))
		return op_error_hint(
			op_error_new("give exactly one of COMMAND, --pid and --system-wide"),
			"Run 'operf --help' for the options.");
	if (options->pid && options->recording.cgroup)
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
		.target = options->command ? OP_TARGET_COMMAND
			  : options->pid   ? OP_TARGET_PROCESS
					   : OP_TARGET_SYSTEM,
		.depth = options->callgraph ? OP_WHOLE_STACKS : 0,
		.separate = OP_SEPARATE_LIB | OP_SEPARATE_KERNEL |
			    (options->separate_thread ? OP_SEPARATE_THREAD : 0) |
			    (options->separate_cpu ? OP_SEPARATE_CPU : 0),
		.kernel_alias = r->vmlinux ? r->vmlinux : "/proc/kallsyms",
	};
	OP_TRY(op_recording_options_apply(&options->recording, &r->config, &r->max_size));
	const struct op_plan_request request = {
		.specs = options->events,
		.callgraph = options->callgraph,
		.event_lists = true,
		.stack_copies = op_copies_stacks(&r->config),
	};
	return op_plan_make(&request, &r->plan);
}

static struct op_error *find_process(struct recording *r)
{
	uint64_t pid;
	if (!op_parse_u64(r->options->pid, 10, &pid) || !pid || pid > INT32_MAX)
		return op_error_new("--pid=%s: expected a process id", r->options->pid);
	op_proc_status((uint32_t)pid, "Tgid:", &pid); // A thread stands for its process.
	r->config.pid = (pid_t)pid;
	r->process_end = (int)syscall(SYS_pidfd_open, r->config.pid, 0);
	if (r->process_end < 0 && errno == ENOSYS)
		op_warn("this kernel cannot tell us when the process ends; interrupt operf then");
	else if (r->process_end < 0)
		return op_error_hint(op_error_errno(errno, "--pid=%s", r->options->pid),
				     "Look up the id of a running process with ps or pgrep.");
	return NULL;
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

static struct op_error *catch_signals(struct recording *r)
{
	struct sigaction hangup;
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	// Under nohup, it stays ignored.
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&set, SIGHUP);
	sigprocmask(SIG_BLOCK, &set, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	r->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	return r->signals < 0 ? op_error_hint(op_error_errno(errno, "catching signals"),
					      "Raise the limit on open files (ulimit -n).")
			      : NULL;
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

// These two are the last step of all, so that no other failure costs the profile that was there.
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

static void announce(const struct recording *r)
{
	if (r->plan.notice)
		fprintf(stderr, "operf: %s\n", r->plan.notice);
	if (!r->config.depth && (r->options->recording.unwind || r->options->recording.stack_size))
		op_warn("no stacks are taken without --callgraph");
	if (op_sampler_stats(r->sampler).kernel_refused)
		fputs("operf: kernel time is missing from this profile: sampling it needs root, or kernel.perf_event_paranoid at 1 or below\n",
		      stderr);
	if (!r->options->command) {
		FILE *out = streams_to_stdout(r) ? stderr : stdout;
		fprintf(out, "operf: Press Ctl-c or 'kill -SIGINT %d' to stop profiling\n",
			(int)getpid());
		fflush(out);
	}
	fputs("operf: Profiler started\n", stderr);
}

static struct op_error *start(struct recording *r)
{
	OP_TRY(configure(r));
	if (r->options->pid)
		OP_TRY(find_process(r));
	if (r->options->command)
		OP_TRY(hold_command(r));
	OP_TRY(catch_signals(r));
	OP_TRY(open_sampler(r));
	OP_TRY(r->options->stream ? open_stream(r) : open_session(r));
	OP_TRY(op_sampler_start(r->sampler));
	announce(r);
	if (r->options->command)
		OP_TRY(op_child_release(&r->child));
	return r->session ? start_session(r) : start_stream(r);
}

static uint64_t nanoseconds(struct timeval time)
{
	return (uint64_t)time.tv_sec * OP_SECOND + (uint64_t)time.tv_usec * 1000;
}

static struct op_error *record(struct recording *r)
{
	struct pollfd ends[] = {
		{ r->signals, POLLIN, 0 },
		{ r->options->command ? r->child.end_fd : r->process_end, POLLIN, 0 },
		{ r->stream, 0, 0 }, // Its reader may leave.
	};
	struct op_error *err = op_sampler_run(r->sampler, ends, OP_ARRAY_LEN(ends));
	r->interrupted = err || ends[0].revents || ends[2].revents;
	op_sampler_stop(r->sampler);
	if (r->options->command) {
		if (r->interrupted)
			op_child_signal(&r->child, SIGKILL);
		err = op_error_first(err, op_child_wait(&r->child));
	}
	if (r->config.target == OP_TARGET_COMMAND)
		op_sampler_account(r->sampler, nanoseconds(r->child.usage.ru_utime),
				   nanoseconds(r->child.usage.ru_stime));
	err = op_error_first(err, op_sampler_detach(r->sampler));
	if (op_error_code(err) != EPIPE)
		return op_error_status(op_error_wrap(err, "the profile is incomplete"),
				       EXIT_RECORDING_FAILED);
	op_error_free(err);
	r->interrupted = true;
	return NULL;
}

static void summarise(const struct recording *r)
{
	struct op_sampler_stats stats = op_sampler_stats(r->sampler);
	const struct op_planned_event *event = &r->plan.events.at[0];
	if (stats.kernel_hidden)
		fputs("Kernel profiling is not possible with current system config.\n", stderr);
	if (stats.lost)
		op_warn("%" PRIu64
			" samples were lost because the rings were full; a larger count takes fewer",
			stats.lost);
	else if (!stats.samples)
		op_warn("no sample was taken: the run was too short or too idle for one every %" PRIu64
			" %s; try a smaller count, such as --events=%s:%" PRIu64,
			event->count, event->clock ? "ns" : "events", event->name,
			OP_MAX(event->count / 10, event->clock ? 10000U : 1U));
	if (r->options->verbose)
		fprintf(stderr,
			"operf: %" PRIu64 " samples, %" PRIu64 " in the kernel, %" PRIu64
			" in no mapping, %" PRIu64 " with a stack cut short\n",
			stats.samples, stats.kernel_samples, stats.unmapped, stats.truncated);
	op_log_statistics(&stats);
}

static struct op_error *command_outcome(const struct recording *r)
{
	int status = r->child.status;
	if (!r->options->command || r->interrupted || status == 0)
		return NULL;
	struct op_error *err =
		WIFEXITED(status)
			? op_error_legacy("profiled app exited with the following status: %d",
					  WEXITSTATUS(status))
			: op_error_legacy("profiled app killed by signal %d", WTERMSIG(status));
	return op_error_hint(
		err,
		"WARNING: Profile results may be incomplete, since the command ended abnormally.");
}

struct op_error *op_foreground_run(const struct op_foreground_options *options)
{
	op_scoped(recording_free) struct recording r = {
		.options = options, .process_end = -1, .signals = -1, .stream = -1
	};
	OP_TRY(start(&r));
	OP_TRY(record(&r));
	summarise(&r);
	OP_TRY(command_outcome(&r));
	fputs("\nProfiling done.\n", stderr);
	return NULL;
}
