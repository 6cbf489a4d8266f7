/*
 * A view may have millions of entries, and has far fewer values of each key. So each criterion is
 * turned into a number, and the entries are sorted by one number after another, the weakest first.
 */
#include "pp/query/entries.h"

#include <math.h>

#include "libop/base/radix.h"

struct sorting {
	const struct op_view *view;
	struct op_sorter sorter; // An item's index is in the view's entries.
	uint64_t *numbers; // By entry: the criterion at hand.
	bool reverse;
};

typedef uint64_t criterion(const struct op_view *view, const struct op_cell *cell);

static void sort_by_numbers(struct sorting *s)
{
	op_each(item, &s->sorter.items)
		item->key = s->reverse ? ~s->numbers[item->index] : s->numbers[item->index];
	op_sorter_sort(&s->sorter);
}

static void sort_by(struct sorting *s, criterion *number_of)
{
	for (size_t i = 0; i < s->view->entries.len; i++)
		s->numbers[i] = number_of(s->view, s->view->entries.at[i].cell);
	sort_by_numbers(s);
}

static uint64_t by_serial(OP_UNUSED const struct op_view *view, const struct op_cell *cell)
{
	return cell->serial;
}

static uint64_t by_column(OP_UNUSED const struct op_view *view, const struct op_cell *cell)
{
	return cell->column;
}

static uint64_t largest_self_first(OP_UNUSED const struct op_view *view, const struct op_cell *cell)
{
	return ~cell->amount.weight;
}

static uint64_t largest_total_first(OP_UNUSED const struct op_view *view,
				    const struct op_cell *cell)
{
	return ~cell->total.weight;
}

static uint64_t largest_change_first(const struct op_view *view, const struct op_cell *cell)
{
	return ~op_sort_key_of_real(fabs(op_cell_change(&view->table, cell).growth));
}

static uint64_t significant_first(const struct op_view *view, const struct op_cell *cell)
{
	return !op_cell_change(&view->table, cell).significant;
}

/** One key's values, in the tuples that have it. */
struct key_values {
	const struct op_tuples *tuples;
	size_t index;
};

static int compare_tuples(const void *left, const void *right, void *context)
{
	const struct key_values *key = context;
	return op_value_compare(op_tuple_value(key->tuples, *(const uint32_t *)left, key->index),
				op_tuple_value(key->tuples, *(const uint32_t *)right, key->index));
}

// The numbers are tuples. Replace each by the rank of its value among theirs.
static void rank_tuples(struct sorting *s, struct key_values key)
{
	op_autofree uint32_t *ranks = op_calloc(key.tuples->len, sizeof(uint32_t));
	op_autovec struct op_u32s used = { 0 };
	for (size_t i = 0; i < s->view->entries.len; i++) {
		if (!ranks[s->numbers[i]])
			op_vec_push(&used, (uint32_t)s->numbers[i]);
		ranks[s->numbers[i]] = 1;
	}
	op_vec_sort(&used, compare_tuples, &key);
	for (size_t i = 1; i < used.len; i++)
		ranks[used.at[i]] = ranks[used.at[i - 1]] +
				    (compare_tuples(&used.at[i - 1], &used.at[i], &key) != 0);
	for (size_t i = 0; i < s->view->entries.len; i++)
		s->numbers[i] = ranks[s->numbers[i]];
}

// OP_KEY_COUNT stands for the amount. A key that the view lacks decides nothing.
static void sort_by_key(struct sorting *s, enum op_key key)
{
	const struct op_view *view = s->view;
	if (key == OP_KEY_COUNT) {
		sort_by(s, largest_self_first);
		if (view->table.by_total)
			sort_by(s, largest_total_first);
		return;
	}
	const struct op_tuples *tuples = op_view_tuples(view, key);
	size_t index = op_keys_find(&tuples->keys, key);
	if (index == tuples->keys.len)
		return;
	for (size_t i = 0; i < view->entries.len; i++)
		s->numbers[i] = op_row_tuple(view->entries.at[i].row, key);
	rank_tuples(s, (struct key_values){ tuples, index });
	sort_by_numbers(s);
}

// A function's row has no symbol, and goes by its own name.
static enum op_key key_for(const struct op_view *view, enum op_sort_key wanted)
{
	enum op_key key = op_sort_key_in_view(wanted);
	return key == OP_KEY_SYMBOL && !op_keys_have(&view->request.keys, key) ? OP_KEY_FUNCTION
									       : key;
}

static void apply_criteria(struct sorting *s, const struct op_row_order *order)
{
	const struct op_view_request *request = &s->view->request;
	s->reverse = order->reverse;
	sort_by(s, by_serial);
	for (size_t i = request->keys.len; i--;)
		sort_by_key(s, request->keys.at[i]);
	if (request->baseline) {
		sort_by(s, largest_change_first);
		sort_by(s, significant_first);
	} else {
		sort_by_key(s, OP_KEY_COUNT);
		sort_by_key(s, OP_KEY_TIMESTAMP);
		sort_by_key(s, OP_KEY_TIME);
	}
	for (size_t i = order->len; i--;)
		sort_by_key(s, key_for(s->view, order->at[i]));
	s->reverse = false;
	sort_by(s, by_column);
}

static void sort_entries(struct op_view *view, const struct op_row_order *order)
{
	struct sorting s = { view, .numbers = op_calloc(view->entries.len, sizeof(uint64_t)) };
	op_sorter_start(&s.sorter, view->entries.len);
	apply_criteria(&s, order);
	free(s.numbers);
	op_sorter_arrange(&s.sorter, &view->entries);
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
	sort_entries(view, order);
}
