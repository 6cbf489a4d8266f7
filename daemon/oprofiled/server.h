// The daemon's loop: it samples until a request or a signal comes, and answers it.
#pragma once

#include "daemon/oprofiled/state.h"

struct server;

/** Hold back the signals that the server will read. This comes before any thread is started. */
void server_block_signals(void);
/** Listen in the session of @recorder, which is borrowed. */
OP_CHECKED struct op_error *server_open(struct recorder *recorder, struct server **ret);
/** Returns when the daemon is to end, with the recorder finished. */
OP_CHECKED struct op_error *server_run(struct server *server);
void server_free(struct server *server);
OP_DEFINE_AUTO(server);
