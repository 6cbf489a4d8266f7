// The open perf events. A channel is one feed on one CPU: its events, and the ring that they share.
#pragma once

#include "daemon/source/feeds.h"
#include "daemon/source/filter.h"
#include "daemon/source/ring.h"
#include "daemon/source/source.h"

struct op_channel {
	struct op_ring ring;
	struct op_ring_feed *feed;
	struct OP_VEC(int) fds; // One for each thread that is followed. The first owns the ring.
	struct op_u32s threads; // For each of those, its thread.
	uint64_t cpu_generation; // Changes when the CPU goes offline, which ends its events.
	struct op_tally reported; // What op_channels_read() has passed on so far.
};

/** Called for each event as it is opened, still disabled. An error fails the opening. */
typedef struct op_error *op_event_hook(struct op_ring_feed *feed, uint32_t cpu, int fd);

/** Set the first three members, and zero the rest. */
struct op_channels {
	struct op_source_context *context;
	struct op_ring_feeds feeds; // Owned. They do not move once they are open.
	op_event_hook *opened; // May be NULL.

	struct OP_VEC(struct op_channel) open;
	struct op_target_filter filter;
	unsigned halvings; // Of the rings' sizes, to fit the limit on locked memory.
	size_t cpus; // That were online at the start.
	bool enabled;
	bool kernel_refused;
};

/** Open every feed on every CPU, disabled. The caller closes @channels either way. */
OP_CHECKED struct op_error *op_channels_open(struct op_channels *channels);
/** Tracking feeds run from the first call on, whatever @sampling says. */
void op_channels_enable(struct op_channels *channels, bool sampling);
/**
 * After a drain: close the CPUs that have gone, and open those that have come, setting *@added.
 * With @afresh, all are closed and opened.
 */
OP_CHECKED struct op_error *op_channels_follow_cpus(struct op_channels *channels, bool afresh,
						    bool *added);
/** What @channel has lost, and how long it has had a counter, since the last call. */
struct op_tally op_channels_read(const struct op_channels *channels, struct op_channel *channel);
void op_channels_close(struct op_channels *channels);
