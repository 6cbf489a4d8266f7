// Reads a perf_event ring by the kernel's protocol: it advances the head, and we the tail.
#include "daemon/source/ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

int op_ring_map(struct op_ring *ring, int fd)
{
	void *base =
		mmap(NULL, getpagesize() + ring->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (base == MAP_FAILED)
		return errno;
	ring->control = base;
	return 0;
}

size_t op_ring_backlog(const struct op_ring *ring)
{
	return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE) - ring->position;
}

// Where the kernel keeps count of lost samples we read that, since the last ones get no record.
static bool ignores_lost_records(const struct op_feed *feed)
{
	return feed->event == OP_NONE || (feed->attr.read_format & OP_FORMAT_LOST);
}

void op_ring_drain(struct op_ring *ring, uint64_t limit, struct op_queue *queue)
{
	const uint8_t *data = (const uint8_t *)ring->control + ring->control->data_offset;
	uint64_t head = ring->position + op_ring_backlog(ring);
	while (ring->position < head) {
		size_t at = ring->position & (ring->size - 1); // Aligned: a header is never split.
		struct op_record record = op_record_at(data + at, ring->feed, OP_HOST_BIG_ENDIAN);
		// No kernel writes a record so short, but we must not spin on one.
		if (record.size < OP_RECORD_HEADER_SIZE) {
			ring->position = head;
			break;
		}
		if (record.size > ring->size - at) {
			ring->joined.len = 0;
			op_buffer_add(&ring->joined, data + at, ring->size - at);
			op_buffer_add(&ring->joined, data, record.size - ring->joined.len);
			record.data = ring->joined.at;
		}
		record.time = op_record_time(&record);
		if (record.time > limit)
			break;
		record.cpu = ring->cpu;
		ring->overflowed |= record.type == PERF_RECORD_LOST;
		if (record.type != PERF_RECORD_LOST || !ignores_lost_records(ring->feed))
			op_queue_add(queue, op_record_queue_as(&record), op_record_entry(&record));
		ring->position += record.size;
		ring->last_time = record.time;
	}
}

size_t op_ring_release(struct op_ring *ring)
{
	uint64_t held = ring->position - ring->control->data_tail;
	__atomic_store_n(&ring->control->data_tail, ring->position, __ATOMIC_RELEASE);
	return ring->size - OP_MIN(held + op_ring_backlog(ring), ring->size);
}

void op_ring_unmap(struct op_ring *ring)
{
	if (ring->control)
		munmap(op_steal(&ring->control), getpagesize() + ring->size);
	op_vec_free(&ring->joined);
}
