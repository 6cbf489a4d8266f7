/*
 * Where live samples come from. The sampler runs any number of sources, in passes:
 *
 *   1. It reads the clock, and each source collect()s into one queue what happened until then.
 *   2. The queue calls the entries' handlers in time order, and they call the recorder.
 *   3. Each source may release() the memory that its entries lay in.
 *
 * So one source's samples see the mappings and tasks that another reported. No change can come too
 * late for its pass: the kernel publishes a mapping or a fork before any code that depends on it
 * runs, and a sample before the task that it interrupted goes on to exec or exit.
 */
#pragma once

#include "daemon/host/live.h"
#include "daemon/source/pace.h"
#include "libop/record/config.h"
#include "libop/record/queue.h"
#include "libop/record/recorder.h"

/** Whom to sample. With neither a cgroup nor threads, everyone. */
struct op_scope {
	int cgroup; // A descriptor, or -1.
	struct op_u32s threads; // With the tasks that they go on to start.
	bool on_exec; // Sampling starts by itself, when the thread runs exec.
};

enum op_wakeup {
	OP_WAKE_FOR_SAMPLES, // A buffer is filling: always ends the sampler's sleep.
	OP_WAKE_FOR_CHANGES, // A task has changed: ends it unless changes are frequent (pace.h).
	OP_WAKEUPS,
};

/** What the sampler shares with its sources. It outlives them. */
struct op_source_context {
	const struct op_sampler_config *config;
	struct op_live *live;
	struct op_scope scope;
	int polls[OP_WAKEUPS]; // See op_source_watch().
	struct op_queue queue;
	// Made once the sources are open, with the plan's events under the plan's numbers.
	struct op_recorder *recorder;

	/* Sources set these as they open. */
	const char *sampler; // For op_origin.
	struct op_capturer *capturer;
	bool kernel_refused; // This user may sample only user mode.
	bool reports_namespaces; // Changes of mount namespace reach the recorder.
};

/** Start a pass whenever @fd becomes readable, until it is closed. */
OP_CHECKED struct op_error *op_source_watch(struct op_source_context *context, int fd,
					    enum op_wakeup wakeup);

enum op_flush_kind {
	OP_FLUSH_ROUTINE, // Every second.
	OP_FLUSH_THOROUGH, // Every minute: time for what is too costly every second.
	OP_FLUSH_COMPLETE, // For a dump or the end: count all that is still outstanding.
};

struct op_sample_source;

/** Only free() must be set. */
struct op_source_ops {
	/** Start or stop sampling. Changes are followed from the first call on, either way. */
	void (*enable)(struct op_sample_source *source, bool sampling);
	/** Queue what happened up to @limit, by op_kernel_time(). Later entries wait in the queue.
	 */
	enum op_activity (*collect)(struct op_sample_source *source, uint64_t limit);
	/** The queue no longer refers to what was collected. */
	void (*release)(struct op_sample_source *source);
	/** After a pass up to @now, the counts are about to be stored: add tallies and open waits.
	 */
	void (*flush)(struct op_sample_source *source, uint64_t now, enum op_flush_kind kind);
	void (*free)(struct op_sample_source *source);
};

/** The first member of each source's state. */
struct op_sample_source {
	const struct op_source_ops *ops;
	uint64_t max_sleep; // Nanoseconds between passes, for a source that polls; else 0.
};

struct op_sources OP_VEC(struct op_sample_source *);

/** Open, not yet sampling, the sources that the configuration calls for. All or none. */
OP_CHECKED struct op_error *op_sources_open(struct op_source_context *context,
					    struct op_sources *sources);
void op_sources_enable(const struct op_sources *sources, bool sampling);
/** One pass. Returns the most activity that any source saw. */
enum op_activity op_sources_drain(const struct op_sources *sources, struct op_queue *queue,
				  uint64_t limit);
void op_sources_flush(const struct op_sources *sources, uint64_t now, enum op_flush_kind kind);
/** Last to first, so that a source may refer to those before it. Leaves @sources empty. */
void op_sources_free(struct op_sources *sources);
