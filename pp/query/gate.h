// --fail-above: whether anything in a comparison has grown too much.
#pragma once

#include "pp/query/view.h"

#define OP_EXIT_GREW 3

struct op_gate {
	double percent; // A row may grow by this much of itself,
	double floor; // or by less than this percentage of the first profile's whole.
};

/** An error with the status OP_EXIT_GREW, which names the rows that exceed @gate beyond noise. */
OP_CHECKED struct op_error *op_gate_check(const struct op_view *view, struct op_gate gate);
