// Finding the rows that fail a gate. They are listed in the view's order.
#include "pp/query/gate.h"

#include <math.h>

#include "libop/base/buffer.h"
#include "libop/base/text.h"

#define MOST_LISTED 10

static double growth_of_whole(const struct op_view *view, const struct op_cell *cell)
{
	return 100 * op_cell_change(&view->table, cell).growth /
	       (double)op_view_whole(view, cell->column)->baseline.weight;
}

static bool exceeds(const struct op_view *view, const struct op_cell *cell, struct op_gate gate)
{
	struct op_change change = op_cell_change(&view->table, cell);
	return change.significant && change.growth > 0 &&
	       (isnan(change.percent) || change.percent > gate.percent) &&
	       growth_of_whole(view, cell) >= gate.floor;
}

static void describe(const struct op_view *view, const struct op_entry *entry,
		     struct op_buffer *out)
{
	op_buffer_printf(out, "\n ");
	for (size_t i = 0; i < view->request.keys.len; i++) {
		op_autofree char *text =
			op_value_text(op_view_value(view, entry->row, view->request.keys.at[i]));
		op_autofree char *safe = op_text_printable(text ?: "-", "");
		op_buffer_printf(out, " %s", safe);
	}
	double percent = op_cell_change(&view->table, entry->cell).percent;
	if (isnan(percent))
		op_buffer_printf(out, ": new");
	else
		op_buffer_printf(out, ": %+.1f%%", percent);
	op_buffer_printf(out, ", which adds %.1f%% to %s", growth_of_whole(view, entry->cell),
			 view->comparison.pairs.at[entry->cell->column].title);
}

// A recording that went wrong must not pass for one in which nothing grew.
static struct op_error *check_samples(const struct op_view *view)
{
	for (enum op_side side = OP_BEFORE; side < OP_SIDES; side++) {
		const struct op_u64s *ends = &view->comparison.query[side]->run_ends;
		for (size_t run = 0; run < ends->len; run++)
			if (ends->at[run] == (run ? ends->at[run - 1] : 0))
				return op_error_new(
					"--fail-above: %sthe %s profile has no selected samples",
					ends->len > 1 ? "a run of " : "",
					side == OP_BEFORE ? "first" : "second");
	}
	return NULL;
}

struct op_error *op_gate_check(const struct op_view *view, struct op_gate gate)
{
	OP_TRY(check_samples(view));
	op_autovec struct op_buffer list = { 0 };
	size_t failed = 0;
	op_each(entry, &view->entries)
		if (exceeds(view, entry->cell, gate) && ++failed <= MOST_LISTED)
			describe(view, entry, &list);
	if (!failed)
		return NULL;
	return op_error_status(op_error_new("%zu %s by more than %g%%:%s", failed,
					    failed == 1 ? "row grew" : "rows grew", gate.percent,
					    op_buffer_text(&list)),
			       OP_EXIT_GREW);
}
