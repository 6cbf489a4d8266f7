// perf_event records in, a profile out. Live rings and perf's files both come through here.
#pragma once

#include "libop/record/counter.h"
#include "libop/record/system.h"
#include "libop/unwind/unwind.h"

/** Borrowed for the recorder's life. */
struct op_recorder_config {
	struct op_origin origin;
	const char *kernel_alias, *xen_alias;
	uint16_t machine; // EM_* of the kernel.
	uint32_t cpu_family, cpu_model; // For IBS.
	uint64_t mount_namespace; // Tasks in any other are in a container. 0 if not known.

	uint32_t depth; // Frames to keep of each stack, from 1.
	enum op_unwind_method unwind;
	const struct op_strings *images; // The image filter, or NULL.

	uint64_t slice_ns; // 0 keeps no time.
	uint64_t time_zero; // Slices are counted from here, on the records' clock;
	uint64_t wall_offset; // and this turns that clock's times into the profile's.
};

struct op_recorder_stats {
	uint64_t samples, kernel_samples, lost, unmapped, truncated, malformed;
};

struct op_recorded_event {
	struct op_event event; // Its strings are in the recorder's pool.
	// For a timer: the CPU time so far that was counted, lost or throttled.
	uint64_t covered_ns;
	uint32_t row;
};

/** Its members are for libop/record's own files, except where said. */
struct op_recorder {
	struct op_recorder_config config; // The owner may adjust it between records.
	struct op_recorder_stats stats; // For anyone to read.
	struct op_tasks tasks; // The system may fill it in.
	struct op_system *system;
	struct op_profile *profile;
	uint32_t epoch; // Counts the profiles that have been started, from 1.
	uint32_t origin;
	size_t tasks_flushed; // The profile's tasks from here on have not been stored.
	struct op_pool pool;
	struct OP_VEC(struct op_recorded_event) events;

	struct op_maps kernel; // As the records describe it,
	struct op_maps kernel_functions; // and as the system has, function by function.
	struct OP_MAP(uint64_t, struct op_object *) placeholders; // By kind, mode and pid.
	struct OP_MAP(uint64_t, char *) cgroups; // Paths, by id.
	uint64_t blind_until; // Before this time, map records were lost.

	struct OP_MAP(uint64_t, uint64_t) throttled_since; // By stream id.
	struct OP_MAP(uint64_t, uint64_t) group_values; // By event id.
	struct OP_MAP(uint64_t, const struct op_feed *) feeds; // By event id, from the owner.

	struct op_counter counter;
	uint64_t slice_start, slice_end;
	uint32_t slice;
	struct OP_VEC(struct op_frame) stack; // The sample in hand, leaf first.
	struct op_unwound_frames unwound;
	struct op_cfi_cache rules;
};

/** Record into @profile, which may already hold others' samples. */
OP_ALLOCATES struct op_recorder *op_recorder_new(const struct op_recorder_config *config,
						 struct op_system *system,
						 struct op_profile *profile);
/** Returns the number by which a feed refers to @event. */
uint32_t op_recorder_add_event(struct op_recorder *recorder, struct op_event event);
void op_recorder_add_tally(struct op_recorder *recorder, uint32_t event, struct op_tally more);

/** Take the next record in time order. It has the signature of an op_record_handler. */
void op_recorder_take(void *context, const struct op_record *record);
/** What a map record would say, for a system that has it from elsewhere. */
void op_recorder_map(struct op_recorder *recorder, const struct op_mmap *map);
/** A NULL @path records that the system could not find it. */
void op_recorder_name_cgroup(struct op_recorder *recorder, uint64_t id, const char *path);
/** Map records were lost, up to @time: name nothing by the maps we have, and look tasks up anew. */
void op_recorder_distrust(struct op_recorder *recorder, uint64_t time);

/** Move the counts into the profile, and free the tasks that exited before @time. */
void op_recorder_flush(struct op_recorder *recorder, uint64_t time);
/** The profile was emptied, just after a flush: add its rows again as they are needed. */
void op_recorder_restart(struct op_recorder *recorder);
void op_recorder_free(struct op_recorder *recorder);
OP_DEFINE_AUTO(op_recorder);

/* Between libop/record's files. */

static inline void op_recorder_prepare(struct op_recorder *recorder, struct op_object *object)
{
	if (!object->used)
		recorder->system->prepare(recorder->system, object);
	object->used = true;
}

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
/** @thread has mapped its process's program. */
void op_recorder_set_app(struct op_recorder *recorder, struct op_thread *thread,
			 struct op_object *app);
void op_recorder_sample(struct op_recorder *recorder, const struct op_record *record);
