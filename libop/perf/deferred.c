// Holding samples until their user call chain comes, or is known not to.
#include "libop/perf/deferred.h"

#define MAX_HELD ((size_t)64 << 20)
#define KERNELS_CHAIN_LIMIT 510 // UNWIND_MAX_ENTRIES

// A thread's samples in one stay in the kernel.
struct op_waiting_samples {
	uint64_t cookie;
	size_t size;
	struct OP_VEC(struct op_sample) all; // They own their kernel chains and their values.
};

static void *copy_of(const void *data, size_t size)
{
	return size ? memcpy(op_malloc(size), data, size) : NULL;
}

static void waiting_free(struct op_waiting_samples *waiting)
{
	op_each(sample, &waiting->all) {
		free((void *)sample->kernel_chain.data);
		free((void *)sample->values);
	}
	op_vec_free(&waiting->all);
	free(waiting);
}

static void count(struct op_recorder *recorder, struct op_sample sample, struct op_cursor chain)
{
	sample.user_chain = chain;
	sample.chain_cut |= !chain.size || chain.size / sizeof(uint64_t) >= KERNELS_CHAIN_LIMIT;
	if (!sample.ip && sample.mode == OP_MODE_USER) // Its interrupt came late, in the kernel.
		sample.ip = op_cursor_u64(&chain);
	op_recorder_sample(recorder, &sample);
}

static void release(struct op_deferred *deferred, struct op_recorder *recorder, uint32_t tid,
		    struct op_cursor chain)
{
	struct op_waiting_samples **found = op_map_find(&deferred->by_thread, tid);
	if (!found)
		return;
	struct op_waiting_samples *waiting = *found;
	op_map_remove(&deferred->by_thread, tid);
	op_map_remove(&deferred->threads, waiting->cookie);
	deferred->held -= waiting->size;
	op_each(sample, &waiting->all)
		count(recorder, *sample, chain);
	waiting_free(waiting);
}

void op_deferred_hold(struct op_deferred *deferred, struct op_recorder *recorder,
		      const struct op_sample *sample, uint64_t cookie)
{
	struct op_waiting_samples **found = op_map_find(&deferred->by_thread, sample->tid);
	if (found && (*found)->cookie != cookie) // The record with the earlier chain was lost.
		op_deferred_give_up(deferred, recorder, sample->tid);
	if (deferred->held > MAX_HELD) {
		count(recorder, *sample, (struct op_cursor){ 0 });
		return;
	}
	struct op_waiting_samples **slot = op_map_slot(&deferred->by_thread, sample->tid);
	struct op_waiting_samples *waiting = *slot = *slot ?: op_new(struct op_waiting_samples);
	waiting->cookie = cookie;
	*op_map_slot(&deferred->threads, cookie) = sample->tid;

	struct op_sample copy = *sample;
	size_t values = sample->value_count * sizeof(*sample->values);
	copy.kernel_chain.data = copy_of(sample->kernel_chain.data, sample->kernel_chain.size);
	copy.values = copy_of(sample->values, values);
	copy.registers = copy.stack = (struct op_cursor){ 0 };
	op_vec_push(&waiting->all, copy);
	size_t size = sizeof(copy) + copy.kernel_chain.size + values;
	waiting->size += size;
	deferred->held += size;
}

void op_deferred_complete(struct op_deferred *deferred, struct op_recorder *recorder,
			  uint64_t cookie, struct op_cursor chain)
{
	const uint32_t *tid = op_map_find(&deferred->threads, cookie);
	if (tid)
		release(deferred, recorder, *tid, chain);
}

void op_deferred_give_up(struct op_deferred *deferred, struct op_recorder *recorder, uint32_t tid)
{
	release(deferred, recorder, tid, (struct op_cursor){ 0 });
}

void op_deferred_finish(struct op_deferred *deferred, struct op_recorder *recorder)
{
	while (deferred->by_thread.len)
		op_deferred_give_up(deferred, recorder, op_vec_last(&deferred->by_thread)->key);
}

void op_deferred_free(struct op_deferred *deferred)
{
	op_each(entry, &deferred->by_thread)
		waiting_free(entry->value);
	op_map_free(&deferred->by_thread);
	op_map_free(&deferred->threads);
}
