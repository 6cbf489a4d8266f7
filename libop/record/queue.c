// Time order for samples and changes: a sort of the changes, and a counting sort of the samples.
#include "libop/record/queue.h"

static int compare_by_time(const void *left, const void *right, void *records)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	const struct op_queued *at = records;
	return at[a].time != at[b].time ? OP_COMPARE(at[a].time, at[b].time) : OP_COMPARE(a, b);
}

// Changes of one time stay in the order in which they came.
static void sort_changes(struct op_queue *queue)
{
	op_autovec struct op_u32s indices = { 0 };
	for (uint32_t i = 0; i < queue->changes.len; i++)
		op_vec_push(&indices, i);
	op_vec_sort(&indices, compare_by_time, queue->changes.at);
	struct op_queued_list sorted = { 0 };
	op_each(index, &indices)
		op_vec_push(&sorted, queue->changes.at[*index]);
	op_vec_free(&queue->changes);
	queue->changes = sorted;
}

// A counting sort by gap: gap N lies before change N. Samples past @limit go in one more, the last.
static void deal_samples(struct op_queue *queue, size_t due, uint64_t limit)
{
	queue->gap_of.len = queue->gap_end.len = queue->dealt.len = 0;
	uint32_t *gap_of = op_vec_extend(&queue->gap_of, queue->samples.len);
	uint32_t *next = op_vec_extend(&queue->gap_end, due + 3);
	uint32_t *dealt = op_vec_extend(&queue->dealt, queue->samples.len);
	const struct op_queued *changes = queue->changes.at;
	for (size_t i = 0, gap = 0; i < queue->samples.len; i++) {
		uint64_t time = queue->samples.at[i].time;
		bool as_before = (!gap || changes[gap - 1].time <= time) &&
				 (gap == queue->changes.len || time < changes[gap].time);
		if (!as_before && time <= limit)
			gap = op_vec_upper_bound(&queue->changes, time, time);
		gap_of[i] = time > limit ? due + 1 : gap;
		next[gap_of[i] + 1]++;
	}
	for (size_t gap = 1; gap < due + 2; gap++)
		next[gap] += next[gap - 1];
	for (uint32_t i = 0; i < queue->samples.len; i++)
		dealt[next[gap_of[i]]++] = i;
}

// Move what is left to the front. Most samples go with the next release, so a copy is first left
// where it is. All other bytes move to a fresh pool.
static void keep_the_rest(struct op_queue *queue, size_t first_sample, size_t first_change)
{
	OP_UNUSED op_scoped(op_pool_free) struct op_pool oldest = queue->older_copies;
	size_t changes = queue->changes.len;
	size_t to_copy = queue->borrows ? SIZE_MAX : queue->old_samples;
	queue->older_copies = queue->copies;
	queue->copies = (struct op_pool){ 0 };
	queue->copied = queue->samples.len = queue->changes.len = 0;
	for (size_t i = first_sample; i < queue->dealt.len; i++) {
		const struct op_queued *sample = &queue->samples.at[queue->dealt.at[i]];
		if (queue->dealt.at[i] < to_copy) {
			op_queue_add_copy(queue, OP_QUEUE_SAMPLE, *sample);
		} else {
			queue->copied += sample->size;
			queue->samples.at[queue->samples.len++] = *sample;
		}
	}
	for (size_t i = first_change; i < changes; i++)
		op_queue_add_copy(queue, OP_QUEUE_CHANGE, queue->changes.at[i]);
	queue->old_samples = queue->samples.len;
	queue->borrows = false;
}

static void handle(const struct op_queued *entry)
{
	entry->handler->handle(entry->handler, entry);
}

void op_queue_release(struct op_queue *queue, uint64_t limit)
{
	sort_changes(queue);
	size_t due = op_vec_upper_bound(&queue->changes, time, limit);
	deal_samples(queue, due, limit);
	size_t done = 0;
	for (size_t gap = 0; gap <= due; gap++) {
		for (; done < queue->gap_end.at[gap]; done++)
			handle(&queue->samples.at[queue->dealt.at[done]]);
		if (gap < due)
			handle(&queue->changes.at[gap]);
	}
	keep_the_rest(queue, done, due);
}

void op_queue_free(struct op_queue *queue)
{
	op_vec_free(&queue->samples);
	op_vec_free(&queue->changes);
	op_pool_free(&queue->copies);
	op_pool_free(&queue->older_copies);
	op_vec_free(&queue->gap_of);
	op_vec_free(&queue->gap_end);
	op_vec_free(&queue->dealt);
}
