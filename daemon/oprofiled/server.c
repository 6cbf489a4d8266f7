// Takes requests from the control socket, and signals, between passes of the sampler.
#include "daemon/oprofiled/server.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/log.h"
#include "libop/session/control.h"

#define MAX_CLIENTS 16
#define STATISTICS_SECONDS 600

/** The order of the descriptors that are polled. Clients follow, oldest first. */
enum {
	SIGNALS,
	LISTENER,
	FIRST_CLIENT
};

struct server {
	struct recorder *recorder;
	struct OP_VEC(struct pollfd) fds;
	bool shut_down, terminated;
};

static sigset_t handled_signals(void)
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGTERM, SIGALRM };
	sigset_t set;
	sigemptyset(&set);
	for (size_t i = 0; i < OP_ARRAY_LEN(numbers); i++)
		sigaddset(&set, numbers[i]);
	return set;
}

void server_block_signals(void)
{
	sigset_t set = handled_signals();
	sigprocmask(SIG_SETMASK, &set, NULL);
	static const int ignored[] = { SIGUSR1, SIGUSR2, SIGPIPE, SIGXFSZ };
	for (size_t i = 0; i < OP_ARRAY_LEN(ignored); i++)
		signal(ignored[i], SIG_IGN);
}

struct op_error *server_open(struct recorder *recorder, struct server **ret)
{
	sigset_t set = handled_signals();
	op_autoclose int signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	if (signals < 0)
		return op_error_errno(errno, "signalfd");
	int listener = -1;
	OP_TRY(op_control_listen(recorder->session, &listener));
	struct server *server = *ret = op_new(struct server);
	server->recorder = recorder;
	op_vec_push(&server->fds, { .fd = op_steal_fd(&signals), .events = POLLIN });
	op_vec_push(&server->fds, { .fd = listener, .events = POLLIN });
	return NULL;
}

void server_free(struct server *server)
{
	op_control_remove(server->recorder->session);
	op_each(entry, &server->fds)
		op_close(&entry->fd);
	op_vec_free(&server->fds);
	free(server);
}

static bool is_owner(int client)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);
	return getsockopt(client, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
	       (peer.uid == 0 || peer.uid == geteuid());
}

static void drop_client(struct server *server, size_t index)
{
	op_close(&server->fds.at[index].fd);
	(void)op_vec_splice(&server->fds, index, 1, 0);
}

static void accept_client(struct server *server)
{
	// Anyone may connect and say nothing. They give way, so that the owner is always heard.
	if (server->fds.len == FIRST_CLIENT + MAX_CLIENTS) {
		size_t index = FIRST_CLIENT;
		while (index < server->fds.len && is_owner(server->fds.at[index].fd))
			index++;
		drop_client(server, index < server->fds.len ? index : FIRST_CLIENT);
	}
	int fd = accept4(server->fds.at[LISTENER].fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	if (fd >= 0)
		op_vec_push(&server->fds, { .fd = fd, .events = POLLIN });
}

static struct op_error *perform(struct server *server, struct op_control_message request)
{
	struct recorder *recorder = server->recorder;
	if (recorder->arguments->verbose)
		op_log("request %d %s", request.code, request.text);
	switch (request.code) {
	case OP_CONTROL_STATUS:
		return NULL;
	case OP_CONTROL_START:
		return recorder_start(recorder);
	case OP_CONTROL_STOP:
		return recorder_stop(recorder);
	case OP_CONTROL_DUMP:
		return recorder_dump(recorder);
	case OP_CONTROL_RESET:
		return recorder_reset(recorder);
	case OP_CONTROL_SAVE:
		return recorder_save(recorder, request.text);
	case OP_CONTROL_SHUTDOWN:
		server->shut_down = true;
		return recorder_finish(recorder);
	default:
		return op_error_new("the control message is not a request");
	}
}

static void answer(struct server *server, int client)
{
	op_autovec struct op_buffer packet = { 0 };
	struct op_control_message request;
	struct op_control_message reply = { .code = server->recorder->sampling
							    ? OP_CONTROL_WAS_SAMPLING
							    : OP_CONTROL_WAS_PAUSED };
	op_auto(op_error) err = op_control_receive(client, &packet, &request);
	if (!err && request.code != OP_CONTROL_DUMP && !is_owner(client))
		err = op_error_new("only the user who started the daemon may do more than --dump");
	else if (!err && (err = perform(server, request)) && is_owner(client))
		op_warn("%s", op_error_message(err));

	if (err)
		reply = (struct op_control_message){ OP_CONTROL_FAILED, op_error_message(err) };
	else if (request.code == OP_CONTROL_STATUS)
		reply.text = recorder_write_failure(server->recorder);
	op_error_free(op_control_send(client, reply)); // It need not have waited.
}

static void take_signal(struct server *server)
{
	struct signalfd_siginfo info;
	if (read(server->fds.at[SIGNALS].fd, &info, sizeof(info)) != sizeof(info))
		return;
	if (info.ssi_signo == SIGHUP) {
		op_warn_error(recorder_reopen(server->recorder));
	} else if (info.ssi_signo == SIGALRM) {
		op_warn_error(recorder_dump(server->recorder));
		recorder_log_progress(server->recorder);
		alarm(STATISTICS_SECONDS);
	} else {
		server->terminated = true;
	}
}

static void take_what_is_ready(struct server *server)
{
	if (server->fds.at[SIGNALS].revents)
		take_signal(server);
	for (size_t i = FIRST_CLIENT; i < server->fds.len && !server->shut_down;) {
		if (server->fds.at[i].revents) {
			answer(server, server->fds.at[i].fd);
			drop_client(server, i);
		} else {
			i++;
		}
	}
	if (server->fds.at[LISTENER].revents)
		accept_client(server);
}

struct op_error *server_run(struct server *server)
{
	struct op_error *err = NULL;
	alarm(STATISTICS_SECONDS);
	while (!err && !server->shut_down && !server->terminated) {
		err = op_sampler_run(server->recorder->sampler, server->fds.at, server->fds.len);
		if (!err)
			take_what_is_ready(server);
	}
	if (server->shut_down)
		return NULL;
	err = op_error_first(err, recorder_finish(server->recorder));
	return err ? err : op_error_legacy("%s", ""); // OProfile's daemon exits 1 on SIGTERM.
}
