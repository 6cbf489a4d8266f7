// Filling a view's table from the selected counts.
#include "pp/query/view.h"

#include "pp/query/calls.h"

// A count, and where in the table it goes but for the keys that vary in its stack.
struct placed_count {
	struct op_table_slot slot;
	const struct op_count *count;
	uint32_t node; // In a tree: where its stack ends.
};

// The keys that vary in a stack have the same values in all the frames of one site.
struct site_tuples {
	uint32_t innermost; // Plus 1, or 0 until it is known.
	uint32_t first, len; // Those of all its inlined calls, in @call_tuples; empty until known.
};

// One tuple's total among the counts of one slot.
struct running_total {
	struct op_amount amount;
	const struct op_count *last; // The last count that was added, so that none is added twice.
};

// Adds one side's counts to the view.
struct filler {
	struct op_view *view;
	enum op_side side;
	struct op_query *query;
	struct OP_MAP(struct op_site, struct site_tuples) sites;
	uint32_t *frame_sites; // By frame: an index in @sites plus 1, or 0.
	const struct op_count *previous; // The last count that was placed,
	uint32_t previous_tuple; // and its tuple of the other keys.
	bool by_run; // No such key depends on the stack.

	/* For totals. */
	struct OP_VEC(struct placed_count) placed;
	struct op_u32s call_tuples;
	struct OP_VEC(struct running_total) totals; // By tuple; in a tree, by node.
	struct op_u32s touched; // The indexes of the totals that are not zero.
};

static void filler_free(struct filler *filler)
{
	op_map_free(&filler->sites);
	free(filler->frame_sites);
	op_vec_free(&filler->placed);
	op_vec_free(&filler->call_tuples);
	op_vec_free(&filler->totals);
	op_vec_free(&filler->touched);
}

static struct site_tuples *site_of(struct filler *filler, uint32_t index)
{
	uint32_t *site = &filler->frame_sites[index];
	if (!*site)
		*site = 1 + op_map_intern(&filler->sites, op_query_site(filler->query, index));
	return &filler->sites.at[*site - 1].value;
}

static uint32_t leaf_tuple(struct filler *filler, const struct op_count *count)
{
	uint32_t *known = &site_of(filler, count->stack)->innermost;
	if (!*known)
		*known = 1 +
			 op_tuples_find(&filler->view->of_frame, filler->side, count, OP_INNERMOST);
	return *known - 1;
}

// Counts mostly come in runs that differ only in their stacks.
static uint32_t count_tuple(struct filler *filler, const struct op_count *count)
{
	if (!filler->by_run || !filler->previous || !op_count_same_run(filler->previous, count))
		filler->previous_tuple =
			op_tuples_find(&filler->view->of_count, filler->side, count, OP_INNERMOST);
	filler->previous = count;
	return filler->previous_tuple;
}

static uint64_t stack_of(struct filler *filler, const struct op_count *count)
{
	struct op_stack_tree *tree = &filler->view->stacks;
	switch (filler->view->request.stacks) {
	case OP_STACKS_NAMED:
	case OP_STACKS_TREE:
		return op_stack_tree_add(tree, filler->side, count);
	case OP_STACKS_CALLERS:
		return op_stack_tree_reverse(tree, op_stack_tree_add(tree, filler->side, count));
	case OP_STACKS_RAW:
		return (uint64_t)filler->side << 32 | count->stack;
	default:
		return 0;
	}
}

static void add_count(struct filler *filler, const struct op_count *count, uint16_t run)
{
	struct op_view *view = filler->view;
	struct op_table_slot slot = {
		.column = op_comparison_pair(&view->comparison, filler->side, count->event),
		.measure = op_measure_of(filler->side, false),
		.run = run,
	};
	if (slot.column == OP_NONE)
		return;
	op_table_add_at(&view->wholes, slot, op_amount_of(count));
	slot.subject = (struct op_subject){
		.app = count_tuple(filler, count),
		.item = leaf_tuple(filler, count),
		.detail = stack_of(filler, count),
	};
	op_table_add_at(&view->table, slot, op_amount_of(count));
	if (!view->request.totals)
		return;
	slot.measure = op_measure_of(filler->side, true);
	uint32_t node = (uint32_t)slot.subject.detail;
	slot.subject.item = 0;
	if (op_view_stacks_are_tree(view->request.stacks))
		slot.subject.detail = 0;
	op_vec_push(&filler->placed, { slot, count, node });
	slot.subject = (struct op_subject){ 0 };
	op_table_add_at(&view->wholes, slot, op_amount_of(count));
}

