// Carries out the actions that a call asks for.
#include "utils/opcontrol/actions.h"

#include <errno.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/base/options.h"
#include "libop/base/text.h"
#include "utils/opcontrol/home.h"
#include "utils/opcontrol/setup.h"
#include "utils/opcontrol/status.h"

struct context {
	struct call *call;
	struct home *home;
	struct settings settings;
	struct daemon daemon;
};

static void context_free(struct context *context)
{
	daemon_free(&context->daemon);
	settings_free(&context->settings);
	if (context->home)
		home_free(context->home);
}

static struct op_error *start_daemon(struct context *context)
{
	printf("ATTENTION: Use of opcontrol is discouraged.  Please see the man page for operf.\n");
	OP_TRY(daemon_clear_stale(&context->daemon));
	if (context->daemon.lock.held)
		return NULL;
	if (context->call->verbose) {
		op_autofree char *text = settings_format(&context->settings);
		printf("Parameters used:\n%s", text);
	}
	OP_TRY(setup_announce(&context->settings));
	OP_TRY(daemon_launch(&context->settings, context->call->verbose, &context->daemon));
	printf("Daemon started.\n");
	return NULL;
}

static struct op_error *start(struct context *context)
{
	OP_TRY(start_daemon(context));
	OP_TRY(daemon_ask(&context->daemon, OP_CONTROL_START, NULL));
	printf("Profiler running.\n");
	return NULL;
}

static struct op_error *dump(struct context *context)
{
	if (context->daemon.lock.held)
		return op_error_wrap(daemon_ask(&context->daemon, OP_CONTROL_DUMP, NULL),
				     "dump fail");
	if (context->daemon.lock.stale)
		fprintf(stderr, "dump fail: daemon died during last run ?\n");
	return op_error_legacy(
		"Unable to complete dump of oprofile data: is the oprofile daemon running?");
}

/** --stop, --shutdown and --deinit. */
static struct op_error *stop(struct context *context)
{
	struct daemon *daemon = &context->daemon;
	enum action action = context->call->action;
	OP_TRY(daemon_clear_stale(daemon));
	if (!daemon->lock.held) {
		if (action != ACTION_DEINIT)
			fprintf(stderr, "Daemon not running\n");
		return NULL;
	}
	OP_TRY(action == ACTION_STOP ? daemon_ask(daemon, OP_CONTROL_STOP, NULL)
				     : daemon_end(daemon));
	if (daemon->was_sampling)
		printf("Stopping profiling.\n");
	if (action != ACTION_STOP)
		printf("Killing daemon.\n");
	if (action == ACTION_DEINIT)
		fprintf(stderr, "Unloading oprofile module\n");
	return NULL;
}

/** --reset, or --save as @name. A daemon does it itself, between two writes. */
static struct op_error *end_session(struct daemon *daemon, const char *name)
{
	OP_TRY(daemon_clear_stale(daemon));
	if (daemon->lock.held) {
		OP_TRY(daemon_ask(daemon, name ? OP_CONTROL_SAVE : OP_CONTROL_RESET, name));
		printf("Signalling daemon... done\n");
		return NULL;
	}
	op_auto(op_lock) lock = NULL;
	OP_TRY(op_lock_take(daemon->session, &lock));
	return name ? op_session_save(daemon->session, name) : op_session_reset(daemon->session);
}

static struct op_error *reset(struct context *context)
{
	return context->daemon.session ? end_session(&context->daemon, NULL) : NULL;
}

static struct op_error *save(struct context *context)
{
	const struct op_session *session = context->daemon.session;
	if (session)
		OP_TRY(op_session_check_name(session, context->call->save_name));
	if (session && op_session_has(session, "current"))
		return end_session(&context->daemon, context->call->save_name);
	fprintf(stderr, "%s/samples/current doesn't exist: nothing to save\n",
		settings_get(&context->settings, SESSION_DIR));
	return NULL;
}

static struct op_error *show_status(struct context *context)
{
	status_print(&context->settings, &context->daemon, "/sys");
	return NULL;
}

static struct op_error *(*const actions[])(struct context *context) = {
	[ACTION_START_DAEMON] = start_daemon,
	[ACTION_START] = start,
	[ACTION_DUMP] = dump,
	[ACTION_STOP] = stop,
	[ACTION_SHUTDOWN] = stop,
	[ACTION_DEINIT] = stop,
	[ACTION_RESET] = reset,
	[ACTION_SAVE] = save,
	[ACTION_STATUS] = show_status,
};

static bool can_write_or_create(const char *dir)
{
	if (access(dir, W_OK) == 0)
		return true;
	op_autofree char *parent = op_path_dir(dir);
	return errno == ENOENT && !op_streq(parent, dir) && can_write_or_create(parent);
}

