// Counting a sample: whether, for which events, and under which key.
#include "libop/base/text.h"
#include "libop/record/stack.h"

#define MAX_SLICES_PER_WAIT 100000
#define MAX_EXEC_SAMPLES 1000 // Past these, the recording evidently has no mappings.

static bool is_wanted(const struct op_recorder *recorder, struct op_object *object)
{
	if (!object)
		return false;
	if (!object->wanted)
		object->wanted =
			op_strings_contain(recorder->config.images, object->image.name) ? 1 : -1;
	return object->wanted > 0;
}

// As in OProfile, a program always brings its generated code along, but its libraries and the
// kernel only if they are charged to it.
static bool passes_filter(struct op_recorder *recorder, struct op_process *process,
			  enum op_mode mode, uint64_t ip)
{
	const struct op_recorder_config *config = &recorder->config;
	if (mode != OP_MODE_USER)
		return ((config->origin.separate & OP_SEPARATE_KERNEL) &&
			is_wanted(recorder, process->app)) ||
		       (config->kernel_alias &&
			op_strings_contain(config->images, config->kernel_alias));
	const struct op_mapping *mapping = op_maps_find(&process->maps, ip);
	if (mapping && is_wanted(recorder, mapping->object))
		return true;
	if (!is_wanted(recorder, process->app))
		return false;
	if (config->origin.separate & OP_SEPARATE_LIB)
		return true;
	if (mapping && !mapping->object->image.build_id)
		mapping = op_recorder_mapping(recorder, process, ip);
	return mapping && (is_wanted(recorder, mapping->object) ||
			   op_object_may_be_generated(mapping->object));
}

static uint32_t slice_at(struct op_recorder *recorder, uint64_t time)
{
	if (time >= recorder->slice_start && time < recorder->slice_end)
		return recorder->slice;
	const struct op_recorder_config *config = &recorder->config;
	const struct op_time_base *base = &recorder->time_base;
	if (!config->slice_ns)
		return OP_NONE;
	uint64_t since = time > base->zero ? time - base->zero : 0;
	recorder->slice_start = base->zero + since - since % config->slice_ns;
	recorder->slice_end = recorder->slice_start + config->slice_ns;
	uint64_t start = recorder->slice_start + base->wall_offset;
	return recorder->slice = op_profile_add_slice(
		       recorder->profile, (struct op_slice){ start, start + config->slice_ns });
}

/** Where a sample is counted. */
struct place {
	struct op_frame leaf;
	struct op_count key;
};

static inline void add(struct op_recorder *recorder, const struct place *at, uint64_t time,
		       struct op_sample_value value)
{
	struct op_count count = { value.samples,
				  value.weight,
				  .task = at->key.task,
				  .slice = slice_at(recorder, time),
				  .event = (uint16_t)recorder->events.at[value.event].row,
				  .cpu = at->key.cpu,
				  .attributes = at->key.attributes };
	op_counter_add(&recorder->counter, count, at->leaf);
}

// Each slice that a wait spans gets its part.
static void spread(struct op_recorder *recorder, const struct place *at, uint32_t event,
		   uint64_t start, uint64_t end)
{
	// A file may claim any length. What does not fit in so many slices goes in the last.
	for (int left = MAX_SLICES_PER_WAIT;
	     left && slice_at(recorder, start) != OP_NONE && start < recorder->slice_end &&
	     recorder->slice_end < end;
	     left--) {
		uint64_t edge = recorder->slice_end;
		add(recorder, at, start, (struct op_sample_value){ 1, edge - start, event });
		start = edge;
	}
	add(recorder, at, start, (struct op_sample_value){ 1, end - start, event });
}

// Count @weight of @sample's, which ended @before its time.
static void count_wall_part(struct op_recorder *recorder, struct place at,
			    const struct op_sample *sample, uint64_t weight, uint64_t before)
{
	if (!weight)
		return;
	if (sample->weight_kind == OP_WEIGHT_EXACT && sample->stack_use != OP_STACK_NEAREST) {
		uint64_t end = OP_MAX(sample->time, weight + before) - before;
		spread(recorder, &at, sample->event, end - weight, end);
		if (weight < recorder->events.at[sample->event].event.count)
			op_estimates_suggest(&recorder->estimates, at.key, at.leaf);
		return;
	}
	at.key.samples = 1;
	at.key.weight = weight;
	at.key.event = (uint16_t)recorder->events.at[sample->event].row;
	if (sample->weight_kind == OP_WEIGHT_UNDATED) {
		at.key.slice = OP_NONE;
		op_counter_add(&recorder->counter, at.key, at.leaf);
		return;
	}
	at.key.slice = slice_at(recorder, sample->time - 1); // It is the end of what is weighed.
	op_estimates_hold(&recorder->estimates, sample, at.key, at.leaf);
}

static void count_wall(struct op_recorder *recorder, struct place at,
		       const struct op_sample *sample)
{
	uint64_t weight =
		sample->weight ?: op_event_period(&recorder->events.at[sample->event].event);
	uint64_t runnable = OP_MIN(sample->runnable, weight);
	count_wall_part(recorder, at, sample, weight - runnable, runnable);
	at.key.attributes.state = OP_STATE_RUNNABLE;
	count_wall_part(recorder, at, sample, runnable, 0);
}

