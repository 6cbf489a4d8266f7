// What the kernel is asked to put in the rings.
#pragma once

#include "daemon/sampler.h"
#include "libop/perf/decode.h"

/** The ELF machine of this program, and so, for our purposes, of the kernel. */
uint16_t op_native_machine(void);

/** The feed for one of the plan's counters. The caller frees its derived events. */
struct op_feed op_feed_for_samples(const struct op_sampler_config *config, size_t counter);
/** The feed that takes no samples and reports maps and tasks. */
struct op_feed op_feed_for_tracking(void);
/** The bytes that one of @feed's samples takes in a ring, roughly. */
size_t op_feed_sample_size(const struct op_feed *feed);

/** After the kernel refused @attr with @errnum, ask for less. False if there is no less. */
bool op_attr_relax(struct perf_event_attr *attr, int errnum);
