// --format=csv: RFC 4180, with plain newlines.
#include "libop/base/text.h"
#include "pp/format/format.h"
#include "pp/query/fields.h"

// Quoted if need be, and such that a spreadsheet takes it as text rather than as a formula.
static void put_text(const char *text, FILE *out)
{
	op_autofree char *safe = op_text_printable(text, "\n\t");
	bool formula = *safe && strchr("=+-@\t", *safe);
	const char *quote = !*safe || strpbrk(safe, ",\"\n") ? "\"" : "";
	fprintf(out, "%s%s", quote, formula ? "'" : "");
	for (const char *c = safe; *c; c++) {
		if (*c == '"')
			putc_unlocked('"', out);
		putc_unlocked(*c, out);
	}
	fputs(quote, out);
}

static void put_value(const struct op_view *view, struct op_value value, FILE *out)
{
	op_autofree char *text = value.type == OP_VALUE_STACK
					 ? op_folded_stack(&view->stacks, (uint32_t)value.number)
					 : op_value_text(value);
	if (value.type == OP_VALUE_REAL) // Its minus sign starts no formula.
		fputs(text, out);
	else if (text)
		put_text(text, out);
}

struct op_error *op_write_csv(const struct op_report *report, FILE *out)
{
	op_scoped(op_view_free) struct op_view view = { 0 };
	OP_TRY(op_report_build_rows(report, &view));
	op_autovec struct op_fields fields = { 0 };
	if (!report->no_header)
		op_view_fields(&view, NULL, OP_FIELDS_CSV, &fields);
	op_each(field, &fields) {
		put_text(field->name, out);
		putc(field == op_vec_last(&fields) ? '\n' : ',', out);
	}
	op_each(entry, &view.entries) {
		op_view_fields(&view, entry, OP_FIELDS_CSV, &fields);
		op_each(field, &fields) {
			put_value(&view, field->value, out);
			putc(field == op_vec_last(&fields) ? '\n' : ',', out);
		}
	}
	return NULL;
}
