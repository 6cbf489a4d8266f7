// Ordering a tree's nodes. Stacks can be thousands of frames deep, so nothing here recurses.
#include "pp/query/tree.h"

static uint32_t parent_node(const struct op_view *view, const struct op_entry *entry)
{
	return view->stacks.nodes.at[op_row_node(entry->row)].parent;
}

static const char *name_of(const struct op_view *view, const struct op_tree_node *node)
{
	return op_stack_tree_name(&view->stacks, op_row_node(node->entry.row))->text;
}

static int largest_first(const void *left, const void *right, void *view)
{
	const struct op_tree_node *a = left, *b = right;
	return OP_COMPARE(b->share, a->share)
		       ?: strcmp(name_of(view, a), name_of(view, b))
		       ?: OP_COMPARE(a->entry.cell->serial, b->entry.cell->serial);
}

// Fill the empty @sorted with @column's nodes, by parent. Returns where each parent's end in it.
static uint32_t *group_siblings(const struct op_view *view, uint32_t column, struct op_tree *sorted)
{
	// By node of the view: the number of its children, then where they start, then their end.
	uint32_t *ends = op_calloc(view->stacks.nodes.len, sizeof(uint32_t));
	op_each(entry, &view->entries)
		ends[parent_node(view, entry)] += entry->cell->column == column;
	uint32_t total = 0;
	for (size_t node = 0; node < view->stacks.nodes.len; node++) {
		total += ends[node];
		ends[node] = total - ends[node];
	}
	op_vec_extend(sorted, total);
	op_each(entry, &view->entries)
		if (entry->cell->column == column)
			sorted->at[ends[parent_node(view, entry)]++] =
				(struct op_tree_node){ *entry,
						       op_view_larger_share(view, entry->cell) };
	return ends;
}

void op_tree_build(const struct op_view *view, uint32_t column, struct op_tree *tree)
{
	op_autovec struct op_tree sorted = { 0 }, pending = { 0 };
	op_autofree uint32_t *ends = group_siblings(view, column, &sorted);
	op_vec_reserve(tree, sorted.len);
	for (uint32_t node = OP_STACK_ROOT, index = OP_NONE;; index = (uint32_t)tree->len - 1) {
		uint32_t first = node == OP_STACK_ROOT ? 0 : ends[node - 1];
		struct op_tree children = { sorted.at + first, ends[node] - first };
		op_vec_sort(&children, largest_first, view);
		for (size_t i = children.len; i--;) {
			children.at[i].parent = index;
			op_vec_push(&pending, children.at[i]);
		}
		if (!pending.len)
			break;
		pending.len--;
		op_vec_push(tree, pending.at[pending.len]);
		node = op_row_node(op_vec_last(tree)->entry.row);
	}
	for (uint32_t i = (uint32_t)tree->len; i--;) {
		struct op_tree_node *node = &tree->at[i];
		node->end = OP_MAX(node->end, i + 1);
		if (node->parent != OP_NONE)
			tree->at[node->parent].end = OP_MAX(tree->at[node->parent].end, node->end);
	}
}

void op_order_tree(struct op_view *view, double threshold)
{
	__typeof__(view->entries) ordered = { 0 };
	for (uint32_t column = 0; column < view->comparison.pairs.len; column++) {
		op_autovec struct op_tree tree = { 0 };
		op_tree_build(view, column, &tree);
		op_each(node, &tree)
			if (node->share >= threshold)
				op_vec_push(&ordered, node->entry);
	}
	op_vec_free(&view->entries);
	view->entries = ordered;
}
