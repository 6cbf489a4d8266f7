// Sorting the rows of OProfile's layouts, and the entries of a view.
#include "pp/query/order.h"

#include <math.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "pp/query/names.h"

struct sorting {
	struct op_query *query;
	const struct op_row_order *order;
	const struct op_view *view;
};

typedef int compare_fn(const struct op_row_order *order, struct op_ranked a, struct op_ranked b);

static int compare_paths(const struct op_row_order *order, const char *a, const char *b)
{
	if (a == b || !a || !b)
		return OP_COMPARE(a != NULL, b != NULL);
	return order->full_paths ? strcmp(a, b) : strcmp(op_path_base(a), op_path_base(b));
}

static const struct op_function *function_of(struct op_ranked ranked)
{
	return op_query_function(ranked.query, ranked.row->subject.item);
}

static int by_sample(OP_UNUSED const struct op_row_order *order, struct op_ranked a,
		     struct op_ranked b)
{
	uint64_t left = op_row_amount(a.row, 0).weight, right = op_row_amount(b.row, 0).weight;
	if (a.period || b.period) {
		left /= a.period ?: 1;
		right /= b.period ?: 1;
	}
	return OP_COMPARE(right, left);
}

static int by_image(const struct op_row_order *order, struct op_ranked a, struct op_ranked b)
{
	uint32_t left = function_of(a)->image, right = function_of(b)->image;
	if (a.query == b.query && left == right)
		return 0;
	return compare_paths(order, op_query_image_label(a.query, left),
			     op_query_image_label(b.query, right));
}

static int by_app(const struct op_row_order *order, struct op_ranked a, struct op_ranked b)
{
	if (a.query == b.query && a.row->subject.app == b.row->subject.app)
		return 0;
	return compare_paths(order, op_query_image_label(a.query, a.row->subject.app),
			     op_query_image_label(b.query, b.row->subject.app));
}

static int by_symbol(OP_UNUSED const struct op_row_order *order, struct op_ranked a,
		     struct op_ranked b)
{
	return strcmp(op_query_function_label(a.query, a.row->subject.item),
		      op_query_function_label(b.query, b.row->subject.item));
}

static int by_debug(const struct op_row_order *order, struct op_ranked a, struct op_ranked b)
{
	if (!order->locations) // A tie is not worth reading debug information for.
		return 0;
	struct op_location left = op_query_function_location(a.query, a.row->subject.item);
	struct op_location right = op_query_function_location(b.query, b.row->subject.item);
	return compare_paths(order, left.file, right.file) ?: OP_COMPARE(left.line, right.line);
}

static int by_vma(OP_UNUSED const struct op_row_order *order, struct op_ranked a,
		  struct op_ranked b)
{
	return OP_COMPARE(op_function_address(function_of(a)), op_function_address(function_of(b)));
}

static const struct {
	const char *name;
	compare_fn *compare;
	enum op_key group_key;
} sort_keys[OP_SORT_COUNT] = {
	[OP_SORT_SAMPLE] = { "sample", by_sample, OP_KEY_COUNT },
	[OP_SORT_IMAGE] = { "image", by_image, OP_KEY_IMAGE },
	[OP_SORT_APP] = { "app-name", by_app, OP_KEY_APP },
	[OP_SORT_SYMBOL] = { "symbol", by_symbol, OP_KEY_SYMBOL },
	[OP_SORT_DEBUG] = { "debug", by_debug, OP_KEY_LINE },
	[OP_SORT_VMA] = { "vma", by_vma, OP_KEY_ADDRESS },
};

bool op_row_order_has(const struct op_row_order *order, enum op_sort_key key)
{
	for (size_t i = 0; i < order->len; i++)
		if (order->at[i] == key)
			return true;
	return false;
}

struct op_error *op_row_order_add(struct op_row_order *order, const char *word)
{
	for (enum op_sort_key key = 0; key < OP_SORT_COUNT; key++) {
		if (!op_streq(word, sort_keys[key].name))
			continue;
		if (!op_row_order_has(order, key))
			order->at[order->len++] = key;
		order->locations |= key == OP_SORT_DEBUG;
		return NULL;
	}
	return op_error_hint(op_error_legacy("unknown sort option: %s", word),
			     "Choose from: sample, image, app-name, symbol, debug, vma.");
}

