// One function's direct callers and callees, from a view's named stacks.
#pragma once

#include "pp/query/view.h"

struct op_neighbour {
	uint32_t name; // In the view's tree of stacks.
	struct op_amount amount; // Of the samples whose stacks have this call, however often.
};

struct op_neighbour_list OP_VEC(struct op_neighbour);

struct op_neighbours {
	struct op_amount self, total;
	struct op_neighbour_list callers, callees; // The costliest first.
};

/** Fill the zeroed @found for the function that has any of @names. @view has one event's counts. */
void op_view_neighbours(const struct op_view *view, const struct op_u32s *names,
			struct op_neighbours *found);
void op_neighbours_free(struct op_neighbours *found);
