/*
 * A node with one child to show forms a chain with it, which is not indented. To make room, the
 * threshold is raised step by step; and before it hides branches that matter, the middle of each
 * chain in which little is spent gives way, since deep stacks would fill any screen by themselves.
 */
#include "pp/query/outline.h"

#define KEPT_AT_CHAIN_END 2

struct outliner {
	const struct op_view *view;
	const struct op_tree *tree;
	double threshold;
	struct op_outline pending; // Last line first.
};

static void add_to_others(struct op_outline_line *others, const struct op_tree *tree, uint32_t node)
{
	const struct op_cell *cell = tree->at[node].entry.cell;
	if (!others->count++)
		others->node = node;
	others->cell.column = cell->column;
	op_amount_add(&others->cell.total, cell->total);
	op_amount_add(&others->cell.baseline_total, cell->baseline_total);
}

// The siblings from @first up to @end are the children of a line that has @indent.
static void push_children(struct outliner *o, uint32_t first, uint32_t end, uint32_t indent)
{
	op_autovec struct op_outline children = { 0 };
	struct op_outline_line others = { OP_OUTLINE_OTHERS };
	for (uint32_t i = first; i < end; i = o->tree->at[i].end) {
		if (o->tree->at[i].share >= o->threshold)
			op_vec_push(&children,
				    { OP_OUTLINE_NODE, i, 1, *o->tree->at[i].entry.cell });
		else
			add_to_others(&others, o->tree, i);
	}
	if (others.count && op_view_larger_share(o->view, &others.cell) >= o->threshold)
		op_vec_push(&children, others);
	for (size_t i = children.len; i--;) {
		struct op_outline_line *child = &children.at[i];
		child->starts_branch = children.len > 1;
		child->last_branch = i + 1 == children.len;
		child->indent = indent + child->starts_branch;
		op_vec_push(&o->pending, *child);
	}
}

void op_outline_build(const struct op_view *view, const struct op_tree *tree, double threshold,
		      struct op_outline *outline)
{
	struct outliner o = { view, tree, threshold };
	push_children(&o, 0, (uint32_t)tree->len, 0);
	while (o.pending.len) {
		struct op_outline_line line = o.pending.at[--o.pending.len];
		op_vec_push(outline, line);
		if (line.kind == OP_OUTLINE_NODE)
			push_children(&o, line.node + 1, tree->at[line.node].end, line.indent);
	}
	op_vec_free(&o.pending);
}

// Whether the line at @index is the only child of the one before it.
static bool continues_chain(const struct op_outline *outline, size_t index)
{
	return index > 0 && index < outline->len && !outline->at[index].starts_branch &&
	       outline->at[index].kind == OP_OUTLINE_NODE;
}

static bool is_focused(const struct op_view *view, const struct op_tree *tree, uint32_t node)
{
	const char *name =
		op_stack_tree_name(&view->stacks, op_row_node(tree->at[node].entry.row))->text;
	return op_patterns_match(&view->request.query->options->focus, name);
}

// A chain keeps its first line, its last ones, and those that lead up to what is in focus.
static bool may_skip(const struct outliner *o, const struct op_outline *outline, size_t index)
{
	for (size_t i = index; i <= index + KEPT_AT_CHAIN_END; i++)
		if (!continues_chain(outline, i) ||
		    is_focused(o->view, o->tree, outline->at[i].node))
			return false;
	return o->tree->at[outline->at[index].node].share -
		       o->tree->at[outline->at[index + 1].node].share <
	       o->threshold;
}

static void shorten_chains(const struct outliner *o, struct op_outline *outline)
{
	struct op_outline shorter = { 0 };
	for (size_t i = 0, skipped; i < outline->len; i += OP_MAX(skipped, 1)) {
		for (skipped = 0; may_skip(o, outline, i + skipped);)
			skipped++;
		op_vec_push(&shorter, outline->at[i]);
		if (skipped > 1) {
			op_vec_last(&shorter)->kind = OP_OUTLINE_SKIPPED;
			op_vec_last(&shorter)->count = (uint32_t)skipped;
		}
	}
	op_vec_free(outline);
	*outline = shorter;
}

double op_outline_fit(const struct op_view *view, const struct op_tree *tree, size_t lines,
		      struct op_outline *outline)
{
	static const double thresholds[] = { 0.1, 0.2, 0.5, 1,	1.5, 2,	 2.5, 3, 4,
					     5,	  6,   8,   10, 15,  20, 30,  50 };
	const double shorten_from = 1;
	struct outliner o = { view, tree };
	for (size_t i = 0; i < OP_ARRAY_LEN(thresholds) && (i == 0 || outline->len > lines); i++) {
		o.threshold = thresholds[i];
		outline->len = 0;
		op_outline_build(view, tree, o.threshold, outline);
		if (outline->len > lines && o.threshold >= shorten_from)
			shorten_chains(&o, outline);
	}
	return o.threshold;
}
