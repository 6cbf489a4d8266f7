#include "libop/perf/order.h"

void op_order_add_copy(struct op_order *order, const struct op_record *record)
{
	struct op_record copy = *record;
	copy.data = op_pool_copy(&order->copies, record->data, record->size);
	order->copied += record->size;
	op_order_add(order, &copy);
}

static int compare_by_time(const void *left, const void *right, void *records)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	const struct op_record *at = records;
	return at[a].time != at[b].time ? OP_COMPARE(at[a].time, at[b].time) : OP_COMPARE(a, b);
}

// Records of one time stay in the order in which they came.
static void sort_changes(struct op_order *order)
{
	op_autovec struct op_u32s indices = { 0 };
	for (uint32_t i = 0; i < order->changes.len; i++)
		op_vec_push(&indices, i);
	op_vec_sort(&indices, compare_by_time, order->changes.at);
	struct op_records sorted = { 0 };
	op_each(index, &indices)
		op_vec_push(&sorted, order->changes.at[*index]);
	op_vec_free(&order->changes);
	order->changes = sorted;
}

// A counting sort by gap: gap N lies before change N. Samples past @limit go in one more, the last.
static void deal_samples(struct op_order *order, size_t due, uint64_t limit)
{
	order->gap_of.len = order->gap_end.len = order->dealt.len = 0;
	uint32_t *gap_of = op_vec_extend(&order->gap_of, order->samples.len);
	uint32_t *next = op_vec_extend(&order->gap_end, due + 3);
	uint32_t *dealt = op_vec_extend(&order->dealt, order->samples.len);
	for (size_t i = 0; i < order->samples.len; i++) {
		uint64_t time = order->samples.at[i].time;
		gap_of[i] =
			time > limit ? due + 1 : op_vec_upper_bound(&order->changes, time, time);
		next[gap_of[i] + 1]++;
	}
	for (size_t gap = 1; gap < due + 2; gap++)
		next[gap] += next[gap - 1];
	for (uint32_t i = 0; i < order->samples.len; i++)
		dealt[next[gap_of[i]]++] = i;
}

// Move what is left to the front, and its bytes to a fresh pool.
static void keep_the_rest(struct op_order *order, size_t first_sample, size_t first_change)
{
	OP_UNUSED op_scoped(op_pool_free) struct op_pool old = order->copies;
	size_t changes = order->changes.len;
	order->copies = (struct op_pool){ 0 };
	order->copied = order->samples.len = order->changes.len = 0;
	for (size_t i = first_sample; i < order->dealt.len; i++)
		op_order_add_copy(order, &order->samples.at[order->dealt.at[i]]);
	for (size_t i = first_change; i < changes; i++)
		op_order_add_copy(order, &order->changes.at[i]);
}

void op_order_release(struct op_order *order, uint64_t limit, op_record_handler *handle,
		      void *context)
{
	sort_changes(order);
	size_t due = op_vec_upper_bound(&order->changes, time, limit);
	deal_samples(order, due, limit);
	size_t done = 0;
	for (size_t gap = 0; gap <= due; gap++) {
		for (; done < order->gap_end.at[gap]; done++)
			handle(context, &order->samples.at[order->dealt.at[done]]);
		if (gap < due)
			handle(context, &order->changes.at[gap]);
	}
	keep_the_rest(order, done, due);
}

void op_order_free(struct op_order *order)
{
	op_vec_free(&order->samples);
	op_vec_free(&order->changes);
	op_pool_free(&order->copies);
	op_vec_free(&order->gap_of);
	op_vec_free(&order->gap_end);
	op_vec_free(&order->dealt);
}
