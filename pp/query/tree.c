// Ordering a tree's nodes. Stacks can be thousands of frames deep, so nothing here recurses.
#include "pp/query/tree.h"

static uint32_t parent_node(const struct op_view *view, const struct op_tree_node *node)
{
	return view->stacks.nodes.at[op_row_node(node->entry.row)].key.parent;
}

static const char *name_of(const struct op_view *view, const struct op_tree_node *node)
{
	return op_stack_tree_name(&view->stacks, op_row_node(node->entry.row))->text;
}

static int siblings_together(const void *left, const void *right, void *view)
{
	const struct op_tree_node *a = left, *b = right;
	return OP_COMPARE(parent_node(view, a), parent_node(view, b))
		       ?: OP_COMPARE(b->share, a->share)
		       ?: strcmp(name_of(view, a), name_of(view, b))
		       ?: OP_COMPARE(a->entry.cell->serial, b->entry.cell->serial);
}

void op_tree_build(const struct op_view *view, uint32_t column, struct op_tree *tree)
{
	op_autovec struct op_tree sorted = { 0 }, pending = { 0 };
	op_each(entry, &view->entries)
		if (entry->cell->column == column)
			op_vec_push(&sorted, { *entry, op_view_larger_share(view, entry->cell) });
	op_vec_sort(&sorted, siblings_together, (void *)view);
	// By node of the view: where its children end in @sorted.
	op_autofree uint32_t *children_end = op_calloc(view->stacks.nodes.len, sizeof(uint32_t));
	for (uint32_t i = 0; i < sorted.len; i++)
		children_end[parent_node(view, &sorted.at[i])] = i + 1;

	for (uint32_t node = OP_STACK_ROOT, index = OP_NONE;; index = (uint32_t)tree->len - 1) {
		for (uint32_t i = children_end[node];
		     i-- && parent_node(view, &sorted.at[i]) == node;) {
			sorted.at[i].parent = index;
			op_vec_push(&pending, sorted.at[i]);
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
