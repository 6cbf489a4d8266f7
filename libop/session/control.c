// The control socket, and the packets that go over it.
#include "libop/session/control.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "libop/base/cursor.h"
#include "libop/base/file.h"

#define NAME "control"
#define PROTOCOL 1

struct op_error *op_control_decode(const void *packet, size_t size, struct op_control_message *ret)
{
	struct op_cursor c = op_cursor_over(packet, size, false);
	unsigned version = op_cursor_u8(&c), code = op_cursor_u8(&c);
	const char *text = op_cursor_string(&c);
	if (size && version != PROTOCOL)
		return op_error_new(
			"control message of version %u, not %d: opcontrol and oprofiled "
			"are from different releases",
			version, PROTOCOL);
	OP_TRY(op_cursor_error(&c, "control message"));
	if (code >= OP_CONTROL_CODE_COUNT || op_cursor_left(&c))
		return op_error_new("malformed control message");
	*ret = (struct op_control_message){ (enum op_control_code)code, text };
	return NULL;
}

struct op_error *op_control_send(int fd, struct op_control_message message)
{
	op_autovec struct op_buffer packet = { 0 };
	op_vec_push(&packet, PROTOCOL);
	op_vec_push(&packet, (uint8_t)message.code);
	op_buffer_printf(&packet, "%.*s", OP_CONTROL_MAX_PACKET - 3,
			 message.text ? message.text : "");
	op_vec_push(&packet, 0);
	if (send(fd, packet.at, packet.len, MSG_NOSIGNAL | MSG_DONTWAIT) < 0)
		return op_error_errno(errno, "sending a control message");
	return NULL;
}

struct op_error *op_control_receive(int fd, struct op_buffer *packet,
				    struct op_control_message *ret)
{
	packet->len = 0;
	op_vec_reserve(packet, OP_CONTROL_MAX_PACKET);
	ssize_t got = TEMP_FAILURE_RETRY(recv(fd, packet->at, OP_CONTROL_MAX_PACKET, 0));
	if (got <= 0)
		return op_error_errno(got ? errno : ECONNRESET, "receiving a control message");
	packet->len = (size_t)got;
	return op_control_decode(packet->at, packet->len, ret);
}

/** By way of a descriptor, since an address holds only 107 bytes of a path. */
static struct sockaddr_un address_of(int fd, const char *name)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	op_autofree char *path = op_fd_path(fd, name);
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	return address;
}

struct op_error *op_control_listen(const struct op_session *session, int *ret)
{
	op_control_remove(session);
	op_autoclose int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address = address_of(session->fd, NAME);
	mode_t mask = umask(0111); // Unlike a chmod() afterwards, this cannot land on another file.
	bool bound = fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0;
	umask(mask);
	if (!bound || listen(fd, SOMAXCONN) != 0)
		return op_error_errno(errno, "making the socket %s/" NAME, session->dir);
	*ret = op_steal_fd(&fd);
	return NULL;
}

void op_control_remove(const struct op_session *session)
{
	unlinkat(session->fd, NAME, 0);
}

struct op_error *op_control_connect(const struct op_session *session, unsigned seconds, int *ret)
{
	op_autoclose int file = openat(session->fd, NAME, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (file < 0)
		return op_error_errno(errno, "%s/" NAME, session->dir);
	op_autoclose int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = address_of(file, "");
	struct timeval limit = { .tv_sec = (time_t)seconds };
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)) != 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit)) != 0 ||
	    connect(fd, (struct sockaddr *)&address, sizeof(address)) != 0)
		return op_error_errno(errno, "connecting to %s/" NAME, session->dir);
	*ret = op_steal_fd(&fd);
	return NULL;
}