/** Decided before the user's home is touched. */
static struct op_error *check_permission(const struct call *call)
{
	if (geteuid() == 0 || call->action == ACTION_DUMP)
		return NULL;
	op_auto(home) home = NULL;
	op_scoped(settings_free) struct settings saved = { 0 };
	OP_TRY(home_open(false, &home));
	OP_TRY(home_load(home, DAEMONRC, &saved));
	const struct settings *deciding =
		call->changes.values[SESSION_DIR] ? &call->changes : &saved;
	if (can_write_or_create(settings_get(deciding, SESSION_DIR)))
		return NULL;
	return op_error_hint(
		op_error_legacy("Normal users are limited to either '--dump' or '--list-events'."),
		"For more, give --session-dir a folder of your own.");
}

/** Load daemonrc and find its daemon. If that has gone, the changes that waited take effect. */
static struct op_error *load(struct context *context)
{
	OP_TRY(home_load(context->home, DAEMONRC, &context->settings));
	const char *dir = settings_get(&context->settings, SESSION_DIR);
	op_auto(op_error) err = daemon_find(dir, &context->daemon);
	const char *given = context->call->changes.values[SESSION_DIR];
	if (err && (!given || op_streq(given, dir))) // A call may leave a folder that is unusable.
		return op_steal(&err);
	if (context->daemon.lock.held || !home_has(context->home, DAEMONRC_NEW))
		return NULL;
	OP_TRY(home_load(context->home, DAEMONRC_NEW, &context->settings));
	if (context->call->action != ACTION_DUMP)
		OP_TRY(home_promote(context->home));
	return NULL;
}

static bool is_same_folder(const char *one, const char *other)
{
	op_autofree char *first = op_path_resolve(one), *second = op_path_resolve(other);
	return op_streq(first, second);
}

static struct op_error *save_for_next_daemon(struct context *context)
{
	const char *busy = context->daemon.session->dir;
	const char *wanted = context->call->changes.values[SESSION_DIR];
	if (call_starts(context->call) && wanted && !is_same_folder(wanted, busy))
		return op_error_hint(op_error_new("a daemon (pid %d) is already recording in %s",
						  (int)context->daemon.lock.pid, busy),
				     "End it first with opcontrol --shutdown.");

	op_scoped(settings_free) struct settings next = { 0 };
	bool waiting = home_has(context->home, DAEMONRC_NEW);
	OP_TRY(home_load(context->home, waiting ? DAEMONRC_NEW : DAEMONRC, &next));
	settings_merge(&next, &context->call->changes);
	OP_TRY(setup_check(&next));
	op_autofree char *before = settings_format(&context->settings);
	op_autofree char *after = settings_format(&next);
	if (!waiting && call_starts(context->call) && op_streq(before, after))
		return NULL;
	printf("The profiling daemon is currently active, so the new settings are kept\n"
	       "for the next daemon, after opcontrol --shutdown.\n");
	return home_store(context->home, DAEMONRC_NEW, &next);
}

static struct op_error *apply_changes(struct context *context)
{
	struct call *call = context->call;
	if (call->active_domains)
		op_warn("--active-domains has no effect: today's kernels do not say which Xen domain "
			"a sample is from, so other domains show as [guest-kernel] and [guest-user]");
	if (call->setup && context->daemon.lock.held)
		return save_for_next_daemon(context);

	settings_merge(&context->settings, &call->changes);
	OP_TRY(daemon_find(settings_get(&context->settings, SESSION_DIR), &context->daemon));
	if (!call->setup)
		return NULL;
	OP_TRY(setup_check(&context->settings));
	return home_store(context->home, DAEMONRC, &context->settings);
}

static struct op_error *list_events(void)
{
	op_autofree char *ophelp = sibling_program("ophelp");
	execl(ophelp, "ophelp", NULL);
	return op_error_errno(errno, "%s", ophelp);
}

struct op_error *perform_call(struct call *call)
{
	if (call->action == ACTION_HELP)
		call_print_help();
	if (call->action == ACTION_VERSION)
		op_print_version("opcontrol");
	if (call->action == ACTION_HELP || call->action == ACTION_VERSION)
		return NULL;
	if (call->action == ACTION_LIST_EVENTS)
		return list_events();

	OP_TRY(check_permission(call));
	op_scoped(context_free) struct context context = { .call = call };
	OP_TRY(home_open(call->action != ACTION_DUMP, &context.home));
	OP_TRY(load(&context));
	OP_TRY(apply_changes(&context));
	return actions[call->action] ? actions[call->action](&context) : NULL;
}
