// --format=folded: "outer;inner;leaf COUNT" a line; in a comparison, "... BEFORE AFTER".
#include <inttypes.h>

#include "libop/base/buffer.h"
#include "libop/base/text.h"
#include "pp/format/format.h"

struct line {
	char *stack;
	uint64_t figures[OP_SIDES];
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

char *op_folded_stack(const struct op_stack_tree *tree, uint32_t node)
{
	op_autovec struct op_u32s path = { 0 };
	op_stack_tree_path(tree, node, &path);
	op_autostrings struct op_strings frames = { 0 };
	op_each(name, &path)
		op_vec_push(&frames, frame_text(tree->names.at[*name].key.text));
	return op_text_join(&frames, ";");
}

// Samples as if all were taken with the second profile's period. They are rounded so that they add
// up: *@so_far is the weight of those before, in that column and side.
static uint64_t scaled_figure(const struct op_view *view, const struct op_cell *cell,
			      enum op_side side, uint64_t *so_far)
{
	const struct op_event *event = op_view_event(view, cell->column);
	if (op_event_is_weighted(event) ||
	    (side == OP_AFTER && !view->comparison.pairs.at[cell->column].mixes_periods))
		return op_view_figure(view, cell, side);
	uint64_t period = op_event_period(event), before = *so_far + period / 2;
	*so_far += op_cell_amount(&view->table, cell, side).weight;
	return (*so_far + period / 2) / period - before / period;
}

static void make_lines(const struct op_view *view, struct lines *lines)
{
	op_autostrings struct op_strings names = { 0 };
	op_each(name, &view->stacks.names)
		op_vec_push(&names, frame_text(name->key.text));
	// Events are never added together: where several have samples, each gets a root.
	bool several_events = view->wholes.cells.len > 1;
	op_autovec struct op_u32s path = { 0 };
	op_autofree uint64_t *sums =
		op_calloc(view->comparison.pairs.len, OP_SIDES * sizeof(*sums));
	op_each(entry, &view->entries) {
		op_autovec struct op_buffer text = { 0 };
		if (several_events) {
			op_autofree char *root =
				frame_text(view->comparison.pairs.at[entry->cell->column].spec);
			op_buffer_printf(&text, "%s", root);
		}
		op_stack_tree_path(&view->stacks, op_row_node(entry->row), &path);
		op_each(name, &path) {
			op_buffer_add(&text, ";", text.len > 0);
			op_buffer_add(&text, names.at[*name], strlen(names.at[*name]));
		}
		struct line line = { op_buffer_steal_text(&text) };
		uint64_t *so_far = &sums[(size_t)entry->cell->column * OP_SIDES];
		for (enum op_side side = OP_BEFORE; side < OP_SIDES; side++)
			line.figures[side] = scaled_figure(view, entry->cell, side, &so_far[side]);
		op_vec_push(lines, line);
	}
}

static int by_stack(const void *a, const void *b, OP_UNUSED void *context)
{
	return strcmp(((const struct line *)a)->stack, ((const struct line *)b)->stack);
}

struct op_error *op_write_folded(const struct op_report *report, FILE *out)
{
	op_scoped(op_view_free) struct op_view view = { 0 };
	OP_TRY(op_view_build(&view, op_report_stacks(report)));
	op_autovec struct lines lines = { 0 };
	make_lines(&view, &lines);
	op_vec_sort(&lines, by_stack, NULL);

	op_each(line, &lines) {
		// Two images may have functions of one name.
		if (line != op_vec_last(&lines) && op_streq(line[0].stack, line[1].stack)) {
			line[1].figures[OP_BEFORE] += line->figures[OP_BEFORE];
			line[1].figures[OP_AFTER] += line->figures[OP_AFTER];
		} else {
			fputs(line->stack, out);
			for (enum op_side side = view.comparison.first; side < OP_SIDES; side++)
				fprintf(out, " %" PRIu64, line->figures[side]);
			fputc('\n', out);
		}
		free(line->stack);
	}
	return NULL;
}
