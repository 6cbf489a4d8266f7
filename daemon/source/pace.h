/*
 * When to run the next pass. Waking is most of what a flat recording costs, so we do it seldom,
 * except while new programs appear: their files and cgroups must be reached before they vanish.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/** What a pass found among the changes to tasks and mappings, from least to most. */
enum op_activity {
	OP_ACTIVITY_NONE,
	OP_ACTIVITY_ROUTINE, // Tasks came and went, but all that they mapped was open already.
	OP_ACTIVITY_URGENT, // A file had to be opened, or the changes were filling their ring.
};

/** Zeroed, it asks for a pass at once. */
struct op_pace {
	uint64_t sleep; // At most so long; a sample ring that is filling always wakes us.
	bool wakeups_off; // Changes will not end the sleep.
	unsigned routine_passes; // Since the last urgent one.
};

void op_pace_update(struct op_pace *pace, enum op_activity activity);
