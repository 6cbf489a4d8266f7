// Choosing and ordering the symbols that OProfile's layouts list.
#include "pp/format/legacy/listing.h"

static bool has_several_apps(const struct op_symbol_listing *listing)
{
	op_autofree uint32_t *apps = op_calloc(listing->classes.list.len, sizeof(uint32_t));
	op_each(row, &listing->functions.rows) {
		for (const struct op_cell *cell = row->cells; cell < row->cells + row->len;
		     cell++) {
			uint32_t *app = &apps[cell->column]; // Plus 1.
			if (cell->amount.samples && *app && *app != row->subject.app + 1)
				return true;
			*app = cell->amount.samples ? row->subject.app + 1 : *app;
		}
	}
	return false;
}

// A function at either end of a call is listed, with samples of its own or not.
static void add_ends(struct op_table *functions, const struct op_table *calls)
{
	op_each(call, &calls->rows) {
		struct op_subject end = { .app = call->subject.app, .item = call->subject.item };
		for (size_t i = 0; i < call->len; i++)
			op_table_add(functions, end, call->cells[i].column,
				     (struct op_amount){ 0 });
	}
}

static bool reaches(const struct op_row *row, const struct op_amount *totals, double threshold)
{
	for (const struct op_cell *cell = row->cells; cell < row->cells + row->len; cell++)
		if (op_amount_percent(cell->amount, totals[cell->column]) >= threshold)
			return true;
	return false;
}

static void choose_rows(struct op_symbol_listing *listing, double threshold)
{
	listing->totals = op_calloc(listing->classes.list.len, sizeof(struct op_amount));
	op_each(row, &listing->functions.rows)
		if (op_query_function_wanted(listing->query, row->subject.item))
			op_row_add_to(row, listing->totals);
	op_each(row, &listing->functions.rows)
		if (op_query_function_wanted(listing->query, row->subject.item) &&
		    reaches(row, listing->totals, threshold))
			op_vec_push(&listing->rows, *row);
}

void op_symbol_listing_build(const struct op_report *report, struct op_query *query,
			     double threshold, struct op_symbol_listing *listing)
{
	listing->query = query;
	op_classes_find(query, &listing->classes);
	op_table_add_counts(&listing->functions, query, &listing->classes, OP_BY_FUNCTION);
	if (report->callgraph) {
		op_callgraph_build(query, &listing->classes, &listing->calls);
		add_ends(&listing->functions, &listing->calls.callers);
		add_ends(&listing->functions, &listing->calls.callees);
	}
	op_table_finish(&listing->functions);
	if (report->details) {
		op_table_add_counts(&listing->details, query, &listing->classes, OP_BY_ADDRESS);
		op_table_finish(&listing->details);
	}
	listing->several_apps = has_several_apps(listing);
	choose_rows(listing, threshold);
	op_order_rows(query, &report->order, &listing->rows);
}

void op_symbol_listing_free(struct op_symbol_listing *listing)
{
	op_classes_free(&listing->classes);
	op_vec_free(&listing->rows);
	free(listing->totals);
	op_table_free(&listing->details);
	op_callgraph_free(&listing->calls);
	op_table_free(&listing->functions);
}
