/*
 * The one hash table. Zeroed means empty.
 *
 * Entries lie in at[] in the order of insertion, so a map is walked like a vector, the walk is
 * repeatable, and an entry's index can serve as its id. Keys are strings (char * or const char *,
 * borrowed and compared by content) or plain bytes without padding.
 */
#pragma once

#include "libop/base/vec.h"

/** struct op_hits OP_MAP(uint64_t, uint64_t); */
#define OP_MAP(key_type, value_type)                  \
	{                                             \
		struct {                              \
			__typeof__(key_type) key;     \
			__typeof__(value_type) value; \
		} * at;                               \
		size_t len, cap;                      \
		struct op_map_index index;            \
	}

/** The entry for a key, added with a zeroed value if it is new. It may move on the next insert. */
#define op_map_entry(map, ...)                                                     \
	({                                                                         \
		__typeof__(map) keyed_ = (map);                                    \
		__typeof__(keyed_->at->key) new_key_ = __VA_ARGS__;                \
		op_map_entry_hashed(keyed_, &new_key_,                             \
				    op_map_hash(&new_key_, OP_MAP_SHAPE(keyed_))); \
	})

/** The same, given the key's address and op_map_hash_of(). The key must not lie in @map. */
#define op_map_entry_hashed(map, key_address, hash)                                              \
	({                                                                                       \
		__typeof__(map) owner_ = (map);                                                  \
		uint32_t new_hash_ = (hash);                                                     \
		size_t entry_ = op_map_probe(&owner_->index, owner_->at, key_address, new_hash_, \
					     OP_MAP_SHAPE(owner_));                              \
		if (entry_ == OP_MAP_ABSENT) {                                                   \
			entry_ = owner_->len;                                                    \
			op_vec_extend(owner_, 1)->key = *(key_address);                          \
			op_map_link(&owner_->index, new_hash_, entry_);                          \
		}                                                                                \
		&owner_->at[entry_];                                                             \
	})

/** The same, pointing at the value. */
#define op_map_slot(map, ...) (&op_map_entry(map, __VA_ARGS__)->value)

/** The same, giving the entry's index. */
#define op_map_intern(map, ...)                                                   \
	({                                                                        \
		__typeof__((map)->at) interned_ = op_map_entry(map, __VA_ARGS__); \
		(uint32_t)(interned_ - (map)->at);                                \
	})

/** The index of a key's entry, or OP_MAP_ABSENT. */
#define op_map_index_of(map, ...)                                                          \
	({                                                                                 \
		__typeof__((map)->at->key) sought_ = __VA_ARGS__;                          \
		op_map_probe(&(map)->index, (map)->at, &sought_,                           \
			     op_map_hash(&sought_, OP_MAP_SHAPE(map)), OP_MAP_SHAPE(map)); \
	})

/** The address of a key's value, or NULL. */
#define op_map_find(map, ...)                                              \
	({                                                                 \
		size_t found_ = op_map_index_of(map, __VA_ARGS__);         \
		found_ == OP_MAP_ABSENT ? NULL : &(map)->at[found_].value; \
	})

/** In a run of look-ups, how many keys ahead to prefetch. */
#define OP_MAP_LOOK_AHEAD 12

/** A key's hash. */
#define op_map_hash_of(map, ...)                                  \
	({                                                        \
		__typeof__((map)->at->key) coming_ = __VA_ARGS__; \
		op_map_hash(&coming_, OP_MAP_SHAPE(map));         \
	})

/** Start fetching what a look-up will read first, in a map too large for the cache. */
#define op_map_prefetch(map, hash) op_map_prefetch_bucket(&(map)->index, hash)
/** Some look-ups after that: start fetching the entry that it will read next. */
#define op_map_prefetch_entry(map, hash) \
	op_map_prefetch_at(&(map)->index, (map)->at, op_vec_elem_size(map), hash)

/** Remove a key, if it is there. The last entry takes its place in at[]. */
#define op_map_remove(map, ...)                                                      \
	({                                                                           \
		size_t gone_ = op_map_index_of(map, __VA_ARGS__);                    \
		if (gone_ != OP_MAP_ABSENT)                                          \
			op_map_unlink(&(map)->index, (map)->at, gone_, --(map)->len, \
				      OP_MAP_SHAPE(map));                            \
	})

/** Give the entry at @entry another key. If that is taken, look-ups find one of the two. */
#define op_map_rekey(map, entry, ...)                                                           \
	({                                                                                      \
		__typeof__((map)->at->key) other_key_ = __VA_ARGS__;                            \
		op_map_unlink(&(map)->index, (map)->at, entry, entry, OP_MAP_SHAPE(map));       \
		(map)->at[entry].key = other_key_;                                              \
		op_map_link(&(map)->index, op_map_hash(&other_key_, OP_MAP_SHAPE(map)), entry); \
	})