static struct site_tuples tuples_of_frame(struct filler *filler, const struct op_count *at)
{
	struct site_tuples *known = site_of(filler, at->stack);
	if (known->len)
		return *known;
	struct op_tuples *tuples = &filler->view->of_frame;
	bool inlined = op_keys_have(&tuples->keys, OP_KEY_FUNCTION) ||
		       op_keys_have(&tuples->keys, OP_KEY_LINE);
	size_t calls = inlined ? op_query_calls(filler->query, at->stack).len : 1;
	known->first = (uint32_t)filler->call_tuples.len;
	known->len = (uint32_t)calls;
	for (size_t depth = 0; depth + 1 < calls; depth++)
		op_vec_push(&filler->call_tuples, op_tuples_find(tuples, filler->side, at, depth));
	op_vec_push(&filler->call_tuples, leaf_tuple(filler, at));
	op_vec_extend(&filler->totals, tuples->len - filler->totals.len);
	return *known;
}

static void add_to_total(struct filler *filler, uint32_t index, const struct op_count *count)
{
	struct running_total *total = &filler->totals.at[index];
	if (!total->last)
		op_vec_push(&filler->touched, index);
	if (total->last != count)
		op_amount_add(&total->amount, op_amount_of(count));
	total->last = count;
}

static void add_to_tuples_in_stack(struct filler *filler, const struct op_count *count)
{
	for (struct op_count at = *count; at.stack < OP_TRUNCATED;
	     at.stack = op_profile_frame(&filler->query->profile, at.stack)->caller) {
		struct site_tuples range = tuples_of_frame(filler, &at);
		for (uint32_t i = 0; i < range.len; i++)
			add_to_total(filler, filler->call_tuples.at[range.first + i], count);
	}
}

static void add_to_nodes_in_path(struct filler *filler, const struct placed_count *placed)
{
	const struct op_stack_tree *tree = &filler->view->stacks;
	op_vec_extend(&filler->totals, tree->nodes.len - filler->totals.len);
	for (uint32_t at = placed->node; at != OP_STACK_ROOT; at = tree->nodes.at[at].parent)
		add_to_total(filler, at, placed->count);
}

static int by_slot(const void *a, const void *b, OP_UNUSED void *context)
{
	return memcmp(a, b, sizeof(struct op_table_slot));
}

/*
 * A count adds to the total of every tuple in its stack. That is a step for each frame of each
 * count, so the steps must not hash: counts of one slot are brought together, their totals kept in
 * an array by tuple, and only the results added to the table.
 */
static void add_totals(struct filler *filler)
{
	bool is_tree = op_view_stacks_are_tree(filler->view->request.stacks);
	op_vec_sort(&filler->placed, by_slot, NULL);
	op_each(placed, &filler->placed) {
		if (is_tree)
			add_to_nodes_in_path(filler, placed);
		else
			add_to_tuples_in_stack(filler, placed->count);
		if (placed != op_vec_last(&filler->placed) && !by_slot(placed, placed + 1, NULL))
			continue;
		struct op_table_slot slot = placed->slot;
		op_each(index, &filler->touched) {
			slot.subject.item = is_tree ? 0 : *index;
			slot.subject.detail = is_tree ? *index : slot.subject.detail;
			op_table_set(&filler->view->table, slot, filler->totals.at[*index].amount);
			filler->totals.at[*index] = (struct running_total){ 0 };
		}
		filler->touched.len = 0;
	}
}

static void add_side(struct op_view *view, enum op_side side)
{
	struct op_query *query = view->comparison.query[side];
	op_scoped(filler_free) struct filler filler = {
		.view = view,
		.side = side,
		.query = query,
		.frame_sites = op_calloc(query->profile.frames.len, sizeof(uint32_t)),
		.by_run = !(op_keys_needs(&view->of_count.keys) & OP_NEEDS_IMAGE),
	};
	view->table.runs[side] = view->wholes.runs[side] = (uint32_t)query->run_ends.len;
	for (size_t run = 0, i = 0; run < query->run_ends.len; run++)
		for (; i < query->run_ends.at[run]; i++)
			add_count(&filler, &query->counts.at[i], (uint16_t)run);
	if (view->request.totals)
		add_totals(&filler);
}

// Serials are indexes in the table's sums, so the entries can be put in place without sorting.
static void list_entries(struct op_view *view, size_t serials)
{
	struct op_entry *by_serial = op_vec_extend(&view->entries, serials);
	op_each(row, &view->table.rows)
		for (const struct op_cell *cell = row->cells; cell < row->cells + row->len; cell++)
			by_serial[cell->serial] = (struct op_entry){ row, cell };
	view->entries.len = 0;
	for (size_t i = 0; i < serials; i++)
		if (by_serial[i].cell)
			by_serial[view->entries.len++] = by_serial[i];
}

