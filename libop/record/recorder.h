/*
 * The recorder: samples and changes in, a profile out. It follows tasks and their mappings, turns
 * each sample's addresses into a stack, and counts it. It does not know where samples come from.
 */
#pragma once

#include "libop/record/change.h"
#include "libop/record/sample.h"
#include "libop/unwind/unwind.h"

struct op_host;
struct op_object;
struct op_python_layout;
struct op_recorder;

/** A source that can add a runtime's frames to its samples, once it is told where they are. */
struct op_capturer {
	/** False if it has no room. Several processes may add the same address space. */
	bool (*add)(struct op_capturer *capturer, uint64_t address_space,
		    const struct op_python_layout *layout);
	void (*remove)(struct op_capturer *capturer, uint64_t address_space);
};

/** Borrowed for the recorder's life. */
struct op_recorder_config {
	struct op_origin origin;
	const char *kernel_alias, *xen_alias;
	uint16_t machine; // EM_* of the kernel.
	uint64_t mount_namespace; // Tasks in any other are in a container. 0: the first one seen.

	uint32_t depth; // Frames to keep of each stack, from 1.
	enum op_unwind_method unwind;
	const struct op_strings *images; // The image filter, or NULL.
	uint64_t slice_ns; // 0 keeps no time.
	struct op_capturer *capturer; // Or NULL.
	const struct op_warnings *warnings;
	bool by_program; // Keep no tgids, tids or CPUs.
};

/** How the samples' times become the profile's. */
struct op_time_base {
	uint64_t zero; // Slices are counted from here.
	uint64_t wall_offset; // Added to a sample's time, this gives the profile's.
};

/** Record into @profile, which may already hold others' samples. All three are borrowed. */
OP_ALLOCATES struct op_recorder *op_recorder_new(const struct op_recorder_config *config,
						 struct op_host *host, struct op_profile *profile);
void op_recorder_free(struct op_recorder *recorder);
OP_DEFINE_AUTO(op_recorder);

void op_recorder_set_time_base(struct op_recorder *recorder, struct op_time_base base);
/** Keep so many frames of each stack from now on. */
void op_recorder_set_depth(struct op_recorder *recorder, uint32_t depth);

/* Events. */

/** Returns the number by which samples refer to @event. The first is 0. */
uint32_t op_recorder_add_event(struct op_recorder *recorder, struct op_event event);
/** Borrowed until the next event is added. */
const struct op_event *op_recorder_event(const struct op_recorder *recorder, uint32_t event);
/** @event's samples have turned out to differ in weight. */
void op_recorder_set_weighted(struct op_recorder *recorder, uint32_t event);
/** Account for what @event's samples leave out. */
void op_recorder_add_tally(struct op_recorder *recorder, uint32_t event, struct op_tally more);
/** The weight of @event's samples so far, with that of the lost ones and any throttled time. */
uint64_t op_recorder_covered(const struct op_recorder *recorder, uint32_t event);

/* Samples and changes. Each must come after the changes that preceded it: see queue.h. */

void op_recorder_sample(struct op_recorder *recorder, const struct op_sample *sample);

void op_recorder_fork(struct op_recorder *recorder, const struct op_fork *fork);
void op_recorder_exec(struct op_recorder *recorder, struct op_task_id task, const char *comm,
		      uint64_t time);
/** @time is 0 for the name that a task had before the recording. */
void op_recorder_rename(struct op_recorder *recorder, struct op_task_id task, const char *comm,
			uint64_t time);
void op_recorder_exit(struct op_recorder *recorder, struct op_task_id task, uint64_t time);
void op_recorder_set_mount_namespace(struct op_recorder *recorder, struct op_task_id task,
				     uint64_t inode);
/** The first name given to @id stays. */
void op_recorder_name_cgroup(struct op_recorder *recorder, uint64_t id, const char *path);
void op_recorder_map(struct op_recorder *recorder, const struct op_mmap *map);
void op_recorder_map_kernel_function(struct op_recorder *recorder,
				     const struct op_kernel_function *function);
/** Modules have come or gone: ask the host again about kernel addresses. */
void op_recorder_kernel_changed(struct op_recorder *recorder);
/** Changes up to @time were lost: name no earlier sample, and ask the host about tasks again. */
void op_recorder_changes_lost(struct op_recorder *recorder, uint64_t time);

/* Tasks that the sources do not describe. */

/** Whether process @pid has been seen in a sample or a change, or looked up. */
bool op_recorder_knows(const struct op_recorder *recorder, uint32_t pid);
/** Ask the host about @pid now. Otherwise that is done at its first sample. */
void op_recorder_find_process(struct op_recorder *recorder, uint32_t pid);
/** Ask the host which threads have exited unseen, as after leaving a profiled cgroup. */
void op_recorder_find_exits(struct op_recorder *recorder, uint64_t time);
/** @pid is about to become the profiled command: drop its samples until it runs exec. */
void op_recorder_skip_until_exec(struct op_recorder *recorder, uint32_t pid);

/* Samples that wait for the host: see held.h. */

/** Count those that it has answered for. */
void op_recorder_retry(struct op_recorder *recorder);
/** The same, and have generated code named. Returns whether nothing up to @time still waits. */
bool op_recorder_catch_up(struct op_recorder *recorder, uint64_t time);
/** Count them all, with what is known. */
void op_recorder_stop_waiting(struct op_recorder *recorder);

/* The profile. */

/** Move the counts into the profile, and free the tasks that exited before @time. */
void op_recorder_flush(struct op_recorder *recorder, uint64_t time);
/** The recording ends at @time: so does the slice that holds it. Restart before any more samples.
 */
void op_recorder_end(struct op_recorder *recorder, uint64_t time);
/** Empty the profile, just after a flush. Rows are added again as they are needed. */
void op_recorder_restart(struct op_recorder *recorder);
/** The host has changed @object's image: do the same for the samples already counted there. */
void op_recorder_correct_image(struct op_recorder *recorder, const struct op_object *object);

struct op_recorder_stats {
	uint64_t samples, kernel_samples, lost, unmapped, truncated;
	size_t threads; // That are known now.
	size_t runtimes; // Processes whose language runtime is being read.
	size_t counts; // That are waiting for a flush, roughly.
};

struct op_recorder_stats op_recorder_stats(const struct op_recorder *recorder);
