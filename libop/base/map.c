// Growing the hash table, and removing from it. Look-ups are in the header.
#include "libop/base/map.h"

uint32_t op_hash_string(const char *text)
{
	return op_hash_bytes(text, strlen(text));
}

static void place(struct op_map_index *index, struct op_map_bucket bucket)
{
	size_t i = bucket.hash & index->mask;
	while (index->buckets[i].entry)
		i = (i + 1) & index->mask;
	index->buckets[i] = bucket;
}

void op_map_index_grow(struct op_map_index *index, size_t entries)
{
	struct op_map_index old = *index;
	size_t size = old.buckets ? (old.mask + 1) * 2 : 16;
	while (size < 2 * entries)
		size *= 2;
	*index = (struct op_map_index){ op_calloc(size, sizeof(*index->buckets)), size - 1 };
	for (size_t i = 0; old.buckets && i <= old.mask; i++)
		if (old.buckets[i].entry)
			place(index, old.buckets[i]);
	free(old.buckets);
}

void op_map_link(struct op_map_index *index, uint32_t hash, size_t entry)
{
	if (!index->buckets || entry * 2 > index->mask)
		op_map_index_grow(index, 0);
	place(index, (struct op_map_bucket){ hash, (uint32_t)entry + 1 });
}

static size_t bucket_of(const struct op_map_index *index, const char *entries, size_t entry,
			struct op_map_shape shape)
{
	size_t i = op_map_hash(entries + entry * shape.entry_size, shape) & index->mask;
	while (index->buckets[i].entry != entry + 1)
		i = (i + 1) & index->mask;
	return i;
}

void op_map_unlink(struct op_map_index *index, void *entries, size_t entry, size_t last,
		   struct op_map_shape shape)
{
	// Pull back each later bucket whose probe sequence ran through the hole: no tombstones.
	size_t mask = index->mask, hole = bucket_of(index, entries, entry, shape);
	for (size_t i = (hole + 1) & mask; index->buckets[i].entry; i = (i + 1) & mask) {
		if (((i - index->buckets[i].hash) & mask) >= ((i - hole) & mask)) {
			index->buckets[hole] = index->buckets[i];
			hole = i;
		}
	}
	index->buckets[hole].entry = 0;

	if (entry == last)
		return;
	index->buckets[bucket_of(index, entries, last, shape)].entry = (uint32_t)entry + 1;
	char *bytes = entries;
	memcpy(bytes + entry * shape.entry_size, bytes + last * shape.entry_size, shape.entry_size);
}

void op_map_index_clear(struct op_map_index *index)
{
	if (index->buckets)
		memset(index->buckets, 0, (index->mask + 1) * sizeof(*index->buckets));
}

void op_map_free(void *map)
{
	struct OP_MAP(char, char) any;
	memcpy(&any, map, sizeof(any));
	free(any.at);
	free(any.index.buckets);
	memset(map, 0, sizeof(any));
}
