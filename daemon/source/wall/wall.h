// WALL: turns waits and totals, whichever source found them, into the recorder's samples.
#pragma once

#include "daemon/source/capture.h"
#include "daemon/source/source.h"

/** A wait is known by its thread and its start. */
struct op_wait_id {
	uint64_t start;
	uint32_t pid, tid;
};

/** A wait that has been counted in part. */
struct op_ongoing_wait {
	uint64_t counted_until;
	bool has_stack; // The recorder keeps it.
};

struct op_wall {
	struct op_source_context *context;
	uint32_t event;
	uint64_t period; // 0 if the plan has no WALL.
	bool kernel; // Whether kernel frames are wanted.
	struct OP_MAP(struct op_wait_id, struct op_ongoing_wait) ongoing;
	struct op_u64s chain; // Of the current sample.
};

void op_wall_init(struct op_wall *wall, struct op_source_context *context);

/** Each flush counts the waits that have lasted this long. Others are left until they end. */
uint64_t op_wall_shortest_ongoing(enum op_flush_kind kind);

/*
 * In these, @sample gives the task, the time and whatever there is of the stack. It is changed.
 */

/**
 * Count what is new of @wait, up to the sample's time. A sample with no stack gets the one that its
 * wait had earlier, or with OP_STACK_REPEAT the one that was kept.
 */
void op_wall_count_wait(struct op_wall *wall, struct op_sample *sample,
			const struct op_capture_wait *wait, bool has_ended);
/** Have the recorder keep the stack of a wait in @state, and count nothing yet. */
void op_wall_keep_stack(struct op_wall *wall, struct op_sample *sample, enum op_state state);
void op_wall_count_totals(struct op_wall *wall, struct op_sample *sample,
			  const struct op_capture_totals *totals);

/** Count a capture of a wait or of totals. */
void op_wall_count_capture(struct op_wall *wall, const struct op_capture *capture);
/** Forget the waits that were last counted before @time: their ends have been lost. */
void op_wall_forget(struct op_wall *wall, uint64_t time);
void op_wall_free(struct op_wall *wall);
