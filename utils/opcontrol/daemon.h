// The daemon of one session folder, as opcontrol sees it.
#pragma once

#include "libop/session/control.h"
#include "libop/session/lock.h"
#include "utils/opcontrol/settings.h"

/** Zeroed means that there is no folder, and so no daemon. */
struct daemon {
	struct op_session *session;
	struct op_lock_state lock;

	/* From its last reply. */
	bool was_sampling;
	char *write_failure;
};

/** Look in @dir, replacing what @daemon held. */
OP_CHECKED struct op_error *daemon_find(const char *dir, struct daemon *daemon);
void daemon_free(struct daemon *daemon);

/** Run oprofiled with @settings, and find it. */
OP_CHECKED struct op_error *daemon_launch(const struct settings *settings, const char *verbose,
					  struct daemon *daemon);
/** Returns when the daemon has done it. */
OP_CHECKED struct op_error *daemon_ask(struct daemon *daemon, enum op_control_code request,
				       const char *text);
/** Returns when the process has ended, which it does even if there is an error. */
OP_CHECKED struct op_error *daemon_end(struct daemon *daemon);
/** Remove the lock and socket that a killed daemon left, and say so. */
OP_CHECKED struct op_error *daemon_clear_stale(struct daemon *daemon);

/** The path of one of our programs: in $OPDIR if it is there. The caller frees it. */
OP_ALLOCATES char *sibling_program(const char *name);