static void list_metric_entries(struct op_view *view)
{
	uint32_t column = view->metrics.main_column;
	op_vec_reserve(&view->empty_cells, view->table.rows.len); // So that they do not move.
	op_each(row, &view->table.rows) {
		const struct op_cell *cell = row->cells;
		while (cell < row->cells + row->len && cell->column != column)
			cell++;
		if (cell == row->cells + row->len) {
			op_vec_push(&view->empty_cells,
				    { .column = column, .serial = row->cells->serial });
			cell = op_vec_last(&view->empty_cells);
		}
		op_vec_push(&view->entries, { row, cell });
	}
}

static bool names_stacks(const struct op_view_request *request)
{
	return request->stacks == OP_STACKS_NAMED || op_view_stacks_are_tree(request->stacks);
}

unsigned op_view_needs(const struct op_view_request *request)
{
	unsigned needs = op_keys_needs(&request->keys) | (request->totals ? OP_NEEDS_CALLERS : 0);
	if (names_stacks(request))
		needs |= OP_NEEDS_CALLERS | OP_NEEDS_INLINED | op_keys_needs(&request->stack_keys);
	if (request->stacks == OP_STACKS_RAW)
		needs |= OP_NEEDS_CALLERS | OP_NEEDS_ADDRESS;
	return needs;
}

struct op_error *op_view_build(struct op_view *view, struct op_view_request request)
{
	struct op_comparison *comparison = &view->comparison;
	request.totals |= op_view_stacks_are_tree(request.stacks);
	view->request = request;
	OP_TRY(op_comparison_init(comparison, request.baseline, request.query));
	if (request.metrics)
		OP_TRY(op_view_metrics_bind(&view->metrics, request.metrics, comparison));
	view->of_count = (struct op_tuples){ comparison, op_keys_filter(&request.keys, false) };
	view->of_frame = (struct op_tuples){ comparison, op_keys_filter(&request.keys, true) };
	view->table.by_total = view->wholes.by_total = request.totals;
	view->table.keeps_sums =
		request.stacks == OP_STACKS_NAMED || request.stacks == OP_STACKS_RAW;
	if (names_stacks(&request))
		op_stack_tree_init(&view->stacks, comparison, &request.stack_keys,
				   op_view_stacks_are_tree(request.stacks));

	for (enum op_side side = comparison->first; side < OP_SIDES; side++)
		add_side(view, side);
	op_stack_tree_finish(&view->stacks);
	size_t serials = view->table.sums.len;
	op_table_finish(&view->table);
	op_table_finish(&view->wholes);
	if (request.metrics)
		list_metric_entries(view);
	else
		list_entries(view, serials);
	return NULL;
}

void op_view_free(struct op_view *view)
{
	op_vec_free(&view->entries);
	op_view_metrics_free(&view->metrics);
	op_vec_free(&view->empty_cells);
	op_table_free(&view->table);
	op_table_free(&view->wholes);
	op_tuples_free(&view->of_count);
	op_tuples_free(&view->of_frame);
	op_stack_tree_free(&view->stacks);
	op_comparison_free(&view->comparison);
}

struct op_value op_view_value(const struct op_view *view, const struct op_row *row, enum op_key key)
{
	const struct op_tuples *tuples = op_view_tuples(view, key);
	size_t index = op_keys_find(&tuples->keys, key);
	return index < tuples->keys.len ? op_tuple_value(tuples, op_row_tuple(row, key), index)
					: op_value_of_text(NULL);
}

const struct op_cell *op_view_whole(const struct op_view *view, uint32_t column)
{
	return op_row_cell(view->wholes.rows.at ?: &(struct op_row){ 0 }, column);
}

static double share(const struct op_view *view, const struct op_cell *cell, enum op_side side)
{
	return op_amount_percent(
		op_cell_amount(&view->table, cell, side),
		op_cell_amount(&view->wholes, op_view_whole(view, cell->column), side));
}

double op_view_larger_share(const struct op_view *view, const struct op_cell *cell)
{
	return OP_MAX(share(view, cell, OP_BEFORE), share(view, cell, OP_AFTER));
}

uint64_t op_view_figure(const struct op_view *view, const struct op_cell *cell, enum op_side side)
{
	struct op_amount amount = op_cell_amount(&view->table, cell, side);
	return op_event_is_weighted(op_view_event(view, cell->column)) ? amount.weight
								       : amount.samples;
}
