// The named figures of a report's line. JSON and CSV print these and nothing else.
#pragma once

#include "pp/query/view.h"

struct op_field {
	const char *name;
	struct op_value value;
};

struct op_fields OP_VEC(struct op_field);

enum op_field_style {
	OP_FIELDS_JSON, // Each line has only the fields that apply to its event.
	OP_FIELDS_JSON_LINES, // It also stands alone, and so gives the unit of its weight.
	OP_FIELDS_CSV, // All lines have the same fields, and the event's tells it from any other.
};

/**
 * Replace @fields by those of @entry: its event, its keys and its measures. With NULL for @entry,
 * only their names are set. The values live as long as @view.
 */
void op_view_fields(const struct op_view *view, const struct op_entry *entry,
		    enum op_field_style style, struct op_fields *fields);

/** Append only the metrics of @row, which may be NULL like that entry. */
void op_view_metric_fields(const struct op_view *view, const struct op_row *row,
			   struct op_fields *fields);
/** Refuse a metric that has the name of another field. */
OP_CHECKED struct op_error *op_view_check_fields(const struct op_view *view);

/** What JSON calls the unit of @event's weights. */
const char *op_unit_name(const struct op_event *event);
