// The daemon's state, and what a request or a signal can do to it.
#pragma once

#include "daemon/oprofiled/arguments.h"
#include "libop/session/lock.h"

/** Zeroed means closed. */
struct recorder {
	const struct oprofiled_arguments *arguments;
	struct op_session *session;
	struct op_lock *lock;
	struct op_sampler *sampler;
	bool sampling;
	char *detached; // Why the sampler has no writer; NULL while it has one.
	uint64_t samples_logged;
};

/** Lock the session and get ready to sample, paused. The caller closes @recorder either way. */
OP_CHECKED struct op_error *recorder_open(struct recorder *recorder,
					  const struct oprofiled_arguments *arguments);
/** Stop, and store and seal all that was sampled. */
OP_CHECKED struct op_error *recorder_finish(struct recorder *recorder);
void recorder_close(struct recorder *recorder);

OP_CHECKED struct op_error *recorder_start(struct recorder *recorder);
OP_CHECKED struct op_error *recorder_stop(struct recorder *recorder);
OP_CHECKED struct op_error *recorder_dump(struct recorder *recorder);
OP_CHECKED struct op_error *recorder_reset(struct recorder *recorder);
OP_CHECKED struct op_error *recorder_save(struct recorder *recorder, const char *name);
/** SIGHUP: a script may have moved samples/current or the log away. */
OP_CHECKED struct op_error *recorder_reopen(struct recorder *recorder);

/** Why nothing is reaching the disk, or NULL. Borrowed until the sampler runs again. */
const char *recorder_write_failure(const struct recorder *recorder);
/** Log the statistics, unless nothing was sampled since the last time. */
void recorder_log_progress(struct recorder *recorder);
