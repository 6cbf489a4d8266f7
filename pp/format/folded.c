// --format=folded: "outer;inner;leaf COUNT" a line; in a comparison, "... BEFORE AFTER".
#include <inttypes.h>

#include "libop/base/buffer.h"
#include "libop/base/text.h"
#include "pp/format/format.h"
#include "pp/query/stacks.h"

struct leaf {
	uint32_t pair, node;
};

struct leaves OP_MAP(struct leaf, struct op_change);

struct line {
	char *stack;
	uint64_t samples[OP_SIDES];
};

struct lines OP_VEC(struct line);

/** The format has no escapes, and a semicolon or a line break in a name would forge frames. */
static char *frame_text(const char *name)
{
	char *text = op_text_printable(name, "");
	for (char *at = text; (at = strchr(at, ';'));)
		*at = ':';
	return text;
}

static void add_up(const struct op_comparison *comparison, const struct op_stack_tree *tree,
		   struct leaves *leaves)
{
	for (enum op_side side = comparison->first; side < OP_SIDES; side++) {
		const struct op_counts *counts = &comparison->query[side]->profile.counts;
		for (size_t i = 0; i < counts->len; i++) {
			struct leaf leaf = { op_comparison_pair(comparison, side,
								counts->at[i].event),
					     tree->leaves[side].at[i] };
			if (leaf.pair != OP_NONE && counts->at[i].samples)
				op_comparison_add(comparison, side, &counts->at[i],
						  op_map_slot(leaves, leaf));
		}
	}
}

/** The first profile's samples, had it been taken with the second one's period. */
static uint64_t rescale(const struct op_change *change, const struct op_change *total)
{
	if (!total->samples[OP_AFTER])
		return change->samples[OP_BEFORE];
	double period = total->cost[OP_AFTER] / (double)total->samples[OP_AFTER];
	return (uint64_t)OP_MIN(change->cost[OP_BEFORE] / period + 0.5, (double)INT64_MAX);
}

static void add_path(const struct op_stack_tree *tree, const struct op_strings *names,
		     uint32_t node, struct op_buffer *text)
{
	op_autovec struct op_u32s path = { 0 };
	for (; node != OP_STACK_ROOT; node = tree->nodes.at[node].key.parent)
		op_vec_push(&path, tree->nodes.at[node].key.name);
	while (path.len--) {
		const char *name = names->at[path.at[path.len]];
		op_buffer_add(text, ";", text->len > 0);
		op_buffer_add(text, name, strlen(name));
	}
}

static void make_lines(const struct op_comparison *comparison, const struct op_stack_tree *tree,
		       const struct leaves *leaves, struct lines *lines)
{
	op_autostrings struct op_strings names = { 0 };
	op_each(name, &tree->names)
		op_vec_push(&names, frame_text(name->key.text));

	op_automap struct OP_MAP(uint32_t, struct op_change) totals = { 0 };
	op_each(leaf, leaves) {
		struct op_change *total = op_map_slot(&totals, leaf->key.pair);
		total->samples[OP_AFTER] += leaf->value.samples[OP_AFTER];
		total->cost[OP_AFTER] += leaf->value.cost[OP_AFTER];
	}
	op_each(leaf, leaves) {
		op_autovec struct op_buffer text = { 0 };
		if (totals.len > 1) { // Events are never added together: each gets a root.
			const struct op_event *event =
				op_comparison_event(comparison, leaf->key.pair);
			op_autofree char *name = frame_text(event->name);
			op_buffer_printf(&text, "%s:%" PRIu64, name, event->count);
			if (event->unit_mask)
				op_buffer_printf(&text, ":%#x", event->unit_mask);
		}
		add_path(tree, &names, leaf->key.node, &text);
		op_vec_push(lines, (struct line){ op_buffer_steal_text(&text),
						  { rescale(&leaf->value,
							    op_map_slot(&totals, leaf->key.pair)),
						    leaf->value.samples[OP_AFTER] } });
	}
}

static int by_stack(const void *a, const void *b, OP_UNUSED void *context)
{
	return strcmp(((const struct line *)a)->stack, ((const struct line *)b)->stack);
}

struct op_error *op_write_folded(const struct op_report *report, FILE *out)
{
	op_scoped(op_comparison_free) struct op_comparison comparison = { 0 };
	OP_TRY(op_comparison_init(&comparison, report->baseline, report->query));
	op_scoped(op_stack_tree_free) struct op_stack_tree tree = { 0 };
	op_stack_tree_build(&tree, &comparison, op_report_stack_keys(report));
	op_automap struct leaves leaves = { 0 };
	add_up(&comparison, &tree, &leaves);
	op_autovec struct lines lines = { 0 };
	make_lines(&comparison, &tree, &leaves, &lines);
	op_vec_sort(&lines, by_stack, NULL);

	op_each(line, &lines) {
		// Two images may have functions of one name.
		if (line != op_vec_last(&lines) && op_streq(line[0].stack, line[1].stack)) {
			line[1].samples[OP_BEFORE] += line->samples[OP_BEFORE];
			line[1].samples[OP_AFTER] += line->samples[OP_AFTER];
		} else {
			fputs(line->stack, out);
			for (enum op_side side = comparison.first; side < OP_SIDES; side++)
				fprintf(out, " %" PRIu64, line->samples[side]);
			fputc('\n', out);
		}
		free(line->stack);
	}
	return NULL;
}
