// OProfile's view of a selection: rows of application, image and symbol, and a column per class.
#pragma once

#include "pp/query/query.h"

/** A column. What was merged, or never separated, is OP_NONE. */
struct op_class {
	uint32_t event, tgid, tid, cpu;
};

enum op_axis {
	OP_AXIS_EVENT,
	OP_AXIS_TGID,
	OP_AXIS_TID,
	OP_AXIS_CPU,
};

struct op_classes {
	struct OP_VEC(struct op_class) list; // Those with samples, by CPU, tgid, tid and event.
	struct op_u32s masks; // By event: its unit mask, or the OR of those that were merged in.

	struct op_u32s events; // By event: the one that it is merged into.
	struct OP_MAP(struct op_class, uint32_t) index;
};

/** Fill the zeroed @classes from the selected counts. */
void op_classes_find(const struct op_query *query, struct op_classes *classes);
/** @count's index in the list. OP_NONE for an arc in a class that has no samples. */
uint32_t op_classes_of(const struct op_query *query, const struct op_classes *classes,
		       const struct op_count *count);
/** The one way in which the classes differ. Text has room for no more, so more is an error. */
OP_CHECKED struct op_error *op_classes_axis(const struct op_query *query,
					    const struct op_classes *classes, enum op_axis *ret);
void op_classes_free(struct op_classes *classes);
/** A column's title, such as "TIMER:1000000" or "cpu:1". The caller frees it. */
OP_ALLOCATES char *op_class_title(const struct op_query *query, const struct op_class *class,
				  enum op_axis axis);
/** The order of events among the classes. */
int op_events_compare(const struct op_query *query, uint32_t left, uint32_t right);

/** What a row is about. */
struct op_subject {
	uint64_t detail; // An address, or the other end of a call; else 0.
	uint32_t app;
	uint32_t item; // An image in a table by image. In the others, a function.
};

struct op_cell {
	struct op_amount amount;
	uint32_t class;
};

struct op_row {
	struct op_subject subject;
	const struct op_cell *cells; // In class order; a class without samples has none.
	size_t len;
};

struct op_rows OP_VEC(struct op_row);

struct op_cell_key {
	struct op_subject subject;
	uint64_t class;
};

/** Zeroed means empty. Add to it, finish it, and then read @rows. */
struct op_table {
	struct op_rows rows; // By app, item and detail.

	struct OP_MAP(struct op_cell_key, struct op_amount) sums;
	struct OP_VEC(struct op_cell) cells;
};

enum op_level {
	OP_BY_IMAGE,
	OP_BY_FUNCTION,
	OP_BY_ADDRESS,
};

/** Add the selected counts. -i and -e are not applied. */
void op_table_add_counts(struct op_table *table, struct op_query *query,
			 const struct op_classes *classes, enum op_level level);
void op_table_add(struct op_table *table, struct op_subject subject, uint32_t class,
		  struct op_amount amount);
void op_table_add_row(struct op_table *table, struct op_subject subject, const struct op_row *row);
void op_table_finish(struct op_table *table);
/** The rows of one app and item: a view into @table, not to be grown or freed. */
struct op_rows op_table_find(const struct op_table *table, uint32_t app, uint32_t item);
void op_table_free(struct op_table *table);

struct op_amount op_row_amount(const struct op_row *row, uint32_t class);
/** Add each of @row's cells to @sums[class]. */
void op_row_add_to(const struct op_row *row, struct op_amount *sums);
