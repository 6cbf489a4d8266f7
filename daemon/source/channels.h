// The open events: on each CPU, a ring for each counter's samples, and one for map and task
// records.
#pragma once

#include "daemon/sampler.h"
#include "daemon/source/ring.h"
#include "libop/model/profile.h"

struct op_channel {
	struct op_ring ring;
	struct OP_VEC(int) fds; // One for each thread that is followed. The first owns the ring.
	uint64_t incarnation; // Of the CPU: its events do not survive going offline.
	struct op_tally reported; // What op_channels_read() has passed on so far.
	bool tracking; // It carries map and task records.
};

/** Whom to sample. With neither, everyone. */
struct op_scope {
	int cgroup; // A descriptor, or -1.
	struct op_u32s threads; // With the tasks that they go on to start.
	bool on_exec; // Sampling starts by itself, when the thread runs exec.
};

struct op_channels {
	const struct op_sampler_config *config;
	const struct op_scope *scope;
	// One for each of the plan's counters, then the tracking one.
	struct OP_VEC(struct op_feed) feeds;
	struct OP_VEC(struct op_channel) open;
	size_t ring_size, tracking_size;
	int sample_poll, tracking_poll; // Ready when a ring of that kind wants draining.
	uint64_t arrivals; // How often CPUs have been opened after the start.
	bool enabled;
	bool kernel_refused;
};

/** Open everything, disabled, in a zeroed @channels, which the caller closes either way. */
OP_CHECKED struct op_error *op_channels_open(struct op_channels *channels,
					     const struct op_sampler_config *config,
					     const struct op_scope *scope);
/** Map and task records are followed from the first call on, whatever @sampling says. */
void op_channels_enable(struct op_channels *channels, bool sampling);
/** Open the CPUs that have come online, and close those that have gone. The rings must be drained.
 */
OP_CHECKED struct op_error *op_channels_follow_cpus(struct op_channels *channels);
/** What @channel has lost, and how long it has had a counter, since the last call. */
struct op_tally op_channels_read(const struct op_channels *channels, struct op_channel *channel);
/** Acknowledge a ready sample_poll or tracking_poll. */
void op_channels_rearm(int poll_fd);
void op_channels_close(struct op_channels *channels);
