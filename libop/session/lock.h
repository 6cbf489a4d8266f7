/*
 * A session's `lock`. Scripts read the pid in it, but what counts is the kernel's lock on the file,
 * which ends with its holder however that dies, and is not fooled by a pid that was used again.
 *
 * It is a POSIX lock: a child does not inherit it, and its holder must not call op_lock_inspect().
 */
#pragma once

#include <sys/types.h>

#include "libop/session/session.h"

struct op_lock;

struct op_lock_state {
	bool held;
	bool stale; // There is a file, but nobody holds it.
	pid_t pid; // The holder; 0 if it is in another pid namespace.
};

/** Look at the lock. If its holder has not yet announced itself, wait until it does or goes. */
OP_CHECKED struct op_error *op_lock_inspect(const struct op_session *session,
					    struct op_lock_state *ret);

/** Take the lock, or a stale one's place; EBUSY if it is held. @session must outlive it. */
OP_CHECKED struct op_error *op_lock_take(const struct op_session *session, struct op_lock **ret);
/** For a holder that stays: write its pid, and let go those who wait in op_lock_inspect(). */
OP_CHECKED struct op_error *op_lock_announce(struct op_lock *lock);
/** Removes the file. */
void op_lock_free(struct op_lock *lock);
OP_DEFINE_AUTO(op_lock);
