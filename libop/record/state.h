// The recorder's state, for the files of libop/record alone.
#pragma once

#include "libop/record/counter.h"
#include "libop/record/host.h"
#include "libop/record/recorder.h"
#include "libop/record/tasks.h"

struct op_recorded_event {
	struct op_event event; // Its strings are in the recorder's pool.
	uint64_t covered; // See op_recorder_covered().
	uint32_t row;
};

struct op_recorder {
	struct op_recorder_config config;
	struct op_time_base time_base;
	struct op_recorder_stats stats;
	struct op_host *host;
	struct op_profile *profile;
	uint32_t epoch; // Goes up, from 1, each time the profile is emptied.
	uint32_t origin;
	struct op_pool pool;
	struct OP_VEC(struct op_recorded_event) events;

	struct op_tasks tasks;
	struct op_maps kernel; // As the changes describe it,
	struct op_maps kernel_functions; // and as the host has, function by function.
	struct OP_MAP(uint64_t, struct op_object *) placeholders; // By kind, mode and pid.
	struct OP_MAP(uint64_t, char *) cgroups; // Paths by id; NULL where none could be found.
	uint64_t changes_lost_until;

	struct op_counter counter;
	uint64_t slice_start, slice_end; // Of the last slice used, on the samples' clock.
	uint32_t slice;
	struct OP_VEC(struct op_frame) stack; // Of the current sample, leaf first.
	struct op_unwound_frames unwound;
	struct op_cfi_cache rules;
};

static inline void op_recorder_prepare(struct op_recorder *recorder, struct op_object *object)
{
	if (!object->used)
		recorder->host->prepare(recorder->host, object);
	object->used = true;
}

/** Behind op_recorder_image(). */
uint32_t op_recorder_add_image(struct op_recorder *recorder, struct op_object *object);

/** @object's index among the profile's images. */
static inline uint32_t op_recorder_image(struct op_recorder *recorder, struct op_object *object)
{
	return object->row_epoch == recorder->epoch ? object->row
						    : op_recorder_add_image(recorder, object);
}

/** The one object of @kind for samples of @mode that no mapping describes. Borrowed. */
struct op_object *op_recorder_placeholder(struct op_recorder *recorder, enum op_image_kind kind,
					  enum op_mode mode, uint32_t pid);
/** @thread's index among the profile's tasks. */
uint32_t op_recorder_task(struct op_recorder *recorder, struct op_thread *thread);
/** Count the samples that waited for @process to map its program, whether or not it has. */
void op_recorder_finish_exec(struct op_recorder *recorder, struct op_process *process);
