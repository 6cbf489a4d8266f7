// The scheduler's events in the rings: which of them this user may have, and what they tell a
// threads.
#pragma once

#include "daemon/source/feeds.h"
#include "daemon/source/wall/threads.h"

struct op_raw_field {
	uint32_t offset, size; // The size is 0 if the field is not to be had.
};

/** Set the first member, and zero the rest. */
struct op_scheduler_feeds {
	struct op_threads *threads;
	uint64_t since; // Earlier records are passed over.
	uint64_t last_switch;
	struct op_raw_field left_state, woken_tid;
};

/** The adjust() of struct op_rings_hooks, for such an owner. It settles whether to poll.
 */
void op_scheduler_add_feeds(void *context, struct op_ring_feeds *feeds);