int op_row_order_compare(const struct op_row_order *order, struct op_ranked a, struct op_ranked b)
{
	int sign = 0;
	for (size_t i = 0; i < order->len && !sign; i++)
		sign = sort_keys[order->at[i]].compare(order, a, b);
#pragma GCC unroll 8 // So that the calls are direct.
	for (enum op_sort_key key = 0; key < OP_SORT_COUNT; key++)
		sign = sign ?: sort_keys[key].compare(order, a, b);
	sign = sign ?: OP_COMPARE(a.row->subject.app, b.row->subject.app);
	sign = sign ?: OP_COMPARE(a.row->subject.item, b.row->subject.item);
	return order->reverse ? -sign : sign;
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct sorting *by = context;
	return op_row_order_compare(by->order, (struct op_ranked){ by->query, left },
				    (struct op_ranked){ by->query, right });
}

void op_order_rows(struct op_query *query, const struct op_row_order *order, struct op_rows *rows)
{
	struct sorting by = { query, order, NULL };
	op_vec_sort(rows, compare_rows, &by);
}

// OP_KEY_COUNT stands for the amount, largest first. A key that the view lacks decides nothing.
static int compare_by_key(const struct op_view *view, enum op_key key, const struct op_entry *a,
			  const struct op_entry *b)
{
	if (key == OP_KEY_COUNT)
		return OP_COMPARE(op_cell_amount(&view->table, b->cell, OP_AFTER).weight,
				  op_cell_amount(&view->table, a->cell, OP_AFTER).weight)
			       ?: OP_COMPARE(b->cell->amount.weight, a->cell->amount.weight);
	return op_value_compare(op_view_value(view, a->row, key), op_view_value(view, b->row, key));
}

static int compare_by_keys(const struct op_view *view, const struct op_entry *a,
			   const struct op_entry *b)
{
	int order = 0;
	for (size_t i = 0; i < view->request.keys.len && !order; i++)
		order = compare_by_key(view, view->request.keys.at[i], a, b);
	return order ?: OP_COMPARE(a->cell->serial, b->cell->serial);
}

static int compare_entries(const void *left, const void *right, void *context)
{
	static const enum op_key usual[] = { OP_KEY_TIME, OP_KEY_TIMESTAMP, OP_KEY_COUNT };
	const struct sorting *by = context;
	const struct op_entry *a = left, *b = right;
	if (a->cell->column != b->cell->column)
		return OP_COMPARE(a->cell->column, b->cell->column);
	int order = 0;
	for (size_t i = 0; i < by->order->len && !order; i++)
		order = compare_by_key(by->view, sort_keys[by->order->at[i]].group_key, a, b);
	for (size_t i = 0; i < OP_ARRAY_LEN(usual) && !order; i++)
		order = compare_by_key(by->view, usual[i], a, b);
	order = order ?: compare_by_keys(by->view, a, b);
	return by->order->reverse ? -order : order;
}

static int compare_changes(const void *left, const void *right, void *context)
{
	const struct op_view *view = ((const struct sorting *)context)->view;
	const struct op_entry *a = left, *b = right;
	struct op_change of_a = op_cell_change(&view->table, a->cell);
	struct op_change of_b = op_cell_change(&view->table, b->cell);
	return OP_COMPARE(a->cell->column, b->cell->column)
		       ?: OP_COMPARE(of_b.significant, of_a.significant)
		       ?: OP_COMPARE(fabs(of_b.growth), fabs(of_a.growth))
		       ?: compare_by_keys(view, a, b);
}

bool op_view_filters_rows(const struct op_view_request *request)
{
	return request->totals && request->stacks == OP_STACKS_NONE &&
	       (op_keys_have(&request->keys, OP_KEY_FUNCTION) ||
		op_keys_have(&request->keys, OP_KEY_SYMBOL));
}

static bool names_row(const struct op_view *view, const struct op_row *row,
		      const struct op_strings *names)
{
	const char *function = op_view_value(view, row, OP_KEY_FUNCTION).text;
	const char *symbol = op_view_value(view, row, OP_KEY_SYMBOL).text;
	return (function && op_strings_contain(names, function)) ||
	       (symbol && op_strings_contain(names, symbol));
}

static bool is_wanted(const struct op_view *view, const struct op_row *row)
{
	const struct op_query_options *options = view->request.query->options;
	if (!options->include_symbols.len && !options->exclude_symbols.len)
		return true;
	return !op_view_filters_rows(&view->request) ||
	       ((!options->include_symbols.len ||
		 names_row(view, row, &options->include_symbols)) &&
		!names_row(view, row, &options->exclude_symbols));
}

void op_order_view(struct op_view *view, const struct op_row_order *order, double threshold)
{
	size_t kept = 0;
	op_each(entry, &view->entries)
		if (op_view_larger_share(view, entry->cell) >= threshold &&
		    is_wanted(view, entry->row))
			view->entries.at[kept++] = *entry;
	view->entries.len = kept;
	struct sorting by = { .order = order, .view = view };
	op_vec_sort(&view->entries, view->request.baseline ? compare_changes : compare_entries,
		    &by);
}
