/*
 * --format=callgrind: each function's cost by line, and its calls, for KCachegrind.
 *
 * Readers take a function's total from the calls to it. So a call has a stack's cost only where it
 * is the callee's outermost one, and a recursive call is listed with none. A call's count is the
 * samples that have it, since nothing counted the calls themselves.
 */
#include <ctype.h>
#include <inttypes.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "pp/format/format.h"

// What calls a function that is outermost in some stacks and has a caller in others.
#define ROOT_NAME "[root]"

// Each member is an index in the writer's texts.
struct function {
	uint32_t image, file, name;
};

struct function_use {
	const struct op_entry *last; // The stack in which it was last met.
	bool is_called;
};

// A function and a line of it.
struct step {
	uint32_t function, line;
};

struct range {
	uint32_t first, len;
};

// The three kinds of name are numbered apart. Each is spelt out only where it is first used.
enum name_kind {
	IMAGE,
	FILE_NAME,
	FUNCTION,
};

struct writer {
	FILE *out;
	struct op_view view;
	struct op_pool pool;
	struct OP_MAP(const char *, uint8_t) texts; // To a bit for each kind that it was spelt as.
	struct OP_MAP(struct function, struct function_use) functions;
	struct OP_VEC(struct step) steps;
	struct OP_VEC(struct range) sites; // By op_calls.site: its steps, outermost first.
	struct op_u32s stack;
	/** A row's app is a function, its item a line, and its detail the callee plus 1, or 0. */
	struct op_table costs;
};

static void writer_free(struct writer *w)
{
	op_view_free(&w->view);
	op_pool_free(&w->pool);
	op_map_free(&w->texts);
	op_map_free(&w->functions);
	op_vec_free(&w->steps);
	op_vec_free(&w->sites);
	op_vec_free(&w->stack);
	op_table_free(&w->costs);
}

static uint32_t add_text(struct writer *w, const char *text)
{
	return op_map_intern(&w->texts, op_pool_intern(&w->pool, text && *text ? text : "???"));
}

// Readers know a function by its file and name, so without a file its image stands in.
static uint32_t add_function(struct writer *w, const char *image, const char *file,
			     const char *name)
{
	struct function function = { add_text(w, image),
				     add_text(w, file ?: op_path_base(image ?: "")),
				     add_text(w, name) };
	return op_map_intern(&w->functions, function);
}

static struct range steps_at(struct writer *w, uint32_t frame)
{
	struct op_query *query = w->view.request.query;
	struct op_calls calls = op_query_calls(query, frame);
	if (calls.site >= w->sites.len)
		op_vec_extend(&w->sites, calls.site + 1 - w->sites.len);
	struct range *range = &w->sites.at[calls.site];
	if (range->len)
		return *range;
	*range = (struct range){ (uint32_t)w->steps.len, (uint32_t)calls.len };
	const struct op_image *image =
		op_profile_image(&query->profile, op_profile_frame(&query->profile, frame)->image);
	for (size_t depth = 0; depth < range->len; depth++) {
		struct op_location at = op_query_call_location(query, frame, depth);
		const char *name =
			op_query_call_name(query, frame, &op_query_calls(query, frame).at[depth]);
		op_vec_push(&w->steps, { add_function(w, image->name, at.file, name), at.line });
	}
	return *range;
}

// Returns whether the stack has reached @callee for the first time.
static bool enter(struct writer *w, uint32_t callee, const struct op_entry *entry)
{
	struct function_use *use = &w->functions.at[callee].value;
	bool first = use->last != entry;
	use->last = entry;
	return first;
}

// The amount's samples count the call, and its weight is the figure.
static void add_call(struct writer *w, struct step from, uint32_t callee,
		     const struct op_entry *entry)
{
	struct op_amount amount = { entry->cell->amount.samples };
	if (enter(w, callee, entry))
		amount.weight = op_view_figure(&w->view, entry->cell, OP_AFTER);
	w->functions.at[callee].value.is_called |= from.function != 0;
	op_table_add(&w->costs,
		     (struct op_subject){ callee + UINT64_C(1), from.function, from.line },
		     entry->cell->column, amount);
}

