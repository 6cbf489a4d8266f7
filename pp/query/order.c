// The keys of --sort, and sorting the rows of OProfile's layouts by them.
#include "pp/query/order.h"

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "pp/query/names.h"

typedef int compare_fn(const struct op_row_order *order, const struct op_ranked *a,
		       const struct op_ranked *b);

static const char *compared_part(const struct op_row_order *order, const char *path)
{
	return order->full_paths || !path ? path : op_path_base(path);
}

static int compare_names(const char *a, const char *b)
{
	return a == b || !a || !b ? OP_COMPARE(a != NULL, b != NULL) : strcmp(a, b);
}

static const struct op_function *function_of(const struct op_ranked *ranked)
{
	return op_query_function(ranked->query, ranked->row->subject.item);
}

static int by_sample(OP_UNUSED const struct op_row_order *order, const struct op_ranked *a,
		     const struct op_ranked *b)
{
	return OP_COMPARE(b->weight, a->weight);
}

static int by_image(OP_UNUSED const struct op_row_order *order, const struct op_ranked *a,
		    const struct op_ranked *b)
{
	return compare_names(a->image, b->image);
}

static int by_app(OP_UNUSED const struct op_row_order *order, const struct op_ranked *a,
		  const struct op_ranked *b)
{
	return compare_names(a->app, b->app);
}

static int by_symbol(OP_UNUSED const struct op_row_order *order, const struct op_ranked *a,
		     const struct op_ranked *b)
{
	return compare_names(a->symbol, b->symbol);
}

static int by_debug(const struct op_row_order *order, const struct op_ranked *a,
		    const struct op_ranked *b)
{
	if (!order->locations) // A tie is not worth reading debug information for.
		return 0;
	struct op_location left = op_query_function_location(a->query, a->row->subject.item);
	struct op_location right = op_query_function_location(b->query, b->row->subject.item);
	return compare_names(compared_part(order, left.file), compared_part(order, right.file))
		       ?: OP_COMPARE(left.line, right.line);
}

static int by_vma(OP_UNUSED const struct op_row_order *order, const struct op_ranked *a,
		  const struct op_ranked *b)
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

int op_row_order_compare(const struct op_row_order *order, const struct op_ranked *a,
			 const struct op_ranked *b)
{
	int sign = 0;
	for (size_t i = 0; i < order->len && !sign; i++)
		sign = sort_keys[order->at[i]].compare(order, a, b);
#pragma GCC unroll 8 // So that the calls are direct.
	for (enum op_sort_key key = 0; key < OP_SORT_COUNT; key++)
		sign = sign ?: sort_keys[key].compare(order, a, b);
	sign = sign ?: OP_COMPARE(a->row->subject.app, b->row->subject.app);
	sign = sign ?: OP_COMPARE(a->row->subject.item, b->row->subject.item);
	return order->reverse ? -sign : sign;
}

struct op_ranked op_row_order_rank(const struct op_row_order *order, struct op_query *query,
				   const struct op_row *row, uint64_t period)
{
	uint32_t function = row->subject.item, image = op_query_function(query, function)->image;
	return (struct op_ranked){
		.query = query,
		.row = row,
		.weight = op_row_amount(row, 0).weight / period,
		.image = compared_part(order, op_query_image_label(query, image)),
		.app = compared_part(order, op_query_image_label(query, row->subject.app)),
		.symbol = op_query_function_label(query, function),
	};
}

static int compare_ranked(const void *left, const void *right, void *order)
{
	return op_row_order_compare(order, left, right);
}

void op_order_rows(struct op_query *query, const struct op_row_order *order, struct op_rows *rows)
{
	if (rows->len < 2)
		return;
	op_autofree struct op_row *unsorted = op_memdup(rows->at, rows->len * sizeof(*rows->at));
	op_autovec struct OP_VEC(struct op_ranked) ranked = { 0 };
	op_vec_reserve(&ranked, rows->len);
	for (size_t i = 0; i < rows->len; i++)
		op_vec_push(&ranked, op_row_order_rank(order, query, &unsorted[i], 1));
	op_vec_sort(&ranked, compare_ranked, order);
	for (size_t i = 0; i < rows->len; i++)
		rows->at[i] = *ranked.at[i].row;
}
