/*
 * From the rings to the recorder.
 *
 * A pass reads the clock, then drains every ring up to that time. No record that matters can be
 * late: the kernel publishes a mapping or a fork before any code that depends on it runs, and
 * a sample before the task that it interrupted goes on to exec or exit.
 */
#pragma once

#include "daemon/source/channels.h"
#include "daemon/source/pace.h"
#include "libop/record/recorder.h"

/** Set the first two, which are borrowed, and zero the rest. */
struct op_drain {
	struct op_channels *channels;
	struct op_recorder *recorder;
	struct op_order order;
	bool overflowed; // Samples have been lost since the tallies were read.
};

/** Hand over the records up to time @limit. The news is urgent only if they were crowding a ring.
 */
enum op_news op_drain_rings(struct op_drain *drain, uint64_t limit);
/** Add what the events have lost, and their time on a counter. This interrupts every CPU. */
void op_drain_tallies(struct op_drain *drain);
void op_drain_free(struct op_drain *drain);
