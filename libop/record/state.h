// The recorder's state, for the files of libop/record alone.
#pragma once

#include "libop/record/counter.h"
#include "libop/record/estimates.h"
#include "libop/record/held.h"
#include "libop/record/host.h"
#include "libop/record/jitted.h"
#include "libop/record/reader.h"
#include "libop/record/recorder.h"
#include "libop/record/tasks.h"

struct op_recorded_event {
	struct op_event event; // Its strings are in the recorder's pool.
	uint64_t covered; // See op_recorder_covered().
	uint32_t row;
};

#define OP_LAST_STACKS 1024

/** The last stack of the threads whose ids are alike modulo OP_LAST_STACKS. */
struct op_last_stack {
	uint64_t process, mappings; // For which the trail holds,
	bool is_32bit; // and in which mode.
	struct op_trail trail;
	struct OP_VEC(struct {
		struct op_frame frame;
		uint32_t index;
	}) callers; // Outermost first, as the profile has them.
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
	struct op_jitted_list jitted;
	struct op_readers readers;
	struct OP_MAP(const struct op_runtime_type *, struct op_object *) languages;
	struct op_maps kernel; // As the changes describe it,
	struct op_maps kernel_functions; // and as the host has, function by function.
	struct OP_MAP(uint64_t, struct op_object *) placeholders; // By kind, mode and pid.
	struct OP_MAP(uint64_t, char *) cgroups; // Paths by id; NULL where none could be found.
	uint64_t changes_lost_until;

	struct op_held held;
	bool may_wait, waiting; // Of the current sample: see op_recorder_wait().
	const struct op_answer *answer; // Its runtime's, if that has been asked;
	struct op_reader *awaited; // or else whom to ask, if it waits for that.

	struct op_counter counter;
	struct op_estimates estimates;
	uint64_t slice_start, slice_end; // Of the last slice used, on the samples' clock.
	uint32_t slice;
	struct OP_VEC(struct op_frame) stack; // Of the current sample, leaf first.
	struct op_unwound_frames unwound;
	struct op_cfi_cache rules;
	struct op_last_stack *last_stacks; // NULL until a stack is taken.
};

/**
 * The current sample needs an answer that the host does not have yet. If this returns true, the
 * stack being built is thrown away, and the sample is tried again later. Otherwise do without.
 */
static inline bool op_recorder_wait(struct op_recorder *recorder)
{
	return recorder->waiting = recorder->may_wait;
}

static inline void op_recorder_prepare(struct op_recorder *recorder, struct op_object *object)
{
	if (op_object_is_settled(object))
		return;
	object->state = recorder->host->prepare(recorder->host, object);
	if (object->state == OP_OBJECT_PENDING)
		op_recorder_wait(recorder);
}

/** @process's mapping at @address, with its object prepared; or NULL. Borrowed. */
static inline const struct op_mapping *
op_recorder_mapping(struct op_recorder *recorder, struct op_process *process, uint64_t address)
{
	struct op_mapping *mapping = (struct op_mapping *)op_maps_find_near(&process->maps, address,
									    &process->recent_map);
	while (mapping && (op_recorder_prepare(recorder, mapping->object), mapping->object->actual))
		op_mapping_redirect(mapping);
	return mapping;
}

/** Behind op_recorder_image(). */
uint32_t op_recorder_add_image(struct op_recorder *recorder, struct op_object *object);

/** @object's index among the profile's images; OP_NONE if the sample is to wait for it. */
static inline uint32_t op_recorder_image(struct op_recorder *recorder, struct op_object *object)
{
	return object->row_epoch == recorder->epoch ? object->row
						    : op_recorder_add_image(recorder, object);
}

/** The one object of @kind for samples of @mode that no mapping describes. Borrowed. */
struct op_object *op_recorder_placeholder(struct op_recorder *recorder, enum op_image_kind kind,
					  enum op_mode mode, uint32_t pid);
/** Ask the host for the cgroup and namespace of @thread, if they are not known. */
void op_recorder_inspect(struct op_recorder *recorder, struct op_thread *thread);
/** @thread's index among the profile's tasks; OP_NONE if the sample is to wait for its program. */
uint32_t op_recorder_task(struct op_recorder *recorder, struct op_thread *thread);
/** Count @sample. False if it @may_wait, and has to: then nothing is counted. */
bool op_recorder_count(struct op_recorder *recorder, struct op_thread *thread,
		       const struct op_sample *sample, bool may_wait);
/** Count the samples that waited for @process to map its program, whether or not it has. */
void op_recorder_finish_exec(struct op_recorder *recorder, struct op_process *process);
