// One perf_event ring buffer, read in place.
#pragma once

#include "libop/base/buffer.h"
#include "libop/perf/decode.h"

struct op_ring {
	struct perf_event_mmap_page *control;
	size_t size; // Of the data: a power of two.
	struct op_feed *feed;
	uint32_t cpu;

	uint64_t position; // Of the first record that has not been queued.
	uint64_t last_time; // Of the last one that has.
	bool overflowed; // The kernel has reported a loss. The owner clears this.
	struct op_buffer joined; // A record that ran over the end, in one piece.
};

/** Map @ring->size bytes of @fd's ring. Returns 0 or an errno. */
int op_ring_map(struct op_ring *ring, int fd);
/** Bytes that the kernel has written and we have not queued. */
size_t op_ring_backlog(const struct op_ring *ring);
/** Queue the records up to time @limit. They stay valid until op_ring_release(). */
void op_ring_drain(struct op_ring *ring, uint64_t limit, struct op_queue *queue);
/** Give the room of the queued records back to the kernel. Returns how little it had left. */
size_t op_ring_release(struct op_ring *ring);
void op_ring_unmap(struct op_ring *ring);
