/*
 * The table that every report is printed from: rows by columns, with measures in each cell.
 *
 * It only adds up. What rows and columns stand for is up to whoever fills it: view.h has keys by
 * events, and classes.h has OProfile's symbols by classes.
 */
#pragma once

#include "pp/query/amount.h"

/** The two profiles of a comparison. Any other report has only the second. */
enum op_side {
	OP_BEFORE,
	OP_AFTER,
	OP_SIDES,
};

/** What a row is about: up to three numbers, in the order that rows are kept in. */
struct op_subject {
	uint64_t detail; // Compared last. An address, a stack, or the other end of a call.
	uint32_t app;
	uint32_t item;
};

/** The amounts that are added up in a cell. */
enum op_measure {
	OP_MEASURE_SELF, // The samples whose leaf is the row's,
	OP_MEASURE_TOTAL, // and those that have it anywhere in their stack.
	OP_MEASURE_BASELINE, // The same two in the first profile of a comparison.
	OP_MEASURE_BASELINE_TOTAL,
	OP_MEASURE_COUNT,
};

static inline enum op_measure op_measure_of(enum op_side side, bool total)
{
	if (side == OP_AFTER)
		return total ? OP_MEASURE_TOTAL : OP_MEASURE_SELF;
	return total ? OP_MEASURE_BASELINE_TOTAL : OP_MEASURE_BASELINE;
}

struct op_cell {
	union {
		struct {
			struct op_amount amount, total, baseline, baseline_total;
		};
		struct op_amount of[OP_MEASURE_COUNT];
	};
	double noise; // In a comparison: the largest change in weight that chance explains.
	uint32_t column;
	uint32_t serial; // Orders the table's cells by when each was first added to.
};

struct op_row {
	struct op_subject subject;
	const struct op_cell
		*cells; // In column order; a column that nothing was added to has none.
	size_t len;
};

struct op_rows OP_VEC(struct op_row);

/** Where an amount is added. */
struct op_table_slot {
	struct op_subject subject;
	uint32_t column;
	uint16_t measure; // enum op_measure.
	uint16_t run; // Which repetition of its side it is from.
};

struct op_table_sum {
	struct op_amount amount;
	uint32_t serial;
};

/** Zeroed means empty. Add to it, finish it, and then read @rows. */
struct op_table {
	/** How many repetitions each side has; cells hold their means. 0 before: no comparison. */
	uint32_t runs[OP_SIDES];
	bool by_total; // Changes and shares are those of the totals.
	bool keeps_sums; // Means are rounded so that they still add up, each by less than 1.
	struct op_rows rows; // By app, item and detail.

	struct OP_MAP(struct op_table_slot, struct op_table_sum) sums;
	struct OP_VEC(struct op_cell) cells;
};

void op_table_add_at(struct op_table *table, struct op_table_slot slot, struct op_amount amount);
/** The same for a slot that nothing else is ever added to, which saves looking for it. */
void op_table_set(struct op_table *table, struct op_table_slot slot, struct op_amount amount);
/** op_table_add_at() for OP_MEASURE_SELF, of one cell or of each of @row's. */
void op_table_add(struct op_table *table, struct op_subject subject, uint32_t column,
		  struct op_amount amount);
void op_table_add_row(struct op_table *table, struct op_subject subject, const struct op_row *row);
void op_table_finish(struct op_table *table);
/** The rows of one app and item: a view into @table, not to be grown or freed. */
struct op_rows op_table_find(const struct op_table *table, uint32_t app, uint32_t item);
void op_table_free(struct op_table *table);

/** Behind op_row_cell(). */
const struct op_cell *op_row_search(const struct op_row *row, uint32_t column);

/** Never NULL: a column that nothing was added to has a cell of zeros. */
static inline const struct op_cell *op_row_cell(const struct op_row *row, uint32_t column)
{
	bool none_missing = column < row->len && row->cells[column].column == column;
	return none_missing ? &row->cells[column] : op_row_search(row, column);
}

static inline struct op_amount op_row_amount(const struct op_row *row, uint32_t column)
{
	return op_row_cell(row, column)->amount;
}

/** Add each of @row's amounts to @sums[column]. */
void op_row_add_to(const struct op_row *row, struct op_amount *sums);

/** The amount that @cell's share, order and change go by: its total, if @table has totals. */
static inline struct op_amount op_cell_amount(const struct op_table *table,
					      const struct op_cell *cell, enum op_side side)
{
	return cell->of[op_measure_of(side, table->by_total)];
}

/** How a cell's weight differs between the sides of a comparison. */
struct op_change {
	double growth; // Negative if it fell.
	double percent; // Of the weight before; NAN if there was none.
	bool significant; // It is more than noise.
};

struct op_change op_cell_change(const struct op_table *table, const struct op_cell *cell);
