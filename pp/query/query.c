// What can be read off a query without naming anything.
#include "pp/query/query.h"

const struct op_origin *op_query_origin(const struct op_query *query, uint32_t origin)
{
	static const struct op_origin unknown;
	return origin < query->profile.origins.len ? op_profile_origin(&query->profile, origin)
						   : &unknown;
}

void op_query_totals(const struct op_query *query, struct op_event_totals *totals)
{
	const struct op_profile *profile = &query->profile;
	op_autofree bool *cut = op_profile_find_truncated(profile);
	struct op_event_total *of_event = op_vec_extend(totals, profile->events.len);
	op_each(count, &query->counts) {
		op_amount_add(&of_event[count->event].amount, op_amount_of(count));
		of_event[count->event].truncated += cut[count->stack] ? count->samples : 0;
		if (op_profile_frame(profile, count->stack)->caller == OP_NONE)
			of_event[count->event].flat += count->samples;
	}
}
