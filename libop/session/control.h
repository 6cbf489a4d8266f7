/*
 * How opcontrol talks to oprofiled: one request and one reply, a packet each, on the socket
 * `control` in the session folder. Both are a version byte, a code byte and a NUL-terminated text.
 */
#pragma once

#include "libop/base/buffer.h"
#include "libop/session/session.h"

#define OP_CONTROL_MAX_PACKET 8192

/** The numbers are sent. */
enum op_control_code {
	/* Requests. */
	OP_CONTROL_STATUS,
	OP_CONTROL_START,
	OP_CONTROL_STOP,
	OP_CONTROL_DUMP,
	OP_CONTROL_RESET,
	OP_CONTROL_SAVE, // The text is the name.
	OP_CONTROL_SHUTDOWN,
	/* Replies: what the daemon was doing before. The text says why it cannot write, if so. */
	OP_CONTROL_WAS_PAUSED,
	OP_CONTROL_WAS_SAMPLING,
	OP_CONTROL_FAILED, // The text says why.
	OP_CONTROL_CODE_COUNT,
};

struct op_control_message {
	enum op_control_code code;
	const char *text; // Borrowed from the packet. NULL is sent as "".
};

OP_CHECKED struct op_error *op_control_decode(const void *packet, size_t size,
					      struct op_control_message *ret);

/** Never waits, and cuts a text that does not fit. */
OP_CHECKED struct op_error *op_control_send(int fd, struct op_control_message message);
/** Receive into @packet. ECONNRESET if the other side has gone. */
OP_CHECKED struct op_error *op_control_receive(int fd, struct op_buffer *packet,
					       struct op_control_message *ret);

/** For the holder of the lock: a non-blocking socket that any user may connect to. */
OP_CHECKED struct op_error *op_control_listen(const struct op_session *session, int *ret);
void op_control_remove(const struct op_session *session);
/** On this socket, a receive that has waited for @seconds fails with EAGAIN. */
OP_CHECKED struct op_error *op_control_connect(const struct op_session *session, unsigned seconds,
					       int *ret);
