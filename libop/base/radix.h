// A stable sort by integer keys. Sorting is most of encoding, and qsort() takes ten times as long.
#pragma once

#include "libop/base/vec.h"

struct op_sort_item {
	uint64_t key;
	uint32_t index;
};

/** Zeroed means empty. */
struct op_sorter {
	struct op_sort_items OP_VEC(struct op_sort_item) items, spare;
};

/** A key that sorts as @real does, which must not be negative. */
static inline uint64_t op_sort_key_of_real(double real)
{
	uint64_t key;
	memcpy(&key, &real, sizeof(key));
	return key;
}

/** Make @count items, with the indexes from 0 on and keys of 0. */
void op_sorter_start(struct op_sorter *sorter, size_t count);
void op_sorter_sort(struct op_sorter *sorter);
/** Put a vector's elements, each of which has an item, in the items' order; and free @sorter. */
#define op_sorter_arrange(sorter, vec) \
	((vec)->cap = (vec)->len,      \
	 (vec)->at = op_sorter_arrange_array(sorter, (vec)->at, op_vec_elem_size(vec)))
/** Behind that. It frees @array, and returns another. */
OP_ALLOCATES void *op_sorter_arrange_array(struct op_sorter *sorter, void *array, size_t size);
void op_sorter_free(struct op_sorter *sorter);

/** Sort a vector by an unsigned @member. One that is in order already is left where it is. */
#define op_vec_sort_by(vec, member)                                                  \
	do {                                                                         \
		size_t in_order = 1;                                                 \
		while (in_order < (vec)->len &&                                      \
		       (vec)->at[in_order - 1].member <= (vec)->at[in_order].member) \
			in_order++;                                                  \
		if (in_order >= (vec)->len)                                          \
			break;                                                       \
		struct op_sorter by_member = { 0 };                                  \
		op_sorter_start(&by_member, (vec)->len);                             \
		op_each(item, &by_member.items)                                      \
			item->key = (vec)->at[item->index].member;                   \
		op_sorter_sort(&by_member);                                          \
		op_sorter_arrange(&by_member, vec);                                  \
	} while (0)
