// What the kernel is asked to put in the rings.
#pragma once

#include "libop/perf/decode.h"
#include "libop/record/config.h"

/** The read_format of an event whose times and losses are read. */
#define OP_FORMAT_TALLY \
	(PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | OP_FORMAT_LOST)

/** A feed to open on every CPU, with a ring of its own on each. */
struct op_ring_feed {
	struct op_feed feed;
	const char *name; // For errors. Borrowed.
	const struct op_u32s *cpus; // Where it can be opened; NULL or empty for everywhere.
	size_t ring_size; // The bytes wanted; 0 to go by the size of its samples.
	bool tracking; // It carries map and task records, and runs even while sampling is stopped.
	bool for_everyone; // It is opened for all tasks, whatever the scope.
	void *owner; // For a handler or a hook.

	bool is_member; // It joins a group,
	uint32_t leader; // that of the feed with this index.
	bool helper; // It is there for its group's sake, and its times are not its event's.
	struct op_target_filter *filter; // Set if it had to be opened for everyone on each CPU.
};

struct op_ring_feeds OP_VEC(struct op_ring_feed);

/** A feed for @attr, disabled, whose records have a task and a time, and count for no event. */
struct op_ring_feed op_feed_for_attr(struct perf_event_attr attr, const char *name);
/** Make @attr's samples carry the stacks that @config asks for. */
void op_attr_add_stacks(struct perf_event_attr *attr, const struct op_sampler_config *config);
/** The feed for one of the plan's counters. The caller frees its derived events. */
struct op_ring_feed op_feed_for_samples(const struct op_sampler_config *config, size_t counter);
/** The feed that takes no samples and reports maps and tasks. */
struct op_ring_feed op_feed_for_tracking(const struct op_sampler_config *config);
/** The process that caused @record, which is from that feed. */
uint32_t op_tracking_record_pid(const struct op_record *record);
/** The bytes that one of @feed's samples takes in a ring, roughly. */
size_t op_feed_sample_size(const struct op_feed *feed);

/** After the kernel refused @attr with @errnum, ask for less. False if there is no less. */
bool op_attr_relax(struct perf_event_attr *attr, int errnum);
