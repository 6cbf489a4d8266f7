// The nodes of a tree view in the order that they are read in: each before its children.
#pragma once

#include "pp/query/view.h"

struct op_tree_node {
	struct op_entry entry;
	double share; // As op_view_larger_share() gives it.
	uint32_t parent; // OP_NONE at the top.
	uint32_t end; // Past its descendants: its next sibling, if it has one.
};

/** One event's. Siblings are in order of their shares, the largest first. */
struct op_tree OP_VEC(struct op_tree_node);

/** Fill the empty @tree from @view, whose stacks are OP_STACKS_TREE or OP_STACKS_CALLERS. */
void op_tree_build(const struct op_view *view, uint32_t column, struct op_tree *tree);
/** Put @view's entries in that order, and drop those whose share is below @threshold percent. */
void op_order_tree(struct op_view *view, double threshold);
