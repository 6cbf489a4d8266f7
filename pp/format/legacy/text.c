// OProfile's text: the heading, and the fields of a symbol report's lines.
#include "pp/format/legacy/text.h"

#include <inttypes.h>
#include <math.h>

#include "libop/base/file.h"
#include "libop/base/text.h"

struct op_error *op_write_text(const struct op_report *report, FILE *out)
{
	if (report->baseline)
		return op_write_difference(report, out);
	return report->symbols ? op_write_symbols(report, out) : op_write_summary(report, out);
}

struct op_error *op_text_heading(const struct op_report *report, const struct op_classes *classes,
				 FILE *out, enum op_axis *ret)
{
	OP_TRY(op_classes_axis(report->query, classes, ret));
	op_autostrings struct op_strings lines = { 0 };
	if (!report->no_header)
		op_heading_lines(report->query, classes, *ret, &lines);
	op_each(line, &lines)
		fprintf(out, "%s\n", *line);
	return NULL;
}

enum field {
	VMA,
	SAMPLES,
	SAMPLES_SO_FAR,
	PERCENT,
	PERCENT_SO_FAR,
	CHANGE,
	LOCATION,
	IMAGE,
	APP,
	SYMBOL,
	FIELD_COUNT,
};

static const struct {
	const char *title;
	size_t width;
} fields[FIELD_COUNT] = {
	[VMA] = { "vma", 9 },
	[SAMPLES] = { "samples", 9 },
	[SAMPLES_SO_FAR] = { "cum. samples", 14 },
	[PERCENT] = { "%", 9 },
	[PERCENT_SO_FAR] = { "cum. %", 11 },
	[CHANGE] = { "diff %", 10 },
	[LOCATION] = { "linenr info", 28 },
	[IMAGE] = { "image name", 25 },
	[APP] = { "app name", 25 },
	[SYMBOL] = { "symbol name", 0 },
};

static inline bool shows(const struct op_layout *layout, enum field field)
{
	const struct op_report *report = layout->report;
	switch (field) {
	case VMA:
		return report->show_address;
	case SAMPLES_SO_FAR:
	case PERCENT_SO_FAR:
		return report->accumulated;
	case CHANGE:
		return report->baseline;
	case LOCATION:
		return report->debug_info;
	case IMAGE:
		return layout->image;
	case APP:
		return layout->app;
	default:
		return true;
	}
}

// Pad the line up to where @field starts.
static void start_field(struct op_layout *layout, enum field field)
{
	if (layout->line.len || layout->next_field)
		op_buffer_blanks(&layout->line, OP_MAX(layout->next_field, layout->line.len + 1) -
							layout->line.len);
	layout->next_field = layout->line.len + fields[field].width;
}

static inline void put(struct op_layout *layout, enum field field, const char *text)
{
	if (!shows(layout, field))
		return;
	start_field(layout, field);
	op_text_add_printable(&layout->line, text, "");
}

static inline void put_number(struct op_layout *layout, enum field field, uint64_t number)
{
	if (!shows(layout, field))
		return;
	start_field(layout, field);
	if (field == VMA)
		op_buffer_printf(&layout->line, "%0*" PRIx64, layout->wide_addresses ? 16 : 8,
				 number);
	else
		op_buffer_decimal(&layout->line, number);
}

static inline void put_percent(struct op_layout *layout, enum field field, double percent)
{
	if (shows(layout, field))
		put(layout, field,
		    isnan(percent)   ? "---"
		    : isinf(percent) ? "+++"
				     : op_percent_text(percent, field == CHANGE).text);
}

static void end_line(struct op_layout *layout)
{
	op_vec_push(&layout->line, '\n');
	fwrite_unlocked(layout->line.at, 1, layout->line.len, layout->out);
	layout->line.len = layout->next_field = 0;
}

void op_layout_free(struct op_layout *layout)
{
	op_vec_free(&layout->line);
}

void op_layout_fit(struct op_layout *layout, const struct op_query *query, const struct op_row *row)
{
	const struct op_function *function = op_query_function(query, row->subject.item);
	layout->image |= function->image != row->subject.app;
	layout->wide_addresses |= op_function_address(function) > UINT32_MAX;
}

void op_layout_titles(struct op_layout *layout)
{
	if (layout->report->no_header)
		return;
	put(layout, VMA, fields[VMA].title);
	for (size_t i = 0; i < layout->classes; i++)
		for (enum field field = SAMPLES; field <= CHANGE; field++)
			put(layout, field, fields[field].title);
	for (enum field field = LOCATION; field < FIELD_COUNT; field++)
		put(layout, field, fields[field].title);
	end_line(layout);
}

struct op_line_group op_line_group_of(const struct op_layout *layout, const struct op_amount *whole)
{
	return (struct op_line_group){ whole,
				       op_calloc(layout->classes, sizeof(struct op_amount)) };
}

void op_line_group_free(struct op_line_group *group)
{
	free(group->so_far);
}

static void put_class(struct op_layout *layout, struct op_line_group *group, struct op_line line,
		      uint32_t index)
{
	bool gone = line.kind == OP_LINE_GONE;
	struct op_amount amount = op_row_amount(line.row, index), *so_far = &group->so_far[index];
	if (!gone)
		op_amount_add(so_far, amount);
	put_number(layout, SAMPLES, amount.samples);
	put_number(layout, SAMPLES_SO_FAR, so_far->samples);
	put_percent(layout, PERCENT, gone ? NAN : op_amount_percent(amount, group->whole[index]));
	put_percent(layout, PERCENT_SO_FAR, op_amount_percent(*so_far, group->whole[index]));
	put_percent(layout, CHANGE, line.changes ? line.changes[index] : NAN);
}

static void put_location(struct op_layout *layout, struct op_line line)
{
	const struct op_subject *subject = &line.row->subject;
	const struct op_function *function = op_query_function(line.query, subject->item);
	struct op_location location =
		line.kind == OP_LINE_DETAIL ? op_symtab_locate(function->table, subject->detail)
					    : op_query_function_location(line.query, subject->item);
	op_autofree char *text = NULL;
	if (location.file)
		text = op_format("%s:%" PRIu32,
				 layout->report->long_filenames ? location.file
								: op_path_base(location.file),
				 location.line);
	put(layout, LOCATION, text ?: "(no location information)");
}

static void put_names(struct op_layout *layout, struct op_line line)
{
	const struct op_subject *subject = &line.row->subject;
	uint32_t image = op_query_function(line.query, subject->item)->image;
	bool full = layout->report->long_filenames;
	put(layout, IMAGE, op_query_image_title(line.query, image, full));
	put(layout, APP, op_query_image_title(line.query, subject->app, full));
	put(layout, SYMBOL, op_query_function_label(line.query, subject->item));
	if (line.kind == OP_LINE_SELF)
		put(layout, SYMBOL, "[self]");
}

void op_layout_line(struct op_layout *layout, struct op_line_group *group, struct op_line line)
{
	const struct op_subject *subject = &line.row->subject;
	bool detail = line.kind == OP_LINE_DETAIL;
	layout->next_field = line.kind == OP_LINE_SYMBOL || line.kind == OP_LINE_GONE ? 0 : 2;
	put_number(layout, VMA,
		   detail ? subject->detail
			  : op_function_address(op_query_function(line.query, subject->item)));
	for (uint32_t i = 0; i < layout->classes; i++)
		put_class(layout, group, line, i);
	if (shows(layout, LOCATION))
		put_location(layout, line);
	if (!detail)
		put_names(layout, line);
	end_line(layout);
}
