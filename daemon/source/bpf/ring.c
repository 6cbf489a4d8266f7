// Reading a BPF ring buffer, as the kernel's Documentation/bpf/ringbuf.rst lays it out.
#include "daemon/source/bpf/ring.h"

#include <errno.h>
#include <linux/bpf.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

static size_t readable_size(const struct op_bpf_ring *ring)
{
	return getpagesize() + 2 * ring->size;
}

struct op_error *op_bpf_ring_map(struct op_bpf_ring *ring, int fd, size_t size)
{
	ring->size = size;
	void *consumed = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (consumed == MAP_FAILED)
		return op_error_errno(errno, "mapping a BPF ring");
	ring->consumed = consumed;
	void *produced = mmap(NULL, readable_size(ring), PROT_READ, MAP_SHARED, fd, getpagesize());
	if (produced == MAP_FAILED)
		return op_error_errno(errno, "mapping a BPF ring");
	ring->produced = produced;
	return NULL;
}

const struct op_capture *op_bpf_ring_next(struct op_bpf_ring *ring, uint64_t limit)
{
	if (ring->position == __atomic_load_n(ring->produced, __ATOMIC_ACQUIRE))
		return NULL;
	const uint8_t *header = (const uint8_t *)ring->produced + getpagesize() +
				(ring->position & (ring->size - 1));
	// Another CPU is still copying this one, and those behind it may be due. It will not be
	// long.
	uint32_t length;
	while ((length = __atomic_load_n((const uint32_t *)header, __ATOMIC_ACQUIRE)) &
	       BPF_RINGBUF_BUSY_BIT)
		sched_yield();
	// An earlier capture may lie behind a later one. But it was sent after @limit, so its
	// thread cannot have changed its mappings by then, and it can wait for the next pass.
	const struct op_capture *capture = (const void *)(header + BPF_RINGBUF_HDR_SZ);
	if (capture->time > limit)
		return NULL;
	ring->position += BPF_RINGBUF_HDR_SZ + length;
	return capture;
}

void op_bpf_ring_release(struct op_bpf_ring *ring)
{
	__atomic_store_n(ring->consumed, ring->position, __ATOMIC_RELEASE);
}

void op_bpf_ring_unmap(struct op_bpf_ring *ring)
{
	if (ring->consumed)
		munmap(ring->consumed, getpagesize());
	if (ring->produced)
		munmap((void *)ring->produced, readable_size(ring));
	*ring = (struct op_bpf_ring){ 0 };
}
