// Counting a sample: whether, for which events, and under which key.
#include "libop/base/text.h"
#include "libop/event/ibs.h"
#include "libop/record/stack.h"

static bool is_wanted(const struct op_recorder *recorder, struct op_object *object)
{
	if (!object)
		return false;
	if (!object->wanted)
		object->wanted =
			op_strings_contain(recorder->config.images, object->image.name) ? 1 : -1;
	return object->wanted > 0;
}

// As in OProfile, a program brings its libraries and the kernel along only if they are charged to
// it.
static bool passes_filter(const struct op_recorder *recorder, struct op_process *process,
			  enum op_mode mode, uint64_t ip)
{
	const struct op_recorder_config *config = &recorder->config;
	if (mode != OP_MODE_USER)
		return ((config->origin.separate & OP_SEPARATE_KERNEL) &&
			is_wanted(recorder, process->app)) ||
		       (config->kernel_alias &&
			op_strings_contain(config->images, config->kernel_alias));
	const struct op_mapping *mapping = op_maps_find(&process->maps, ip);
	return (mapping && is_wanted(recorder, mapping->object)) ||
	       ((config->origin.separate & OP_SEPARATE_LIB) && is_wanted(recorder, process->app));
}

static uint32_t slice_at(struct op_recorder *recorder, uint64_t time)
{
	if (time >= recorder->slice_start && time < recorder->slice_end)
		return recorder->slice;
	const struct op_recorder_config *config = &recorder->config;
	if (!config->slice_ns)
		return OP_NONE;
	uint64_t since = time > config->time_zero ? time - config->time_zero : 0;
	recorder->slice_start = config->time_zero + since - since % config->slice_ns;
	recorder->slice_end = recorder->slice_start + config->slice_ns;
	uint64_t start = recorder->slice_start + config->wall_offset;
	return recorder->slice = op_profile_add_slice(
		       recorder->profile, (struct op_slice){ start, start + config->slice_ns });
}

/** A sample whose place is known. */
struct placed {
	struct op_frame leaf;
	uint32_t task, slice;
	uint16_t cpu;
};

static inline void count(struct op_recorder *recorder, const struct placed *at, uint32_t event,
			 uint64_t samples, uint64_t period)
{
	struct op_recorded_event *recorded = &recorder->events.at[event];
	struct op_count count = {
		.samples = samples,
		.weight = op_event_is_weighted(&recorded->event) && period
				  ? period
				  : samples * op_event_period(&recorded->event),
		.task = at->task,
		.slice = at->slice,
		.event = (uint16_t)recorded->row,
		.cpu = at->cpu,
	};
	recorded->covered_ns += period;
	op_counter_add(&recorder->counter, recorder->profile, count, at->leaf);
}

// Only a group's leader samples; each member counts by how far it has got since the last time.
static void count_group(struct op_recorder *recorder, const struct placed *at,
			struct op_cursor members, uint64_t format)
{
	while (op_cursor_left(&members)) {
		uint64_t value = op_cursor_u64(&members), id = op_cursor_u64(&members);
		op_cursor_bytes(&members, format & OP_FORMAT_LOST ? 8 : 0);
		const struct op_feed **feed = op_map_find(&recorder->feeds, id);
		if (!feed || (*feed)->event == OP_NONE)
			continue;
		uint64_t *last = op_map_slot(&recorder->group_values, id);
		if (value != *last)
			count(recorder, at, (*feed)->event, 1, value - *last);
		*last = value;
	}
}

// IBS cannot always filter by privilege, so that is done here.
static void count_derived(struct op_recorder *recorder, const struct placed *at,
			  const struct op_feed *feed, const struct op_sample *sample,
			  enum op_mode mode)
{
	struct op_ibs_sample ibs = op_ibs_decode(
		feed->ibs, sample->raw, recorder->config.cpu_family, recorder->config.cpu_model);
	uint32_t side = mode == OP_MODE_USER || mode == OP_MODE_GUEST_USER ? OP_EVENT_USER
									   : OP_EVENT_KERNEL;
	op_each(derived, &feed->derived) {
		uint64_t value = op_ibs_value(&ibs, derived->code);
		if (value && (recorder->events.at[derived->event].event.flags & side))
			count(recorder, at, derived->event, value, value * sample->period);
	}
}

static struct op_thread *thread_of(struct op_recorder *recorder, const struct op_sample *sample)
{
	struct op_thread *thread = op_tasks_thread(&recorder->tasks, sample->pid, sample->tid);
	if (!thread->process->mapped && recorder->system->scan && sample->pid &&
	    sample->time >= recorder->blind_until) {
		thread->process->mapped = true;
		recorder->system->scan(recorder->system, recorder, sample->pid);
	}
	if (sample->cgroup && sample->cgroup != thread->cgroup) {
		thread->cgroup = sample->cgroup;
		thread->row_epoch = 0;
	}
	return thread;
}

void op_recorder_sample(struct op_recorder *recorder, const struct op_record *record)
{
	const struct op_feed *feed = record->feed;
	struct op_sample sample;
	if (!op_sample_decode(record, &sample)) {
		recorder->stats.malformed++;
		return;
	}
	if (feed->event == OP_NONE)
		return;
	struct op_thread *thread = thread_of(recorder, &sample);
	if (thread->process->held)
		return;
	enum op_mode mode = op_sample_mode(recorder, record, &sample);
	if (recorder->config.images && !passes_filter(recorder, thread->process, mode, sample.ip))
		return;
	recorder->stats.samples++;
	recorder->stats.kernel_samples += mode == OP_MODE_KERNEL;

	struct placed at = { .task = op_recorder_task(recorder, thread) };
	at.slice = slice_at(recorder, sample.time);
	at.cpu = (uint16_t)OP_MIN(sample.cpu, OP_NO_CPU);
	at.leaf = op_sample_stack(recorder, record, &sample, thread->process, mode);
	if (feed->ibs != OP_IBS_NONE)
		count_derived(recorder, &at, feed, &sample, mode);
	if (sample.read.size && (feed->attr.read_format & PERF_FORMAT_ID))
		count_group(recorder, &at, sample.read, feed->attr.read_format);
	else if (!feed->derived_only)
		count(recorder, &at, feed->event, 1, sample.period);
}
