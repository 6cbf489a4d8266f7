// The keys of --sort, and sorting the rows of OProfile's layouts by them.
#include "pp/query/order.h"

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "pp/query/names.h"

struct sorting {
	struct op_query *query;
	const struct op_row_order *order;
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

enum op_key op_sort_key_in_view(enum op_sort_key key)
{
	return sort_keys[key].group_key;
}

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
	struct sorting by = { query, order };
	op_vec_sort(rows, compare_rows, &by);
}
