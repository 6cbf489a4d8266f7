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

void op_sorter_sort(struct op_sorter *sorter);
void op_sorter_free(struct op_sorter *sorter);
