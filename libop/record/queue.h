/*
 * Puts what many CPUs and sources report into time order, as far as that matters. A sample must see
 * the tasks and mappings of its moment, but two samples need no order between them. So only the few
 * changes are sorted, and the samples are dealt into the gaps between those.
 */
#pragma once

#include "libop/base/pool.h"

struct op_queued;

/** The first member of whatever decodes one kind of entry and passes it to the recorder. */
struct op_handler {
	void (*handle)(struct op_handler *handler, const struct op_queued *entry);
};

/** A record in its source's own layout. */
struct op_queued {
	uint64_t time;
	struct op_handler *handler;
	const uint8_t *data; // Borrowed until the next op_queue_release(), and perhaps unaligned.
	uint32_t size;
	uint32_t cpu; // For the handler.
};

struct op_queued_list OP_VEC(struct op_queued);

/** Zeroed means empty. */
struct op_queue {
	struct op_queued_list samples, changes;
	struct op_pool copies, older_copies; // Made since the last release, and before it.
	size_t copied; // Bytes, in the entries that are queued.
	size_t old_samples; // The first so many have been through a release.
	bool borrows; // Some entry is no copy.
	struct op_u32s gap_of, gap_end, dealt; // Scratch.
};

enum op_queue_as {
	OP_QUEUE_SAMPLE, // Handled between the changes around it, in no order among samples.
	OP_QUEUE_CHANGE, // Handled in time order, after the changes of equal time added before it.
};

static inline void op_queue_add(struct op_queue *queue, enum op_queue_as as, struct op_queued entry)
{
	queue->borrows = true;
	op_vec_push(as == OP_QUEUE_SAMPLE ? &queue->samples : &queue->changes, entry);
}

/** The same, for data that does not last. */
static inline void op_queue_add_copy(struct op_queue *queue, enum op_queue_as as,
				     struct op_queued entry)
{
	entry.data = entry.size ? op_pool_copy(&queue->copies, entry.data, entry.size) : NULL;
	queue->copied += entry.size;
	op_vec_push(as == OP_QUEUE_SAMPLE ? &queue->samples : &queue->changes, entry);
}

/** Handle the entries no later than @limit, and keep copies of the rest. Handlers add none. */
void op_queue_release(struct op_queue *queue, uint64_t limit);
void op_queue_free(struct op_queue *queue);
