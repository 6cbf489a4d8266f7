// Shared by the files that write OProfile's text: summary, symbols, call graph and difference.
#pragma once

#include "libop/base/buffer.h"
#include "pp/format/heading.h"
#include "pp/format/legacy/listing.h"

/** Print the heading, unless -n. Fails, printing nothing, if the classes do not fit in text. */
OP_CHECKED struct op_error *op_text_heading(const struct op_report *report,
					    const struct op_classes *classes, FILE *out,
					    enum op_axis *ret);

struct op_error *op_write_summary(const struct op_report *report, FILE *out);
struct op_error *op_write_symbols(const struct op_report *report, FILE *out);
struct op_error *op_write_difference(const struct op_report *report, FILE *out);

/** Which fields a line of a symbol report has, beyond those that the options ask for. */
struct op_layout {
	const struct op_report *report;
	FILE *out;
	size_t classes;
	bool image, app, wide_addresses;
	struct op_buffer line; // The one being written,
	size_t next_field; // and where its next field starts, if the last one leaves room.
};

void op_layout_free(struct op_layout *layout);

/** Make room in @layout for what @row shows. */
void op_layout_fit(struct op_layout *layout, const struct op_query *query,
		   const struct op_row *row);
void op_layout_titles(struct op_layout *layout);

/** A run of lines whose percentages are of one whole. Both are by class. */
struct op_line_group {
	const struct op_amount *whole;
	struct op_amount *so_far;
};

/** @whole is borrowed. */
struct op_line_group op_line_group_of(const struct op_layout *layout,
				      const struct op_amount *whole);
void op_line_group_free(struct op_line_group *group);

struct op_line {
	struct op_query *query;
	const struct op_row *row;
	enum {
		OP_LINE_SYMBOL,
		OP_LINE_DETAIL, // Indented, and about the row's address.
		OP_LINE_CALL, // Indented.
		OP_LINE_SELF, // A call, marked "[self]".
		OP_LINE_GONE, // In a difference: only the first profile has it.
	} kind;
	const double *changes; // In a difference, by class: percent; infinite for what is new.
};

void op_layout_line(struct op_layout *layout, struct op_line_group *group, struct op_line line);
