/*
 * When to look at the rings next. Waking is most of what a flat recording costs, so we do it
 * seldom, except while new programs appear: their files and cgroups must be reached before they
 * vanish.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/** What a pass found among the map and task records. */
enum op_news {
	OP_NEWS_NONE,
	OP_NEWS_FAMILIAR, // Tasks came and went, but all that they mapped was open already.
	OP_NEWS_URGENT, // A file had to be opened, or the records were filling their ring.
};

/** Zeroed, it looks again at once. */
struct op_pace {
	uint64_t sleep; // At most so long; a sample ring that is filling always wakes us.
	bool deaf; // Map and task records will not wake us meanwhile.
	unsigned familiar; // Passes with such news, since the last that was urgent.
};

void op_pace_update(struct op_pace *pace, enum op_news news);
