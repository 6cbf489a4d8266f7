// Adding up counts that have one key, and estimating a profile's memory.
#include "libop/model/merge.h"

struct op_counts op_sums_take(struct op_sums *sums)
{
	_Static_assert(sizeof(*sums->at) == sizeof(struct op_count), "converted in place");
	for (size_t i = 0; i < sums->len; i++) {
		struct op_count count = op_count_of(sums->at[i].key, sums->at[i].value);
		memcpy(&sums->at[i], &count, sizeof(count));
	}
	struct op_counts counts = { (void *)op_steal(&sums->at), sums->len, sums->cap };
	op_map_free(sums);
	return counts;
}

void op_counts_merge(struct op_counts *counts, size_t from)
{
	struct op_sums sums = { 0 };
	for (size_t i = from; i < counts->len; i++)
		op_sums_add(&sums, &counts->at[i]);
	op_autovec struct op_counts merged = op_sums_take(&sums);
	counts->len = from;
	op_each(count, &merged)
		counts->at[counts->len++] = *count;
}

// An entry, and the two to four buckets that go with it.
#define MAP_BYTES(map) \
	((uint64_t)(map).len * (sizeof(*(map).at) + 3 * sizeof(struct op_map_bucket)))

uint64_t op_profile_footprint(const struct op_profile *profile)
{
	const uint64_t typical_string = 48;
	return MAP_BYTES(profile->images) + MAP_BYTES(profile->tasks) + MAP_BYTES(profile->frames) +
	       MAP_BYTES(profile->slices) + MAP_BYTES(profile->labels) +
	       MAP_BYTES(profile->pool.strings) + profile->pool.strings.len * typical_string;
}
