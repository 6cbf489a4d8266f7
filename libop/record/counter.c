// Sums batches of samples into counts.
#include "libop/record/counter.h"

static void place_leaves(struct op_counter *counter, struct op_profile *profile)
{
	const struct op_frame *leaves = counter->leaves.at;
	for (size_t i = 0; i < counter->leaves.len; i++) {
		if (i + OP_MAP_LOOK_AHEAD < counter->leaves.len)
			op_map_prefetch(&profile->frames, leaves[i + OP_MAP_LOOK_AHEAD]);
		counter->batch.at[i].stack = op_profile_add_frame(profile, leaves[i]);
	}
	counter->leaves.len = 0;
}

void op_counter_sum_batch(struct op_counter *counter, struct op_profile *profile)
{
	place_leaves(counter, profile);
	const struct op_count *batch = counter->batch.at;
	for (size_t i = 0; i < counter->batch.len; i++) {
		if (i + OP_MAP_LOOK_AHEAD < counter->batch.len)
			op_map_prefetch(&counter->sums, op_count_key(batch[i + OP_MAP_LOOK_AHEAD]));
		op_sums_add(&counter->sums, &batch[i]);
	}
	counter->batch.len = 0;
}

// A lone batch is not summed: the encoder has to sort it, and then finds equal keys for nothing.
void op_counter_flush(struct op_counter *counter, struct op_profile *profile)
{
	if (counter->sums.len) {
		op_counter_sum_batch(counter, profile);
		op_each(sum, &counter->sums)
			op_vec_push(&profile->counts, op_count_of(sum->key, sum->value));
		op_map_clear(&counter->sums);
	}
	place_leaves(counter, profile);
	op_each(count, &counter->batch)
		op_vec_push(&profile->counts, *count);
	counter->batch.len = 0;
}

void op_counter_free(struct op_counter *counter)
{
	op_vec_free(&counter->batch);
	op_vec_free(&counter->leaves);
	op_map_free(&counter->sums);
}
