// Amounts are added up in a map, which is then sorted once and turned into rows of cells.
#include "pp/query/table.h"

#include <math.h>

#include "libop/base/radix.h"
#include "pp/query/noise.h"

void op_table_add_at(struct op_table *table, struct op_table_slot slot, struct op_amount amount)
{
	uint32_t index = op_map_intern(&table->sums, slot);
	op_amount_add(&table->sums.at[index].value.amount, amount);
	table->sums.at[index].value.serial = index;
}

void op_table_set(struct op_table *table, struct op_table_slot slot, struct op_amount amount)
{
	op_vec_push(&table->sums, { slot, { amount, (uint32_t)table->sums.len } });
}

void op_table_add(struct op_table *table, struct op_subject subject, uint32_t column,
		  struct op_amount amount)
{
	op_table_add_at(table, (struct op_table_slot){ subject, column, OP_MEASURE_SELF }, amount);
}

void op_table_add_row(struct op_table *table, struct op_subject subject, const struct op_row *row)
{
	for (size_t i = 0; i < row->len; i++)
		op_table_add(table, subject, row->cells[i].column, row->cells[i].amount);
}

static int compare_items(const struct op_subject *a, const struct op_subject *b)
{
	return OP_COMPARE(a->app, b->app) ?: OP_COMPARE(a->item, b->item);
}

static int compare_subjects(const struct op_subject *a, const struct op_subject *b)
{
	return compare_items(a, b) ?: OP_COMPARE(a->detail, b->detail);
}

static int compare_cells(const void *left, const void *right, OP_UNUSED void *context)
{
	const struct op_table_slot *a = left, *b = right;
	return compare_subjects(&a->subject, &b->subject) ?: OP_COMPARE(a->column, b->column);
}

// By column and measure: the sum of the cells so far.
struct running_sums OP_MAP(uint64_t, struct op_amount);

// Most stacks are in only one run, and their means would all be rounded to nothing.
static struct op_amount next_mean(struct op_amount *so_far, const struct op_series *series)
{
	struct op_amount before =
		op_series_mean(&(struct op_series){ .sum = *so_far, .runs = series->runs });
	op_amount_add(so_far, series->sum);
	struct op_amount after =
		op_series_mean(&(struct op_series){ .sum = *so_far, .runs = series->runs });
	return (struct op_amount){ after.samples - before.samples, after.weight - before.weight };
}

// Make a cell of the sorted sums from *@next on that belong to one, and step past them.
static struct op_cell make_cell(const struct op_table *table, size_t *next,
				struct running_sums *running)
{
	const struct op_table_slot *slot = &table->sums.at[*next].key;
	struct op_cell cell = { .column = slot->column, .serial = UINT32_MAX };
	struct op_series series[OP_MEASURE_COUNT] = { 0 };
	do {
		__auto_type sum = &table->sums.at[*next];
		op_series_add(&series[sum->key.measure], sum->value.amount);
		cell.serial = OP_MIN(cell.serial, sum->value.serial);
	} while (++*next < table->sums.len && !compare_cells(slot, &table->sums.at[*next], NULL));

	for (enum op_measure measure = 0; measure < OP_MEASURE_COUNT; measure++) {
		series[measure].runs =
			table->runs[measure < OP_MEASURE_BASELINE ? OP_AFTER : OP_BEFORE];
		uint64_t key = (uint64_t)cell.column * OP_MEASURE_COUNT + measure;
		cell.of[measure] = table->keeps_sums && series[measure].runs > 1
					   ? next_mean(op_map_slot(running, key), &series[measure])
					   : op_series_mean(&series[measure]);
	}
	if (table->runs[OP_BEFORE])
		cell.noise = op_series_noise(&series[op_measure_of(OP_BEFORE, table->by_total)],
					     &series[op_measure_of(OP_AFTER, table->by_total)]);
	return cell;
}

// Into the order of compare_cells(), by its last key first.
static void sort_sums(struct op_table *table)
{
	struct op_sorter sorter = { 0 };
	__auto_type sums = table->sums.at;
	op_map_drop_index(&table->sums);
	op_sorter_start(&sorter, table->sums.len);
	op_each(item, &sorter.items)
		item->key = sums[item->index].key.column;
	op_sorter_sort(&sorter);
	op_each(item, &sorter.items)
		item->key = sums[item->index].key.subject.detail;
	op_sorter_sort(&sorter);
	op_each(item, &sorter.items) {
		const struct op_subject *subject = &sums[item->index].key.subject;
		item->key = (uint64_t)subject->app << 32 | subject->item;
	}
	op_sorter_sort(&sorter);
	op_sorter_arrange(&sorter, &table->sums);
}

void op_table_finish(struct op_table *table)
{
	sort_sums(table);
	op_vec_reserve(&table->cells, table->sums.len); // So that cells do not move.
	struct op_rows *rows = &table->rows;
	op_automap struct running_sums running = { 0 };
	for (size_t next = 0; next < table->sums.len;) {
		struct op_subject subject = table->sums.at[next].key.subject;
		op_vec_push(&table->cells, make_cell(table, &next, &running));
		if (!rows->len || compare_subjects(&op_vec_last(rows)->subject, &subject))
			op_vec_push(rows, { subject, op_vec_last(&table->cells), 0 });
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

const struct op_cell *op_row_search(const struct op_row *row, uint32_t column)
{
	static const struct op_cell empty;
	const struct {
		const struct op_cell *at;
		size_t len;
	} cells = { row->cells, row->len };
	size_t end = op_vec_upper_bound(&cells, column, column);
	return end && cells.at[end - 1].column == column ? &cells.at[end - 1] : &empty;
}

void op_row_add_to(const struct op_row *row, struct op_amount *sums)
{
	for (size_t i = 0; i < row->len; i++)
		op_amount_add(&sums[row->cells[i].column], row->cells[i].amount);
}

struct op_change op_cell_change(const struct op_table *table, const struct op_cell *cell)
{
	double before = (double)op_cell_amount(table, cell, OP_BEFORE).weight;
	double growth = (double)op_cell_amount(table, cell, OP_AFTER).weight - before;
	return (struct op_change){ growth, before > 0 ? 100 * growth / before : NAN,
				   fabs(growth) > cell->noise };
}
