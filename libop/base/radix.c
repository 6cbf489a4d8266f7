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
	const struct op_sort_item *items = sorter->items.at;
	uint64_t varying = 0;
	bool sorted = true;
	for (size_t i = 1; i < sorter->items.len; i++) {
		varying |= items[i].key ^ items[0].key;
		sorted &= items[i - 1].key <= items[i].key;
	}
	if (sorted)
		return;
	op_vec_reserve(&sorter->spare, sorter->items.len);
	unsigned width = sorter->items.len < 512 ? 6 : MAX_DIGIT_BITS;
	while (varying) {
		unsigned shift = (unsigned)__builtin_ctzll(varying);
		sort_by_digit(sorter, shift, width);
		varying &= ~(((UINT64_C(1) << width) - 1) << shift);
	}
}

void op_sorter_start(struct op_sorter *sorter, size_t count)
{
	sorter->items.len = 0;
	op_vec_reserve(&sorter->items, count);
	for (uint32_t i = 0; i < count; i++)
		sorter->items.at[sorter->items.len++] = (struct op_sort_item){ 0, i };
}

void *op_sorter_arrange_array(struct op_sorter *sorter, void *array, size_t size)
{
	op_vec_free(&sorter->spare);
	char *sorted = op_realloc(NULL, sorter->items.len, size);
	for (size_t i = 0; i < sorter->items.len; i++)
		memcpy(sorted + i * size, (char *)array + sorter->items.at[i].index * size, size);
	free(array);
	op_sorter_free(sorter);
	return sorted;
}

void op_sorter_free(struct op_sorter *sorter)
{
	op_vec_free(&sorter->items);
	op_vec_free(&sorter->spare);
}
