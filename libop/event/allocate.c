// Whether events fit the core's counters together: a bipartite matching, by augmenting paths.
#include "libop/event/planner.h"

struct matching {
	struct op_planned_event *holders[OP_MAX_COUNTERS];
	uint32_t tried;
};

static bool place(struct matching *m, struct op_planned_event *event)
{
	// A free register is best, so that events keep the order in which they were given.
	for (int evict = 0; evict <= 1; evict++) {
		for (uint32_t i = 0; i < OP_MAX_COUNTERS; i++) {
			uint32_t bit = UINT32_C(1) << i;
			if (!(event->registers & bit & ~m->tried) || (m->holders[i] && !evict))
				continue;
			m->tried |= bit;
			if (m->holders[i] && !place(m, m->holders[i]))
				continue;
			m->holders[i] = event;
			event->allocated = i;
			return true;
		}
	}
	return false;
}

struct op_error *op_plan_allocate(struct op_plan *plan, uint32_t available)
{
	int needed = 0, present = __builtin_popcount(available);
	op_each(event, &plan->events)
		needed += event->registers != 0;
	if (needed > present)
		return op_error_legacy(
			"Not enough hardware counters. Need %d counters but only has %d.", needed,
			present);
	struct matching m = { 0 };
	op_each(event, &plan->events) {
		m.tried = ~available;
		if (event->registers && !place(&m, event))
			return op_error_legacy(
				"Couldn't allocate hardware counters for the selected events.");
	}
	return NULL;
}