static inline void count(struct op_recorder *recorder, const struct place *at, uint64_t time,
			 struct op_sample_value value)
{
	struct op_recorded_event *recorded = &recorder->events.at[value.event];
	if (!op_event_is_weighted(&recorded->event) || !value.weight)
		value.weight = value.samples * op_event_period(&recorded->event);
	recorded->covered += value.weight;
	add(recorder, at, time, value);
}

static inline struct op_frame leaf_of(struct op_recorder *recorder, const struct op_thread *thread,
				      const struct op_sample *sample, enum op_mode mode)
{
	if (sample->weight_kind == OP_WEIGHT_TOTAL || sample->stack_use == OP_STACK_NEAREST)
		return (struct op_frame){ 0 }; // The estimates find it one.
	if (sample->stack_use == OP_STACK_REPEAT && thread->kept_stack != OP_NONE)
		return *op_profile_frame(recorder->profile, thread->kept_stack);
	return op_sample_stack(recorder, sample, thread->process, mode);
}

static void count_sample(struct op_recorder *recorder, struct op_thread *thread,
			 const struct op_sample *sample)
{
	enum op_mode mode = op_sample_mode(recorder, sample);
	bool is_wall = sample->event != OP_NONE &&
		       (recorder->events.at[sample->event].event.flags & OP_EVENT_WALL);
	// Wall time is all of a thread's or none of it, so only its program is asked about.
	if (recorder->config.images &&
	    !(is_wall || sample->stack_use
		      ? is_wanted(recorder, thread->process->app)
		      : passes_filter(recorder, thread->process, mode, sample->ip)))
		return;

	struct place at = { .key = { .task = op_recorder_task(recorder, thread),
				     .cpu = recorder->config.by_program
						    ? OP_NO_CPU
						    : (uint16_t)OP_MIN(sample->cpu, OP_NO_CPU),
				     .attributes = sample->attributes } };
	at.leaf = leaf_of(recorder, thread, sample, mode);
	if (recorder->waiting)
		return;
	recorder->stats.samples++;
	recorder->stats.kernel_samples += mode == OP_MODE_KERNEL;
	if (sample->stack_use == OP_STACK_KEEP)
		thread->kept_stack = op_profile_add_frame(recorder->profile, at.leaf);
	if (is_wall)
		count_wall(recorder, at, sample);
	else if (sample->event != OP_NONE)
		count(recorder, &at, sample->time,
		      (struct op_sample_value){ 1, sample->weight, sample->event });
	for (uint32_t i = 0; i < sample->value_count; i++)
		count(recorder, &at, sample->time, sample->values[i]);
}

bool op_recorder_count(struct op_recorder *recorder, struct op_thread *thread,
		       const struct op_sample *sample, bool may_wait)
{
	uint64_t unmapped = recorder->stats.unmapped;
	recorder->may_wait = may_wait;
	recorder->awaited = NULL;
	count_sample(recorder, thread, sample);
	bool counted = !recorder->waiting;
	recorder->may_wait = recorder->waiting = false;
	if (!counted)
		recorder->stats.unmapped = unmapped;
	return counted;
}

static inline void count_or_hold(struct op_recorder *recorder, struct op_thread *thread,
				 const struct op_sample *sample)
{
	if ((recorder->held.runs.len && op_held_has(&recorder->held, thread)) ||
	    !op_recorder_count(recorder, thread, sample, true))
		op_held_add(recorder, thread, sample);
}

static struct op_thread *thread_of(struct op_recorder *recorder, const struct op_sample *sample)
{
	struct op_thread *thread = op_tasks_thread(&recorder->tasks, sample->pid, sample->tid);
	if (!thread->process->mapped && recorder->host->find_process && sample->pid &&
	    sample->time >= recorder->changes_lost_until) {
		thread->process->mapped = true;
		op_recorder_find_process(recorder, sample->pid);
	}
	if (sample->cgroup && sample->cgroup != thread->cgroup) {
		thread->cgroup = sample->cgroup;
		thread->row_epoch = 0;
	}
	return thread;
}

void op_recorder_sample(struct op_recorder *recorder, const struct op_sample *sample)
{
	struct op_thread *thread = thread_of(recorder, sample);
	struct op_process *process = thread->process;
	if (process->skipped)
		return;
	// exec takes the new name some time before it maps the program. That time is the program's
	// too, so its samples wait until we know which program that is.
	if (process->in_exec && sample->tid == process->pid &&
	    process->exec_samples.samples.len < MAX_EXEC_SAMPLES)
		op_backlog_add(&process->exec_samples, sample);
	else
		count_or_hold(recorder, thread, sample);
}

void op_recorder_finish_exec(struct op_recorder *recorder, struct op_process *process)
{
	if (!process->in_exec)
		return;
	process->in_exec = false;
	struct op_thread *thread = op_tasks_thread(&recorder->tasks, process->pid, process->pid);
	op_backlog_link(&process->exec_samples);
	op_each(sample, &process->exec_samples.samples)
		count_or_hold(recorder, thread, sample);
	op_backlog_free(&process->exec_samples);
}
