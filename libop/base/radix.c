// Least-significant-digit radix sort. Bits in which all keys agree are passed over.
#include "libop/base/radix.h"

#define MAX_DIGIT_BITS 11

static void sort_by_digit(struct op_sorter *sorter, unsigned shift, unsigned width)
{
	const struct op_sort_items from = sorter->items;
	struct op_sort_item *to = sorter->spare.at;
	uint32_t next[1 << MAX_DIGIT_BITS], mask = (1u << width) - 1;
	memset(next, 0, sizeof(*next) << width);
	for (size_t i = 0; i < from.len; i++)
		next[from.at[i].key >> shift & mask]++;
	for (uint32_t digit = 0, start = 0; digit <= mask; digit++) {
		start += next[digit];
		next[digit] = start - next[digit];
	}
	for (size_t i = 0; i < from.len; i++)
		to[next[from.at[i].key >> shift & mask]++] = from.at[i];
	sorter->items = (struct op_sort_items){ to, from.len, sorter->spare.cap };
	sorter->spare = (struct op_sort_items){ from.at, 0, from.cap };
}

void op_sorter_sort(struct op_sorter *sorter)
{
	uint64_t varying = 0;
	op_each(item, &sorter->items)
		varying |= item->key ^ sorter->items.at[0].key;
	op_vec_reserve(&sorter->spare, sorter->items.len);
	unsigned width = sorter->items.len < 512 ? 6 : MAX_DIGIT_BITS;
	while (varying) {
		unsigned shift = (unsigned)__builtin_ctzll(varying);
		sort_by_digit(sorter, shift, width);
		varying &= ~(((UINT64_C(1) << width) - 1) << shift);
	}
}

void op_sorter_free(struct op_sorter *sorter)
{
	op_vec_free(&sorter->items);
	op_vec_free(&sorter->spare);
}
