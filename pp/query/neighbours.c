// Walking each distinct stack once. In recursion, a stack adds to each neighbour only once.
#include "pp/query/neighbours.h"

struct sum {
	struct op_amount amount;
	const struct op_entry *last; // The last stack that was added.
};

struct sums OP_MAP(uint32_t, struct sum);

static void add_once(struct sums *sums, uint32_t name, const struct op_entry *entry)
{
	struct sum *sum = op_map_slot(sums, name);
	if (sum->last != entry)
		op_amount_add(&sum->amount, entry->cell->amount);
	sum->last = entry;
}

static int costliest_first(const void *left, const void *right, OP_UNUSED void *context)
{
	const struct op_neighbour *a = left, *b = right;
	return OP_COMPARE(b->amount.weight, a->amount.weight) ?: OP_COMPARE(a->name, b->name);
}

static void make_list(const struct sums *sums, struct op_neighbour_list *list)
{
	op_each(sum, sums)
		op_vec_push(list, { sum->key, sum->value.amount });
	op_vec_sort(list, costliest_first, NULL);
}

void op_view_neighbours(const struct op_view *view, const struct op_u32s *names,
			struct op_neighbours *found)
{
	op_automap struct sums callers = { 0 }, callees = { 0 };
	op_autovec struct op_u32s path = { 0 };
	op_each(entry, &view->entries) {
		op_stack_tree_path(&view->stacks, (uint32_t)entry->row->subject.detail, &path);
		bool present = false;
		for (size_t i = 0; i < path.len; i++) {
			if (!op_u32s_contain(names, path.at[i]))
				continue;
			present = true;
			if (i > 0)
				add_once(&callers, path.at[i - 1], entry);
			if (i + 1 < path.len)
				add_once(&callees, path.at[i + 1], entry);
			else
				op_amount_add(&found->self, entry->cell->amount);
		}
		if (present)
			op_amount_add(&found->total, entry->cell->amount);
	}
	make_list(&callers, &found->callers);
	make_list(&callees, &found->callees);
}

void op_neighbours_free(struct op_neighbours *found)
{
	op_vec_free(&found->callers);
	op_vec_free(&found->callees);
}
