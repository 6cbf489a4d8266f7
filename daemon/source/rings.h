// The source that reads perf_event rings: the plan's samples, and every map and task record.
#pragma once

#include "daemon/source/channels.h"

/** How another source builds on the rings' events. It is borrowed, and any member may be unset. */
struct op_rings_hooks {
	/**
	 * Before anything is opened: adjust, add or remove feeds. There is one for each of the
	 * plan's counters, then the tracking one. A feed's handler may be replaced with one that
	 * takes some records itself and gives the others to op_convert(); it finds @owner in the
	 * feed.
	 */
	void (*adjust)(void *owner, struct op_ring_feeds *feeds);
	op_event_hook *opened;
	void *owner;
};

/** @hooks may be NULL. */
OP_CHECKED struct op_error *op_rings_open(struct op_source_context *context,
					  const struct op_rings_hooks *hooks,
					  struct op_sample_source **ret);
