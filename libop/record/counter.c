// Sums batches of samples into counts.
#include "libop/record/counter.h"

// Each count is met three times: to fetch its bucket, to fetch its entry, and to be added.
void op_counter_sum_batch(struct op_counter *counter)
{
	enum {
		STEP = 8,
		HASHES = 4 * STEP
	};
	const struct op_leaf_count *batch = counter->batch.at;
	size_t len = counter->batch.len;
	uint32_t hashes[HASHES];
	for (size_t next = 0; next < len + 2 * (size_t)STEP; next++) {
		size_t middle = next - STEP, last = middle - STEP; // These wrap at first.
		if (next < len) {
			hashes[next % HASHES] = op_map_hash_of(&counter->sums, batch[next].key);
			op_map_prefetch(&counter->sums, hashes[next % HASHES]);
		}
		if (middle < len)
			op_map_prefetch_entry(&counter->sums, hashes[middle % HASHES]);
		if (last >= len)
			continue;
		struct op_sum *sum = &op_map_entry_hashed(&counter->sums, &batch[last].key,
							  hashes[last % HASHES])
					      ->value;
		sum->samples += batch[last].value.samples;
		sum->weight += batch[last].value.weight;
	}
	counter->batch.len = 0;
}

static void add_count(struct op_profile *profile, const struct op_leaf_key *key, struct op_sum sum)
{
	op_vec_push(&profile->counts,
		    { sum.samples, sum.weight, op_profile_add_frame(profile, key->leaf), key->task,
		      key->slice, key->event, key->cpu, key->attributes });
}

// A lone batch is not summed: the encoder has to sort it, and then finds equal keys for nothing.
void op_counter_flush(struct op_counter *counter, struct op_profile *profile)
{
	if (counter->sums.len)
		op_counter_sum_batch(counter);
	op_vec_reserve(&profile->counts, counter->sums.len + counter->batch.len);
	op_each(sum, &counter->sums) {
		if (op_vec_last(&counter->sums) - sum >= OP_MAP_LOOK_AHEAD)
			op_profile_prefetch_frame(profile, sum[OP_MAP_LOOK_AHEAD].key.leaf);
		add_count(profile, &sum->key, sum->value);
	}
	op_each(count, &counter->batch) {
		if (op_vec_last(&counter->batch) - count >= OP_MAP_LOOK_AHEAD)
			op_profile_prefetch_frame(profile, count[OP_MAP_LOOK_AHEAD].key.leaf);
		add_count(profile, &count->key, count->value);
	}
	if (counter->sums.len)
		op_map_clear(&counter->sums);
	counter->batch.len = 0;
}

void op_counter_free(struct op_counter *counter)
{
	op_vec_free(&counter->batch);
	op_map_free(&counter->sums);
}
