// The symbols that OProfile's layouts list, for text and XML alike.
#pragma once

#include "pp/format/format.h"
#include "pp/query/callgraph.h"

struct op_symbol_listing {
	struct op_query *query;
	struct op_classes classes;
	struct op_rows rows; // What -i, -e and -t leave, in the report's order.
	struct op_amount *totals; // By class: after -i and -e, and before -t.
	bool several_apps; // In some one class, before any of those.
	struct op_table details; // With -d: the same samples by address.
	struct op_callgraph calls; // With -c.

	struct op_table functions;
};

/** Fill the zeroed @listing. A row stays if it has @threshold percent of some class. */
void op_symbol_listing_build(const struct op_report *report, struct op_query *query,
			     double threshold, struct op_symbol_listing *listing);
void op_symbol_listing_free(struct op_symbol_listing *listing);
