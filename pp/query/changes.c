#include "pp/query/changes.h"

#include <math.h>

#include "libop/base/buffer.h"

/** Rows by a text that spells out their event and their values. */
struct row_index OP_MAP(const char *, bool);

/** The value in a form that is equal on both sides, whichever build it came from. */
static struct op_value common_value(struct op_comparison *comparison, enum op_side side,
				    enum op_key key, const struct op_count *count)
{
	struct op_value value = op_key_value(comparison->query[side], key, count);
	if (key == OP_KEY_IMAGE || key == OP_KEY_APP)
		value.text = op_comparison_image(comparison, side, value.text);
	if (key == OP_KEY_SYMBOL)
		value.text = op_comparison_function(comparison, value.text);
	if (value.type == OP_VALUE_TEXT)
		value.number = 0;
	value.text = op_pool_intern(&comparison->pool, value.text);
	return value;
}

static uint32_t find_row(struct op_changes *changes, struct row_index *index, enum op_side side,
			 const struct op_count *count)
{
	struct op_comparison *comparison = &changes->comparison;
	struct op_change_row row = { .pair = op_comparison_pair(comparison, side, count->event),
				     .values = changes->values.len };
	if (row.pair == OP_NONE)
		return OP_NONE;
	op_autovec struct op_buffer name = { 0 };
	op_buffer_printf(&name, "%u", row.pair);
	for (size_t i = 0; i < changes->keys->len; i++) {
		struct op_value value = common_value(comparison, side, changes->keys->at[i], count);
		op_vec_push(&changes->values, value);
		op_buffer_printf(&name, " %d %p %jx", value.type, (const void *)value.text,
				 (uintmax_t)value.number);
	}
	uint32_t found =
		op_map_intern(index, op_pool_intern(&comparison->pool, op_buffer_text(&name)));
	if (found == changes->rows.len)
		op_vec_push(&changes->rows, row);
	else
		changes->values.len = row.values;
	return found;
}

static void add_side(struct op_changes *changes, struct row_index *index, enum op_side side)
{
	struct op_query *query = changes->comparison.query[side];
	op_auto(op_grouper) grouper = op_grouper_new(query, changes->keys);
	op_autovec struct op_u32s rows = { 0 }; // By group.
	op_each(count, &query->profile.counts) {
		uint32_t group = op_grouper_group(grouper, count);
		if (group == rows.len)
			op_vec_push(&rows, find_row(changes, index, side, count));
		if (rows.at[group] == OP_NONE)
			continue;
		struct op_change_row *row = &changes->rows.at[rows.at[group]];
		op_comparison_add(&changes->comparison, side, count, &row->change);
		op_comparison_add(&changes->comparison, side, count,
				  &changes->totals.at[row->pair]);
	}
}

static double size_of(const struct op_change *change)
{
	return fabs(change->cost[OP_AFTER] - change->cost[OP_BEFORE]);
}

static int by_importance(const void *first, const void *second, void *context)
{
	const struct op_change_row *a = first, *b = second;
	const struct op_changes *changes = context;
	int order = OP_COMPARE(a->pair, b->pair) ?:
		    op_change_is_significant(&b->change) - op_change_is_significant(&a->change) ?:
		    OP_COMPARE(size_of(&b->change), size_of(&a->change));
	for (size_t i = 0; !order && i < changes->keys->len; i++)
		order = op_value_compare(changes->values.at[a->values + i],
					 changes->values.at[b->values + i]);
	return order;
}

/** --threshold hides only what is small on both sides. */
static void drop_small_rows(struct op_changes *changes, double percent)
{
	size_t kept = 0;
	op_each(row, &changes->rows) {
		const double *cost = row->change.cost, *total = changes->totals.at[row->pair].cost;
		bool keep = false;
		for (enum op_side side = OP_BEFORE; side < OP_SIDES; side++)
			keep |= cost[side] > 0 && 100 * cost[side] >= percent * total[side];
		if (keep)
			changes->rows.at[kept++] = *row;
	}
	changes->rows.len = kept;
}

struct op_error *op_changes_collect(struct op_changes *changes, struct op_query *before,
				    struct op_query *after, const struct op_keys *keys)
{
	OP_TRY(op_comparison_init(&changes->comparison, before, after));
	changes->keys = keys;
	op_vec_extend(&changes->totals, changes->comparison.pairs.len);
	op_automap struct row_index index = { 0 };
	add_side(changes, &index, OP_BEFORE);
	add_side(changes, &index, OP_AFTER);
	drop_small_rows(changes, after->options->threshold);
	op_vec_sort(&changes->rows, by_importance, changes);
	return NULL;
}

void op_changes_free(struct op_changes *changes)
{
	op_comparison_free(&changes->comparison);
	op_vec_free(&changes->rows);
	op_vec_free(&changes->totals);
	op_vec_free(&changes->values);
}
