// The signals that end a recording, and how a command that is still running is ended with it.
#pragma once

#include "libop/base/child.h"

struct op_signal {
	int number; // 0 for none.
	bool from_terminal; // So the whole foreground process group has it.
};

/** Hold back each signal that would end this process, and make *@ret readable when one comes. */
OP_CHECKED struct op_error *op_signals_catch(int *ret);
/** Take the next signal from that descriptor. */
struct op_signal op_signals_read(int fd);
/** Die of @signal, unless it is one of the usual ways to stop a recording, or none. */
void op_signal_pass_on(struct op_signal signal);

/**
 * Kill @command, after a moment to clean up if it handles @signal, or SIGTERM if there is none.
 * Another signal on @fd cuts that short. Returns whether it had that moment.
 */
bool op_command_end(const struct op_child *command, struct op_signal signal, int fd);
