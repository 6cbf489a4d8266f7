// --tree as text: for each event, an outline of its calls with their shares in the margin.
#include "libop/base/buffer.h"
#include "libop/base/text.h"
#include "pp/format/summary.h"
#include "pp/query/outline.h"

#define USUAL_ROWS 50 // Where no terminal says otherwise.
#define FEWEST_ROWS 24
#define OTHER_ROWS 5 // The summary, the titles, the last line and the next prompt.
#define HOT_PERCENT 5

struct branch_marks {
	const char *first, *first_of_last, *rest, *rest_of_last;
};

static const struct branch_marks ascii = { "|- ", "`- ", "|  ", "   " };
static const struct branch_marks boxes = { "\u251c\u2500 ", "\u2514\u2500 ", "\u2502  ", "   " };
#define MARK_WIDTH 3

struct drawing {
	const struct op_report *report;
	const struct op_view *view;
	FILE *out;
	struct op_tree tree;
	struct op_outline outline;
	struct OP_VEC(bool) last_branch; // For each branch that the current line is in.
	size_t width; // Of the current line so far.
};

static void drawing_free(struct drawing *d)
{
	op_vec_free(&d->tree);
	op_vec_free(&d->outline);
	op_vec_free(&d->last_branch);
}

static void put_styled(struct drawing *d, enum op_style style, const char *text)
{
	const struct op_terminal *terminal = &d->report->terminal;
	if (style == OP_STYLE_PLAIN)
		fputs(text, d->out);
	else
		fprintf(d->out, "%s%s%s", op_terminal_style(terminal, style), text,
			op_terminal_style(terminal, OP_STYLE_PLAIN));
}

// It takes @text, which may be NULL.
static void put_figure(struct drawing *d, enum op_style style, char *text)
{
	op_autofree char *padded = op_format("%*s  ", d->report->baseline ? 9 : 6, text ?: "");
	put_styled(d, style, padded);
	d->width += strlen(padded);
	free(text);
}

static void put_titles(struct drawing *d)
{
	static const char *const alone[] = { "total", "self", NULL };
	static const char *const callers[] = { "share", NULL };
	static const char *const compared[] = { "before", "after", "change", NULL };
	bool upwards = d->view->request.stacks == OP_STACKS_CALLERS;
	for (const char *const *title = d->report->baseline ? compared
					: upwards	    ? callers
							    : alone;
	     *title; title++)
		put_figure(d, OP_STYLE_PLAIN, op_strdup(*title));
	fputs(upwards ? "function, with its callers below\n" : "function, with its callees below\n",
	      d->out);
}

static void put_shares(struct drawing *d, const struct op_outline_line *line)
{
	struct op_amount whole = op_view_whole(d->view, line->cell.column)->amount;
	double total = op_amount_percent(line->cell.total, whole);
	double self = op_amount_percent(line->cell.amount, whole);
	bool blank = line->kind == OP_OUTLINE_SKIPPED;
	put_figure(d, OP_STYLE_PLAIN, blank ? NULL : op_format("%.1f%%", total));
	if (d->view->request.stacks == OP_STACKS_TREE)
		put_figure(d, self >= HOT_PERCENT ? OP_STYLE_HOT : OP_STYLE_PLAIN,
			   blank || self == 0 ? NULL : op_format("%.1f%%", self));
}

static void put_change(struct drawing *d, const struct op_outline_line *line)
{
	const struct op_table *table = &d->view->table;
	const struct op_event *event = op_view_event(d->view, line->cell.column);
	for (enum op_side side = OP_BEFORE; side < OP_SIDES; side++)
		put_figure(
			d, OP_STYLE_PLAIN,
			line->kind == OP_OUTLINE_SKIPPED
				? NULL
				: op_weight_text(event,
						 op_cell_amount(table, &line->cell, side).weight));
	struct op_change change = op_cell_change(table, &line->cell);
	enum op_style style = change.growth > 0 ? OP_STYLE_HOT : OP_STYLE_BETTER;
	put_figure(d, change.significant ? style : OP_STYLE_QUIET,
		   line->kind == OP_OUTLINE_NODE ? op_change_text(change) : NULL);
}

static void put_branches(struct drawing *d, const struct op_outline_line *line)
{
	const struct branch_marks *marks = d->report->terminal.utf8 ? &boxes : &ascii;
	d->last_branch.len = line->indent - line->starts_branch;
	op_autovec struct op_buffer text = { 0 };
	op_each(last, &d->last_branch)
		op_buffer_printf(&text, "%s", *last ? marks->rest_of_last : marks->rest);
	if (line->starts_branch) {
		op_buffer_printf(&text, "%s",
				 line->last_branch ? marks->first_of_last : marks->first);
		op_vec_push(&d->last_branch, line->last_branch);
	}
	put_styled(d, OP_STYLE_QUIET, op_buffer_text(&text));
	d->width += (size_t)line->indent * MARK_WIDTH;
}

