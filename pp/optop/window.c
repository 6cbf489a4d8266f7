// Weighing counts by their age. The factors are whole numbers, so that no rare event is rounded
// away.
#include "pp/optop/window.h"

#include "libop/base/clock.h"
#include "libop/model/copy.h"

// A recorder writes each second as it ends. Longer silence than this means that nothing ran.
#define LONGEST_LAG (2 * OP_SECOND)

// By age in seconds. The newest two have half of the weight.
static const uint64_t factors[OP_WINDOW_SECONDS] = { 22, 16, 11, 8, 6, 4, 3, 2, 1, 1 };

// The time from which ages are counted.
static uint64_t horizon(const struct op_window *window, uint64_t now)
{
	return OP_MAX(window->newest, now - LONGEST_LAG);
}

static uint64_t age(const struct op_window *window, uint64_t time, uint64_t now)
{
	return (horizon(window, now) - time + OP_SECOND / 2) / OP_SECOND;
}

void op_window_add(struct op_window *window, struct op_count count, struct op_slice slice,
		   uint64_t now)
{
	// A slice of many seconds arrives in parts, one each second, before it has ended.
	uint64_t time = OP_MIN(slice.end, now);
	window->start = OP_MIN(window->start, slice.start);
	window->newest = OP_MAX(window->newest, time);
	count.slice = OP_NONE;
	op_sums_add(&window->all, &count);
	if (age(window, time, now) < OP_WINDOW_SECONDS)
		op_vec_push(&window->recent, { count, time });
}

void op_window_expire(struct op_window *window, uint64_t now)
{
	size_t kept = 0;
	op_each(dated, &window->recent)
		if (age(window, dated->time, now) < OP_WINDOW_SECONDS)
			window->recent.at[kept++] = *dated;
	window->recent.len = kept;
}

uint64_t op_window_recent(const struct op_window *window, uint64_t now, struct op_counts *counts)
{
	op_each(dated, &window->recent) {
		uint64_t seconds = age(window, dated->time, now);
		if (seconds >= OP_WINDOW_SECONDS)
			continue;
		op_vec_push(counts, dated->count);
		op_vec_last(counts)->weight *= factors[seconds];
	}
	uint64_t end = horizon(window, now), left = end - OP_MIN(window->start, end), time = 0;
	for (size_t i = 0; i < OP_WINDOW_SECONDS; i++, left -= OP_MIN(left, OP_SECOND))
		time += factors[i] * OP_MIN(left, OP_SECOND);
	return time;
}

uint64_t op_window_all(const struct op_window *window, struct op_counts *counts)
{
	op_each(sum, &window->all)
		op_vec_push(counts, op_count_of(sum->key, sum->value));
	return window->newest - OP_MIN(window->start, window->newest);
}

void op_window_move(struct op_window *window, const struct op_profile *from, struct op_profile *to)
{
	op_autovec struct op_counts counts = { 0 };
	op_each(dated, &window->recent)
		op_vec_push(&counts, dated->count);
	op_profile_copy(to, from, (struct op_profile_part){ &counts });
	op_map_free(&window->all);
	window->start = window->newest;
	for (size_t i = 0; i < counts.len; i++) { // The copies are in the same order.
		window->recent.at[i].count = to->counts.at[i];
		window->start = OP_MIN(window->start, window->recent.at[i].time - OP_SECOND);
		op_sums_add(&window->all, &to->counts.at[i]);
	}
	to->counts.len = 0;
}

void op_window_free(struct op_window *window)
{
	op_vec_free(&window->recent);
	op_map_free(&window->all);
}
