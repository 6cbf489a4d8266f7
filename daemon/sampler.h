// Live sampling, as operf and oprofiled share it: rings in, a stored profile out.
#pragma once

#include <poll.h>

#include "libop/event/plan.h"
#include "libop/record/config.h"
#include "libop/session/writer.h"

struct op_sampler_stats {
	uint64_t samples, kernel_samples, lost, unmapped, truncated, flushes;
	const char *sampler; // "bpf" or "rings".
	bool kernel_refused; // This user may sample only user mode.
	bool kernel_hidden; // Kernel samples have no names: kptr_restrict.
	const char *write_failure; // Why nothing is reaching the disk just now, or NULL. Borrowed.
};

struct op_sampler;

/** Open the events, not yet sampling. Nothing is written, so a failure leaves old data alone. */
OP_CHECKED struct op_error *op_sampler_open(const struct op_sampler_config *config,
					    struct op_sampler **ret);
/** Store through @writer, which the sampler takes, from now on. Comes before the first start. */
void op_sampler_attach(struct op_sampler *sampler, struct op_writer *writer);
/** Store all that has been sampled so far, seal it and free the writer. Attach another to go on. */
OP_CHECKED struct op_error *op_sampler_detach(struct op_sampler *sampler);
/** The same, but what is not yet stored is dropped, so it works on a full disk. */
void op_sampler_discard(struct op_sampler *sampler);

/** Switch sampling on or off. The first start finds the tasks that are already running. */
OP_CHECKED struct op_error *op_sampler_start(struct op_sampler *sampler);
void op_sampler_stop(struct op_sampler *sampler);

/**
 * Drain the rings, count and store, sleeping in between, until one of @fds is ready. A full disk is
 * a warning and no reason to return; a closed stream is (EPIPE).
 */
OP_CHECKED struct op_error *op_sampler_run(struct op_sampler *sampler, struct pollfd *fds,
					   size_t count);
/** Returns when every sample taken before the call is on the disk. */
OP_CHECKED struct op_error *op_sampler_dump(struct op_sampler *sampler);

/** The command used this much CPU time: what the timers' samples fall short of it is recorded. */
void op_sampler_account(struct op_sampler *sampler, uint64_t user_ns, uint64_t system_ns);

struct op_sampler_stats op_sampler_stats(const struct op_sampler *sampler);
void op_sampler_free(struct op_sampler *sampler);
OP_DEFINE_AUTO(op_sampler);