// A name that wrapped round the terminal's edge would break the drawing.
static void cut_to_fit(const struct drawing *d, char *name)
{
	const size_t shortest = 20;
	size_t columns = d->report->terminal.columns;
	size_t room = OP_MAX(columns, d->width + shortest) - d->width;
	if (!columns || strlen(name) <= room)
		return;
	char *end = name + room - strlen("...");
	while (!op_utf8_length(end))
		end--;
	memcpy(end, "...", sizeof("..."));
}

static void put_name(struct drawing *d, uint32_t index)
{
	const struct op_stack_tree *stacks = &d->view->stacks;
	uint32_t node = op_row_node(d->tree.at[index].entry.row);
	const char *name = op_stack_tree_name(stacks, node)->text;
	enum op_image_kind kind = stacks->names.at[stacks->nodes.at[node].name].value;
	enum op_style style = OP_STYLE_PLAIN;
	if (op_patterns_match(&d->report->query->options->focus, name))
		style = OP_STYLE_FOCUSED;
	else if (kind == OP_IMAGE_KERNEL || kind == OP_IMAGE_MODULE)
		style = OP_STYLE_KERNEL;
	else if (kind == OP_IMAGE_LANGUAGE)
		style = OP_STYLE_LANGUAGE;
	// Below a method, this is the code that it was compiled into, and no call.
	uint32_t parent = stacks->nodes.at[node].parent;
	bool runs_parent = d->report->tree == OP_STACKS_TREE && kind == OP_IMAGE_ANON &&
			   op_streq(op_stack_tree_name(stacks, parent)->image, "[java]");
	op_autofree char *shown = op_format(runs_parent ? "(in the code of %s)" : "%s", name);
	op_autofree char *safe = op_text_printable(shown, "");
	cut_to_fit(d, safe);
	put_styled(d, style, safe);
}

static void put_line(struct drawing *d, const struct op_outline_line *line)
{
	d->width = 0;
	(d->report->baseline ? put_change : put_shares)(d, line);
	put_branches(d, line);
	if (line->kind == OP_OUTLINE_NODE) {
		put_name(d, line->node);
	} else {
		op_autofree char *text =
			op_format("... %u %s", line->count,
				  line->kind == OP_OUTLINE_OTHERS ? "smaller" : "frames");
		put_styled(d, OP_STYLE_QUIET, text);
	}
	putc('\n', d->out);
}

static void put_what_is_left_out(struct drawing *d, double threshold)
{
	size_t shown = 0;
	op_each(line, &d->outline)
		shown += line->kind == OP_OUTLINE_NODE;
	op_autofree char *text = op_format(
		"Branches under %g%% are left out; -t PERCENT or --focus shows more.", threshold);
	if (shown == d->tree.len)
		return;
	put_styled(d, OP_STYLE_QUIET, text);
	putc('\n', d->out);
}

static void put_tree(const struct op_report *report, const struct op_view *view, uint32_t column,
		     FILE *out)
{
	const struct op_query_options *options = report->query->options;
	op_scoped(drawing_free) struct drawing d = { report, view, out };
	op_tree_build(view, column, &d.tree);
	size_t rows = OP_MAX(report->terminal.rows ?: USUAL_ROWS, FEWEST_ROWS);
	double threshold = options->threshold;
	if (options->threshold_word)
		op_outline_build(view, &d.tree, threshold, &d.outline);
	else
		threshold = op_outline_fit(view, &d.tree, rows - OTHER_ROWS, &d.outline);

	if (!report->no_header) {
		op_put_summary(report, view, column, out);
		put_titles(&d);
	}
	op_each(line, &d.outline)
		put_line(&d, line);
	if (!report->no_header && !options->threshold_word)
		put_what_is_left_out(&d, threshold);
}

struct op_error *op_write_tree(const struct op_report *report, FILE *out)
{
	op_scoped(op_view_free) struct op_view view = { 0 };
	OP_TRY(op_view_build(&view, op_report_lines(report)));
	for (uint32_t column = 0; column < view.comparison.pairs.len; column++) {
		if (column > 0)
			putc('\n', out);
		put_tree(report, &view, column, out);
	}
	return NULL;
}
