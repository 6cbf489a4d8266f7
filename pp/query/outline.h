// Choosing the lines of a tree that fit a screen.
#pragma once

#include "pp/query/tree.h"

struct op_outline_line {
	enum {
		OP_OUTLINE_NODE,
		OP_OUTLINE_OTHERS, // @count small siblings, summed.
		OP_OUTLINE_SKIPPED, // @count frames of a chain.
	} kind;
	uint32_t node; // An index in the tree: the first, if the line stands for several.
	uint32_t count;
	struct op_cell cell;

	uint32_t indent; // How many branches it is in.
	bool starts_branch; // Otherwise it is the only child of the line above.
	bool last_branch; // Of those that start at its parent.
};

struct op_outline OP_VEC(struct op_outline_line);

/** Fill the empty @outline with the nodes of @tree that have at least @threshold percent. */
void op_outline_build(const struct op_view *view, const struct op_tree *tree, double threshold,
		      struct op_outline *outline);
/** The same with as much as fits in @lines. Returns the threshold that it took. */
double op_outline_fit(const struct op_view *view, const struct op_tree *tree, size_t lines,
		      struct op_outline *outline);
