// Making counts fewer by forgetting what tells them apart. No sample is lost by it.
#pragma once

#include "libop/model/profile.h"

struct op_count_key {
	uint32_t stack, task, slice;
	uint16_t event, cpu;
	struct op_attributes attributes;
};

struct op_sum {
	uint64_t samples, weight;
};

/** Counts, each key once. */
struct op_sums OP_MAP(struct op_count_key, struct op_sum);

static inline struct op_count_key op_count_key(struct op_count count)
{
	return (struct op_count_key){ count.stack, count.task, count.slice,
				      count.event, count.cpu,  count.attributes };
}

static inline struct op_count op_count_of(struct op_count_key key, struct op_sum sum)
{
	return (struct op_count){ sum.samples, sum.weight, key.stack, key.task,
				  key.slice,   key.event,  key.cpu,   key.attributes };
}

static inline void op_sums_add(struct op_sums *sums, const struct op_count *count)
{
	struct op_sum *sum = op_map_slot(sums, op_count_key(*count));
	sum->samples += count->samples;
	sum->weight += count->weight;
}

/** Turn @sums into a vector, in the same memory, and leave it empty. The caller frees that. */
struct op_counts op_sums_take(struct op_sums *sums);

/** Add up the counts from index @from on that have one key. */
void op_counts_merge(struct op_counts *counts, size_t from);

/** @task as one of all that run its program under its names, in its cgroup. */
static inline struct op_task op_task_anonymous(struct op_task task)
{
	task.tgid = task.tid = OP_NONE;
	task.started = 0;
	return task;
}

/** Widen @span, where all zero is empty, to cover @slice. */
static inline void op_slice_cover(struct op_slice *span, struct op_slice slice)
{
	if (!span->start && !span->end)
		*span = slice;
	else if (slice.start || slice.end)
		*span = (struct op_slice){ OP_MIN(span->start, slice.start),
					   OP_MAX(span->end, slice.end) };
}

/** Roughly the bytes that @profile's tables take, its counts aside. */
uint64_t op_profile_footprint(const struct op_profile *profile);
