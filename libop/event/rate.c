// How often to sample where the user has not said, and what a count that was typed will cost.
#include <inttypes.h>

#include "libop/base/clock.h"
#include "libop/event/builtin.h"
#include "libop/event/planner.h"

// Samples a second on a busy CPU. In a guest each one is costly, and more so with a stack's copy.
#define USUAL_RATE 4000
#define USUAL_RATE_WITH_STACKS 1000
#define COSTLY_FACTOR 4 // This many times the usual rate earns a warning.

// Where the kernel does not give the clock rate, as on most Arm servers.
#define ASSUMED_KHZ 3000000
// Default counts are multiples of this, so that they are the same from run to run.
#define COUNT_STEP 100000

uint64_t op_planner_usual_rate(const struct op_planner *p)
{
	return p->request->stack_copies ? USUAL_RATE_WITH_STACKS : USUAL_RATE;
}

static uint64_t cycles_per_second(const struct op_planner *p)
{
	uint64_t khz = op_machine_khz(p->machine);
	return 1000 * (khz ? khz : ASSUMED_KHZ);
}

uint64_t op_planner_usual_cycles(const struct op_planner *p)
{
	uint64_t cycles = cycles_per_second(p) / op_planner_usual_rate(p);
	return (cycles + COUNT_STEP - 1) / COUNT_STEP * COUNT_STEP;
}

uint64_t op_planner_timer_period(const struct op_planner *p, uint64_t cycles)
{
	if (p->request->counting)
		return 0;
	uint64_t least = OP_SECOND / op_planner_usual_rate(p);
	if (cycles <= OP_DEFAULT_COUNT)
		return least; // At any clock rate of this century.
	double period = (double)cycles * OP_SECOND / (double)cycles_per_second(p);
	return OP_MAX(least, (uint64_t)OP_MIN(period, 0x1p62));
}

void op_planner_check_cost(const struct op_planner *p, const struct op_planned_event *event)
{
	// IBS tags an operation or a fetch every so many cycles, operations or fetches.
	bool each_cycle = event->ibs || op_generic_name(event->label) ||
			  (!event->unit_mask && op_generic_name(event->name));
	if (!each_cycle || !event->count)
		return;
	uint64_t rate = cycles_per_second(p) / event->count;
	if (rate >= COSTLY_FACTOR * op_planner_usual_rate(p))
		op_warnings_add(
			p->warnings,
			"%s:%" PRIu64 " is about %" PRIu64 " samples a second on each busy "
			"CPU. That slows programs, may lose samples, and may make the kernel "
			"lower kernel.perf_event_max_sample_rate for everyone; a count of "
			"%" PRIu64 " would not",
			event->name, event->count, rate, op_planner_usual_cycles(p));
}
