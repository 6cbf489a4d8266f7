// A BPF ring buffer of captures, read in place. libbpf's reader would free each one on return.
#pragma once

#include "daemon/source/capture.h"
#include "libop/base/error.h"

/** Zeroed means not mapped. */
struct op_bpf_ring {
	uint64_t *consumed; // A page that we write.
	const uint64_t *produced; // A page, then the data twice over, so that nothing wraps.
	size_t size;
	uint64_t position; // Of the first capture that has not been given out.
};

OP_CHECKED struct op_error *op_bpf_ring_map(struct op_bpf_ring *ring, int fd, size_t size);
/** The next capture, unless it is later than @limit. It is valid until op_bpf_ring_release(). */
const struct op_capture *op_bpf_ring_next(struct op_bpf_ring *ring, uint64_t limit);
/** Give the room of the captures so far back to the kernel. */
void op_bpf_ring_release(struct op_bpf_ring *ring);
void op_bpf_ring_unmap(struct op_bpf_ring *ring);
