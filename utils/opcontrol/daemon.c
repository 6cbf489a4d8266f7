// Starts oprofiled, finds a running one, and sends it requests.
#include "utils/opcontrol/daemon.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/base/install.h"
#include "libop/base/text.h"

/* How long a daemon that has hung can hold up a script. */
#define REPLY_SECONDS 120
#define SHUTDOWN_SECONDS 15

char *sibling_program(const char *name)
{
	const char *chosen = getenv("OPDIR");
	op_autofree char *path = chosen && *chosen ? op_path_join(chosen, name) : NULL;
	if (path && op_path_exists(path))
		return op_steal(&path);
	op_autofree char *dir = op_install_dir(OP_INSTALL_BIN);
	return op_path_join(dir, name);
}

void daemon_free(struct daemon *daemon)
{
	if (daemon->session)
		op_session_free(daemon->session);
	free(daemon->write_failure);
	*daemon = (struct daemon){ 0 };
}

struct op_error *daemon_find(const char *dir, struct daemon *daemon)
{
	daemon_free(daemon);
	op_auto(op_error) err = op_session_open(dir, false, &daemon->session);
	if (err)
		return op_error_code(err) == ENOENT ? NULL : op_steal(&err);
	return op_lock_inspect(daemon->session, &daemon->lock);
}

static void make_command(const struct settings *settings, const char *verbose,
			 struct op_strings *words)
{
	op_vec_push(words, sibling_program("oprofiled"));
	for (enum setting which = 0; which < SETTING_COUNT; which++) {
		const char *option = setting_facts[which].daemon_option;
		const char *value = settings_get(settings, which);
		if (option && settings_is_set(settings, which) &&
		    !(which == VMLINUX && op_streq(value, "none")))
			op_vec_push(words, op_format("--%s=%s", option, value));
	}
	op_each(event, &settings->events)
		op_vec_push(words, op_format("--event=%s", *event));
	if (!settings->events.len && !settings_is_set(settings, METRICS))
		op_vec_push(words, op_strdup("--event=default"));
	if (verbose)
		op_vec_push(words, op_format("--verbose=%s", verbose));
}

struct op_error *daemon_launch(const struct settings *settings, const char *verbose,
			       struct daemon *daemon)
{
	op_autostrings struct op_strings words = { 0 };
	make_command(settings, verbose, &words);
	if (verbose) {
		op_autofree char *line = op_text_join(&words, " ");
		printf("executing %s\n", line);
	}
	fflush(stdout);
	op_vec_push(&words, NULL);
	pid_t launcher;
	int failure = posix_spawn(&launcher, words.at[0], NULL, NULL, words.at, environ);
	if (failure)
		return op_error_hint(op_error_errno(failure, "%s", words.at[0]),
				     "Couldn't start oprofiled.");
	waitpid(launcher, NULL, 0);

	// Its status does not matter: if it lost the lock to another daemon, that one will do.
	OP_TRY(daemon_find(settings_get(settings, SESSION_DIR), daemon));
	return daemon->lock.held ? NULL : op_error_legacy("Couldn't start oprofiled.");
}

static struct op_error *exchange(struct daemon *daemon, struct op_control_message request,
				 struct op_buffer *packet, struct op_control_message *reply)
{
	unsigned seconds = request.code == OP_CONTROL_SHUTDOWN || request.code == OP_CONTROL_STATUS
				   ? SHUTDOWN_SECONDS
				   : REPLY_SECONDS;
	op_autoclose int fd = -1;
	OP_TRY(op_control_connect(daemon->session, seconds, &fd));
	OP_TRY(op_control_send(fd, request));
	return op_control_receive(fd, packet, reply);
}

struct op_error *daemon_ask(struct daemon *daemon, enum op_control_code request, const char *text)
{
	op_autovec struct op_buffer packet = { 0 };
	struct op_control_message reply = { OP_CONTROL_FAILED, "" };
	struct op_error *err =
		exchange(daemon, (struct op_control_message){ request, text }, &packet, &reply);
	if (err) {
		err = op_error_wrap(err, "process %d holds %s/lock, but does not answer",
				    (int)daemon->lock.pid, daemon->session->dir);
		return op_error_hint(err, "If it is oprofiled, see %s/oprofiled.log.",
				     daemon->session->samples);
	}
	if (reply.code == OP_CONTROL_FAILED)
		return op_error_new("%s", reply.text);
	daemon->was_sampling = reply.code == OP_CONTROL_WAS_SAMPLING;
	free(daemon->write_failure);
	daemon->write_failure = *reply.text ? op_strdup(reply.text) : NULL;
	return NULL;
}

static bool ends_within(int process, int seconds)
{
	struct pollfd ended = { .fd = process, .events = POLLIN };
	return TEMP_FAILURE_RETRY(poll(&ended, 1, seconds * 1000)) > 0;
}

struct op_error *daemon_end(struct daemon *daemon)
{
	// By descriptor, so that no signal can reach a later owner of the pid.
	op_autoclose int process = (int)syscall(SYS_pidfd_open, daemon->lock.pid, 0);
	struct op_error *err = daemon_ask(daemon, OP_CONTROL_SHUTDOWN, NULL);
	int code = op_error_code(err);
	if (process < 0 || (code && code != EAGAIN && code != ENOENT))
		return err;

	// With no socket, someone removed it; the daemon still takes a signal.
	if (code == ENOENT && syscall(SYS_pidfd_send_signal, process, SIGTERM, NULL, 0) != 0)
		return err;
	if (code == EAGAIN || !ends_within(process, SHUTDOWN_SECONDS)) {
		if (syscall(SYS_pidfd_send_signal, process, SIGKILL, NULL, 0) != 0)
			return op_error_first(err, op_error_errno(errno, "ending the daemon"));
		op_warn("the daemon did not end within %d seconds, and was killed",
			SHUTDOWN_SECONDS);
		ends_within(process, SHUTDOWN_SECONDS);
	}
	if (code)
		op_error_free(op_steal(&err));
	OP_TRY(op_error_first(err, op_lock_inspect(daemon->session, &daemon->lock)));
	return daemon_clear_stale(daemon);
}

struct op_error *daemon_clear_stale(struct daemon *daemon)
{
	if (!daemon->lock.stale)
		return NULL;
	fprintf(stderr, "Detected stale lock file. Removing.\n");
	op_auto(op_lock) lock = NULL;
	op_auto(op_error) err = op_lock_take(daemon->session, &lock);
	if (op_error_code(err) == EBUSY) // Another call was quicker, and has started a daemon.
		return op_lock_inspect(daemon->session, &daemon->lock);
	if (!err)
		op_control_remove(daemon->session);
	daemon->lock.stale = false;
	return op_steal(&err);
}
