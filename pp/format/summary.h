// The words and figures that --group-by, --total and --tree share.
#pragma once

#include "pp/format/format.h"

/** The two lines that open an event's --total or --tree: what, when, how long, and what is lost. */
void op_put_summary(const struct op_report *report, const struct op_view *view, uint32_t column,
		    FILE *out);

/* The caller frees these. */
/** "1.250s", or a number of events. */
OP_ALLOCATES char *op_weight_text(const struct op_event *event, uint64_t weight);
/** "+12.5%", "new" or "unchanged". */
OP_ALLOCATES char *op_change_text(struct op_change change);
/** How the whole of an event changed, in a line. */
OP_ALLOCATES char *op_comparison_summary(const struct op_view *view, uint32_t column);
