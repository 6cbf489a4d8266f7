// OProfile's way to fill a table: rows of application, image and symbol, and a column per class.
#pragma once

#include "pp/query/names.h"
#include "pp/query/table.h"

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

/** What a row's subject has besides its application. */
enum op_row_level {
	OP_BY_IMAGE, // The item is an image.
	OP_BY_FUNCTION, // The item is a function,
	OP_BY_ADDRESS, // and the detail an address in it.
};

/** Add the selected counts to @table. -i and -e are not applied. */
void op_table_add_counts(struct op_table *table, struct op_query *query,
			 const struct op_classes *classes, enum op_row_level level);
