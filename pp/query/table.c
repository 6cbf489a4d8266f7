#include "pp/query/table.h"

void op_table_add(struct op_table *table, struct op_subject subject, uint32_t class,
		  struct op_amount amount)
{
	op_amount_add(op_map_slot(&table->sums, { subject, class }), amount);
}

void op_table_add_row(struct op_table *table, struct op_subject subject, const struct op_row *row)
{
	for (size_t i = 0; i < row->len; i++)
		op_table_add(table, subject, row->cells[i].class, row->cells[i].amount);
}

void op_table_add_counts(struct op_table *table, struct op_query *query,
			 const struct op_classes *classes, enum op_level level)
{
	op_each(count, &query->profile.counts) {
		uint32_t image = op_profile_frame(&query->profile, count->stack)->image;
		struct op_subject subject = {
			.app = op_query_app(query, count->task, image),
			.item = level == OP_BY_IMAGE ? op_query_image(query, image)
						     : op_query_function_at(query, count->stack),
			.detail =
				level == OP_BY_ADDRESS ? op_query_address(query, count->stack) : 0,
		};
		uint32_t class = classes->list.len == 1 ? 0 : op_classes_of(query, classes, count);
		op_table_add(table, subject, class, op_amount_of(count));
	}
}

static int compare_items(const struct op_subject *a, const struct op_subject *b)
{
	return OP_COMPARE(a->app, b->app) ?: OP_COMPARE(a->item, b->item);
}

static int compare_subjects(const struct op_subject *a, const struct op_subject *b)
{
	return compare_items(a, b) ?: OP_COMPARE(a->detail, b->detail);
}

static int compare_keys(const void *left, const void *right, OP_UNUSED void *context)
{
	const struct op_cell_key *a = left, *b = right;
	return compare_subjects(&a->subject, &b->subject) ?: OP_COMPARE(a->class, b->class);
}

void op_table_finish(struct op_table *table)
{
	op_vec_sort(&table->sums, compare_keys, NULL); // The map is not looked into again.
	struct op_cell *cell = op_vec_extend(&table->cells, table->sums.len);
	struct op_rows *rows = &table->rows;
	op_each(sum, &table->sums) {
		if (!rows->len || compare_subjects(&op_vec_last(rows)->subject, &sum->key.subject))
			op_vec_push(rows, { sum->key.subject, cell, 0 });
		*cell++ = (struct op_cell){ sum->value, (uint32_t)sum->key.class };
		op_vec_last(rows)->len++;
	}
	op_map_free(&table->sums);
}

struct op_rows op_table_find(const struct op_table *table, uint32_t app, uint32_t item)
{
	const struct op_subject sought = { .app = app, .item = item };
	size_t low = 0, high = table->rows.len;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (compare_items(&table->rows.at[middle].subject, &sought) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	while (high < table->rows.len && !compare_items(&table->rows.at[high].subject, &sought))
		high++;
	return (struct op_rows){ .at = high > low ? table->rows.at + low : NULL,
				 .len = high - low };
}

void op_table_free(struct op_table *table)
{
	op_vec_free(&table->rows);
	op_map_free(&table->sums);
	op_vec_free(&table->cells);
}

struct op_amount op_row_amount(const struct op_row *row, uint32_t class)
{
	const struct {
		const struct op_cell *at;
		size_t len;
	} cells = { row->cells, row->len };
	size_t end = op_vec_upper_bound(&cells, class, class);
	return end && cells.at[end - 1].class == class ? cells.at[end - 1].amount
						       : (struct op_amount){ 0 };
}

void op_row_add_to(const struct op_row *row, struct op_amount *sums)
{
	for (size_t i = 0; i < row->len; i++)
		op_amount_add(&sums[row->cells[i].class], row->cells[i].amount);
}