static void add_stack(struct writer *w, const struct op_entry *entry)
{
	const struct op_profile *profile = &w->view.request.query->profile;
	uint32_t frame = op_row_frame(entry->row);
	for (; frame < OP_TRUNCATED; frame = op_profile_frame(profile, frame)->caller)
		op_vec_push(&w->stack, frame);
	struct step at = { 0 };
	if (frame == OP_TRUNCATED)
		at.function = add_function(w, NULL, NULL, OP_TRUNCATED_NAME);
	while (w->stack.len) {
		struct range range = steps_at(w, w->stack.at[--w->stack.len]);
		for (uint32_t i = range.first; i < range.first + range.len; i++) {
			add_call(w, at, w->steps.at[i].function, entry);
			at = w->steps.at[i];
		}
	}
	op_table_add(
		&w->costs, (struct op_subject){ 0, at.function, at.line }, entry->cell->column,
		(struct op_amount){ .weight = op_view_figure(&w->view, entry->cell, OP_AFTER) });
}

static void put_name(struct writer *w, const char *prefix, enum name_kind kind, uint32_t text)
{
	fprintf(w->out, "%s=(%" PRIu32 ")", prefix, text + 1);
	if (!(w->texts.at[text].value & 1 << kind)) {
		op_autofree char *printable = op_text_printable(w->texts.at[text].key, "");
		fprintf(w->out, " %s", printable);
	}
	w->texts.at[text].value |= 1 << kind;
	putc('\n', w->out);
}

static void put_function(struct writer *w, uint32_t index)
{
	struct function function = w->functions.at[index].key;
	putc('\n', w->out);
	put_name(w, "ob", IMAGE, function.image);
	put_name(w, "fl", FILE_NAME, function.file);
	put_name(w, "fn", FUNCTION, function.name);
}

// callgrind_annotate shortens the paths of "fl" and not those of "cfi", so it is told the fewest.
static void put_callee(struct writer *w, struct op_subject call)
{
	struct function caller = w->functions.at[call.app].key;
	struct function callee = w->functions.at[call.detail - 1].key;
	if (callee.image != caller.image)
		put_name(w, "cob", IMAGE, callee.image);
	if (callee.file != caller.file)
		put_name(w, "cfi", FILE_NAME, callee.file);
	put_name(w, "cfn", FUNCTION, callee.name);
}

static void put_row(struct writer *w, const struct op_row *row)
{
	if (row->subject.detail) {
		uint64_t samples = 0;
		for (size_t i = 0; i < row->len; i++)
			samples += row->cells[i].amount.samples;
		put_callee(w, row->subject);
		fprintf(w->out, "calls=%" PRIu64 " 0\n", samples);
	}
	fprintf(w->out, "%" PRIu32, row->subject.item);
	for (uint32_t column = 0; column < w->view.comparison.pairs.len; column++)
		fprintf(w->out, " %" PRIu64, op_row_amount(row, column).weight);
	putc('\n', w->out);
}

// An event's name in this format is one word of letters, digits and underscores.
static void put_heading(struct writer *w, const char *command)
{
	op_autofree char *printable = op_text_printable(command, "");
	fprintf(w->out, "# callgrind format\nversion: 1\ncreator: Reprofile\ndesc: Report: %s\n",
		printable);
	fputs("positions: line\nevents:", w->out);
	op_each(pair, &w->view.comparison.pairs) {
		putc(' ', w->out);
		for (const char *at = *pair->title ? pair->title : "_"; *at; at++)
			putc(isalnum((unsigned char)*at) ? *at : '_', w->out);
	}
	fputs(w->view.comparison.pairs.len ? "\nsummary:" : " none\nsummary: 0", w->out);
	for (uint32_t column = 0; column < w->view.comparison.pairs.len; column++)
		fprintf(w->out, " %" PRIu64,
			op_view_figure(&w->view, op_view_whole(&w->view, column), OP_AFTER));
	putc('\n', w->out);
}

struct op_error *op_write_callgrind(const struct op_report *report, FILE *out)
{
	op_scoped(writer_free) struct writer w = { out };
	OP_TRY(op_view_build(&w.view, (struct op_view_request){ .query = report->query,
								.stacks = OP_STACKS_RAW }));
	add_function(&w, NULL, NULL, ROOT_NAME); // Function 0.
	op_each(entry, &w.view.entries)
		add_stack(&w, entry);
	op_table_finish(&w.costs);

	put_heading(&w, report->command);
	uint32_t current = OP_NONE;
	op_each(row, &w.costs.rows) {
		if (!row->subject.app && row->subject.detail &&
		    !w.functions.at[row->subject.detail - 1].value.is_called)
			continue;
		if (row->subject.app != current)
			put_function(&w, row->subject.app);
		current = row->subject.app;
		put_row(&w, row);
	}
	return NULL;
}