/** Forget the entries and keep the memory. */
#define op_map_clear(map) ((map)->len = 0, op_map_index_clear(&(map)->index))

/** Keep the entries as a vector, which may be reordered, and release what finds them by key. */
#define op_map_drop_index(map) free(op_steal(&(map)->index.buckets))

/** The reverse, for a map without an index whose entries were pushed as onto a vector. */
#define op_map_build_index(map)                                                                 \
	({                                                                                      \
		op_map_index_grow(&(map)->index, (map)->len);                                   \
		for (size_t i_ = 0; i_ < (map)->len; i_++)                                      \
			op_map_link(&(map)->index, op_map_hash_of(map, (map)->at[i_].key), i_); \
	})

/** Release any map's memory, not what its entries point to, and leave it empty. */
void op_map_free(void *map);
#define op_automap op_scoped(op_map_free)

/* The rest is behind the macros. Look-ups are inline, so that key sizes are constants. */

#define OP_MAP_ABSENT SIZE_MAX

struct op_map_bucket {
	uint32_t hash;
	uint32_t entry; // Index in at[] plus 1; 0 is an empty bucket.
};

struct op_map_index {
	struct op_map_bucket *buckets; // Linear probing, at most half full.
	size_t mask;
};

struct op_map_shape {
	size_t key_size, entry_size;
	bool string;
};

#define OP_MAP_SHAPE(map) \
	((struct op_map_shape){ sizeof(__typeof__((map)->at->key)), op_vec_elem_size(map), \
				_Generic((map)->at->key, char * : true, const char * : true, default : false) })

static inline __attribute__((always_inline)) uint32_t op_hash_bytes(const void *data, size_t size)
{
	const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
	uint64_t hash = size;
	for (size_t done = 0; done < size; done += 8) {
		// In halves: a key has mostly just been stored so, and a wider load would have to
		// wait.
		uint32_t half[2] = { 0 };
		uint64_t word = 0;
		if (size - done >= 8) {
			memcpy(&half[0], (const char *)data + done, 4);
			memcpy(&half[1], (const char *)data + done + 4, 4);
			word = half[0] + half[1] * golden_ratio;
		} else {
			memcpy(&word, (const char *)data + done, size - done);
		}
		hash = (hash ^ word) * golden_ratio;
		hash ^= hash >> 32;
	}
	return (uint32_t)(hash * golden_ratio >> 32);
}

uint32_t op_hash_string(const char *text);

static inline __attribute__((always_inline)) uint32_t op_map_hash(const void *key,
								  struct op_map_shape shape)
{
	return shape.string ? op_hash_string(*(const char *const *)key)
			    : op_hash_bytes(key, shape.key_size);
}

static inline __attribute__((always_inline)) size_t op_map_probe(const struct op_map_index *index,
								 const void *entries,
								 const void *key, uint32_t hash,
								 struct op_map_shape shape)
{
	if (!index->buckets)
		return OP_MAP_ABSENT;
	for (size_t i = hash & index->mask; index->buckets[i].entry; i = (i + 1) & index->mask) {
		if (index->buckets[i].hash != hash)
			continue;
		size_t entry = index->buckets[i].entry - 1;
		const void *other = (const char *)entries + entry * shape.entry_size;
		if (shape.string
			    ? strcmp(*(const char *const *)other, *(const char *const *)key) == 0
			    : memcmp(other, key, shape.key_size) == 0)
			return entry;
	}
	return OP_MAP_ABSENT;
}

// Without the empty asm, gcc finds that a function which only prefetches does nothing, and drops
// it.
static inline void op_map_prefetch_bucket(const struct op_map_index *index, uint32_t hash)
{
	__asm__ volatile("");
	if (index->buckets)
		__builtin_prefetch(&index->buckets[hash & index->mask]);
}

static inline void op_map_prefetch_at(const struct op_map_index *index, const void *entries,
				      size_t entry_size, uint32_t hash)
{
	__asm__ volatile("");
	size_t entry = index->buckets ? index->buckets[hash & index->mask].entry : 0;
	if (entry)
		__builtin_prefetch((const char *)entries + (entry - 1) * entry_size);
}

void op_map_index_grow(struct op_map_index *index, size_t entries);
void op_map_link(struct op_map_index *index, uint32_t hash, size_t entry);
void op_map_unlink(struct op_map_index *index, void *entries, size_t entry, size_t last,
		   struct op_map_shape shape);
void op_map_index_clear(struct op_map_index *index);
