// Who called whom, from whole stacks and from OProfile's arcs alike.
#pragma once

#include "pp/query/classes.h"

/**
 * Each call is in both tables, under the function at one end and with the other end as its detail.
 * A call that a stack holds several times, as in recursion, counts once for that stack.
 */
struct op_callgraph {
	struct op_table callers, callees;
};

/** Fill the zeroed @graph. */
void op_callgraph_build(struct op_query *query, const struct op_classes *classes,
			struct op_callgraph *graph);
void op_callgraph_free(struct op_callgraph *graph);

/** The app and function at the far end of a row of either table. */
static inline struct op_subject op_call_other_end(const struct op_row *call)
{
	return (struct op_subject){ .app = (uint32_t)(call->subject.detail >> 32),
				    .item = (uint32_t)call->subject.detail };
}
