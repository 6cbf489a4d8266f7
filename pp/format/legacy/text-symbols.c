// opreport -l, with the addresses under each symbol (-d) or its callers and callees (-c).
#include "pp/format/legacy/text.h"

#define RULE "-------------------------------------------------------------------------------\n"

static void put_details(struct op_layout *layout, const struct op_symbol_listing *listing,
			const struct op_row *symbol)
{
	op_autofree struct op_amount *own = op_calloc(layout->classes, sizeof(*own));
	op_row_add_to(symbol, own);
	op_scoped(op_line_group_free) struct op_line_group group =
		op_line_group_of(layout, layout->report->global_percent ? listing->totals : own);
	struct op_rows rows =
		op_table_find(&listing->details, symbol->subject.app, symbol->subject.item);
	op_each(row, &rows)
		op_layout_line(layout, &group,
			       (struct op_line){ listing->query, row, OP_LINE_DETAIL, NULL });
}

// @self, if given, joins the calls. Its row is told from theirs by its cells.
static void find_calls(const struct op_table *table, const struct op_row *symbol,
		       const struct op_row *self, struct op_rows *calls)
{
	struct op_rows found = op_table_find(table, symbol->subject.app, symbol->subject.item);
	op_each(call, &found)
		op_vec_push(calls, { op_call_other_end(call), call->cells, call->len });
	if (self)
		op_vec_push(calls, *self);
}

// Callers rise towards their symbol, and callees, which include @self, fall away from it.
static void put_calls(struct op_layout *layout, const struct op_symbol_listing *listing,
		      const struct op_row *symbol, const struct op_row *self)
{
	op_autovec struct op_rows calls = { 0 };
	find_calls(self ? &listing->calls.callees : &listing->calls.callers, symbol, self, &calls);
	op_order_rows(listing->query, &(struct op_row_order){ .reverse = !self }, &calls);
	op_autofree struct op_amount *all = op_calloc(layout->classes, sizeof(*all));
	op_each(call, &calls)
		op_row_add_to(call, all);

	double threshold = listing->query->options->threshold;
	if (!self && calls.len &&
	    op_amount_percent(op_row_amount(op_vec_last(&calls), 0), all[0]) < threshold)
		threshold = 0; // Rather than no caller at all.
	op_scoped(op_line_group_free) struct op_line_group group =
		op_line_group_of(layout, layout->report->global_percent ? listing->totals : all);
	op_each(call, &calls) {
		bool is_self = self && call->cells == self->cells;
		if (op_amount_percent(op_row_amount(call, 0), all[0]) >= threshold)
			op_layout_line(layout, &group,
				       (struct op_line){ listing->query, call,
							 is_self ? OP_LINE_SELF : OP_LINE_CALL,
							 NULL });
	}
}

static void put_symbol(struct op_layout *layout, struct op_line_group *group,
		       const struct op_symbol_listing *listing, const struct op_row *symbol)
{
	if (layout->report->callgraph)
		put_calls(layout, listing, symbol, NULL);
	op_layout_line(layout, group,
		       (struct op_line){ listing->query, symbol, OP_LINE_SYMBOL, NULL });
	if (layout->report->details)
		put_details(layout, listing, symbol);
	if (layout->report->callgraph) {
		put_calls(layout, listing, symbol, symbol);
		fputs(RULE, layout->out);
	}
}

struct op_error *op_write_symbols(const struct op_report *report, FILE *out)
{
	struct op_query *query = report->query;
	op_scoped(op_symbol_listing_free) struct op_symbol_listing listing = { 0 };
	op_symbol_listing_build(report, query, query->options->threshold, &listing);
	enum op_axis axis;
	OP_TRY(op_text_heading(report, &listing.classes, out, &axis));

	op_scoped(op_layout_free) struct op_layout layout = { report, out, listing.classes.list.len,
							      .app = listing.several_apps };
	op_each(row, &listing.rows)
		op_layout_fit(&layout, query, row);
	op_layout_titles(&layout);
	if (report->callgraph)
		fputs(RULE, out);
	op_scoped(op_line_group_free) struct op_line_group group =
		op_line_group_of(&layout, listing.totals);
	op_each(row, &listing.rows)
		put_symbol(&layout, &group, &listing, row);
	return NULL;
}
