// The rule for how long the sampler sleeps.
#include "daemon/source/pace.h"

#include "libop/base/alloc.h"
#include "libop/base/clock.h"

#define SHORTEST_SLEEP (20 * OP_MILLISECOND)
#define LONGEST_SLEEP OP_SECOND
#define ROUTINE_SLEEP (100 * OP_MILLISECOND)
#define ROUTINE_AFTER 8 // A build or a server starts the same few programs again and again.

void op_pace_update(struct op_pace *pace, enum op_activity activity)
{
	if (activity != OP_ACTIVITY_NONE)
		pace->routine_passes = activity == OP_ACTIVITY_URGENT
					       ? 0
					       : OP_MIN(pace->routine_passes + 1, ROUTINE_AFTER);
	bool routine = pace->routine_passes == ROUTINE_AFTER;
	pace->wakeups_off = activity != OP_ACTIVITY_NONE;
	if (pace->wakeups_off)
		pace->sleep = routine ? ROUTINE_SLEEP : SHORTEST_SLEEP;
	else if (routine)
		pace->sleep = LONGEST_SLEEP;
	else // A new task is looked up at its first sample, which may be yet to come.
		pace->sleep = OP_MIN(OP_MAX(4 * pace->sleep, SHORTEST_SLEEP), LONGEST_SLEEP);
}
