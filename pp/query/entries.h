// Which of a view's entries a report shows, and in what order.
#pragma once

#include "pp/query/order.h"

/**
 * Drop the entries whose share is below @threshold percent, on both sides, and sort the rest: by
 * event, then as @order says, then by their keys. Entries by time are in time order by default. A
 * comparison has its significant changes first, and among those the largest.
 */
void op_order_view(struct op_view *view, const struct op_row_order *order, double threshold);
/** Whether -i and -e choose among @request's rows, and not its samples: a total needs them all. */
bool op_view_filters_rows(const struct op_view_request *request);
