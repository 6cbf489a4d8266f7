// From perf_event records to the recorder: one function for each type of record.
#include "libop/perf/convert.h"

#include "libop/base/clock.h"
#include "libop/event/ibs.h"

// A throttle ends at the next tick. If its record is later, the task was off the CPU meanwhile.
#define LONGEST_TICK (10 * OP_MILLISECOND)
#define OFF_CPU_CHAIN_LIMIT 32

// Only a group's leader samples; each member counts by how far it has got since the last time.
static void add_group_values(const struct op_feed *feed, struct op_cursor members, uint32_t tid)
{
	struct op_converter *converter = feed->converter;
	while (op_cursor_left(&members)) {
		uint64_t value = op_cursor_u64(&members), id = op_cursor_u64(&members);
		op_cursor_bytes(&members, feed->attr.read_format & OP_FORMAT_LOST ? 8 : 0);
		const uint32_t *event = op_map_find(&converter->events, id);
		if (!event || *event == OP_NONE)
			continue;
		const struct op_group_member member = { id, feed->attr.inherit ? tid : 0 };
		uint64_t *last = op_map_slot(&converter->group_values, member);
		if (value < *last) // A new thread has the tid of an old one.
			*last = feed->attr.inherit ? 0 : value;
		if (value != *last)
			op_vec_push(&converter->values, { 1, value - *last, *event });
		*last = value;
	}
}

// IBS cannot always filter by privilege, so that is done here.
static void add_derived_values(const struct op_feed *feed, const struct op_sample *sample,
			       struct op_cursor raw)
{
	struct op_converter *converter = feed->converter;
	struct op_ibs_sample ibs =
		op_ibs_decode(feed->ibs, raw, converter->cpu_family, converter->cpu_model);
	bool user = sample->mode == OP_MODE_USER || sample->mode == OP_MODE_GUEST_USER;
	op_each(derived, &feed->derived) {
		uint64_t value = op_ibs_value(&ibs, derived->code);
		uint32_t flags = op_recorder_event(converter->recorder, derived->event)->flags;
		if (value && (flags & (user ? OP_EVENT_USER : OP_EVENT_KERNEL)))
			op_vec_push(&converter->values,
				    { value, value * sample->weight, derived->event });
	}
}

// The event happened in user mode, but its interrupt came after the task had entered the kernel.
// Without a chain to say where it did, the address is unknown.
static void undo_skid(struct op_sample *sample)
{
	struct op_cursor chain = sample->user_chain;
	sample->mode = OP_MODE_USER;
	sample->ip = op_cursor_u64(&chain);
	sample->kernel_chain = (struct op_cursor){ 0 };
}

/*
 * The processor keeps only the latest few calls, and none from before the recording. So the chain
 * is whole only if it can be seen to reach the start of the stack.
 */
static void chain_from_calls(struct op_buffer *chain, struct op_cursor calls,
			     struct op_sample *sample)
{
	chain->len = 0;
	if (sample->mode == OP_MODE_USER)
		op_buffer_uint(chain, sample->ip, 8, false);
	while (op_cursor_left(&calls)) {
		struct op_cursor call = op_cursor_part(&calls, OP_BRANCH_SIZE);
		uint64_t source = op_cursor_u64(&call), target = op_cursor_u64(&call);
		if (!chain->len) // The function that entered the kernel.
			op_buffer_uint(chain, target, 8, false);
		op_buffer_uint(chain, source + 1, 8, false); // As a return address: after the call.
	}
	sample->user_chain = op_cursor_over(chain->at, chain->len, false);
	sample->chain_cut = true;
}

// perf keeps only user frames, and no state. Returns whether there is any time to count.
static bool make_wait(const struct op_converter *converter, struct op_sample *sample)
{
	// perf writes the ids as halves of one word, so they may come in either order.
	if (!op_recorder_knows(converter->recorder, sample->pid) &&
	    op_recorder_knows(converter->recorder, sample->tid)) {
		uint32_t pid = sample->tid;
		sample->tid = sample->pid;
		sample->pid = pid;
	}
	struct op_cursor chain = sample->user_chain;
	sample->mode = OP_MODE_USER;
	sample->ip = op_cursor_u64(&chain);
	sample->chain_cut |= chain.size / sizeof(uint64_t) >= OFF_CPU_CHAIN_LIMIT;
	sample->kernel_chain = (struct op_cursor){ 0 };
	sample->attributes.state = OP_STATE_SLEEPING;
	bool is_sum = sample->time >= OP_OFF_CPU_SUMS_TIME || !sample->time;
	sample->weight_kind = is_sum ? OP_WEIGHT_UNDATED : OP_WEIGHT_EXACT;
	sample->cpu = is_sum ? OP_NONE : sample->cpu;
	return sample->weight;
}

bool op_convert_sample(const struct op_record *record, struct op_sample *sample)
{
	const struct op_feed *feed = record->feed;
	struct op_converter *converter = feed->converter;
	struct op_sample_extras extras;
	if (!op_sample_decode(record, sample, &extras) ||
	    (feed->is_off_cpu && extras.raw.size && !op_off_cpu_decode(extras.raw, sample))) {
		converter->malformed++;
		return false;
	}
	if (feed->event == OP_NONE || (feed->is_off_cpu && !make_wait(converter, sample)))
		return false;
	// A sample's own period counts, whatever the attr says. A tracepoint's may be nanoseconds.
	if (!feed->is_weighted && sample->weight != feed->attr.sample_period &&
	    feed->ibs == OP_IBS_NONE) {
		op_recorder_set_weighted(converter->recorder, feed->event);
		record->feed->is_weighted = true;
	}
	if (feed->attr.exclude_kernel && sample->mode == OP_MODE_KERNEL)
		undo_skid(sample);
	if (feed->attr.sample_max_stack == 1) { // That chain was only for the above.
		sample->kernel_chain = sample->user_chain = (struct op_cursor){ 0 };
		sample->chain_cut = false;
	}
	if (op_has_branch_calls(&feed->attr) && !sample->user_chain.size && !extras.cookie)
		chain_from_calls(&converter->chain, extras.calls, sample);
	converter->values.len = 0;
	if (feed->ibs != OP_IBS_NONE)
		add_derived_values(feed, sample, extras.raw);
	bool is_group = extras.read.size && (feed->attr.read_format & PERF_FORMAT_ID);
	if (is_group)
		add_group_values(feed, extras.read, sample->tid);
	sample->event = is_group || feed->derived_only ? OP_NONE : feed->event;
	sample->values = converter->values.at;
	sample->value_count = (uint32_t)converter->values.len;
	if (extras.cookie)
		op_deferred_hold(&converter->deferred, converter->recorder, sample, extras.cookie);
	return !extras.cookie;
}

typedef void record_converter(struct op_recorder *recorder, const struct op_record *record,
			      struct op_cursor *c);

static struct op_task_id read_task(struct op_cursor *c)
{
	uint32_t pid = op_cursor_u32(c);
	return (struct op_task_id){ pid, op_cursor_u32(c) };
}

static void convert_mmap(struct op_recorder *recorder, const struct op_record *record,
			 struct op_cursor *c)
{
	struct op_mmap map;
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	c->overrun = !op_mmap_decode(record, &map);
	if (c->overrun || !map.executable || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
	    mode == PERF_RECORD_MISC_GUEST_USER)
		return;
	if (mode == PERF_RECORD_MISC_KERNEL)
		map.pid = OP_NONE;
	else if (map.pid == OP_NONE) // A dying task's.
		return;
	op_recorder_map(recorder, &map);
}

static void convert_comm(struct op_recorder *recorder, const struct op_record *record,
			 struct op_cursor *c)
{
	struct op_task_id task = read_task(c);
	const char *comm = op_cursor_string(c);
	if (record->misc & PERF_RECORD_MISC_COMM_EXEC) {
		// The chain that is still to come is the new program's.
		op_deferred_give_up(&record->feed->converter->deferred, recorder, task.tid);
		op_recorder_exec(recorder, task, comm, record->time);
	} else {
		op_recorder_rename(recorder, task, comm, record->time);
	}
}

static void convert_task(struct op_recorder *recorder, const struct op_record *record,
			 struct op_cursor *c)
{
	// perf sets this flag where it makes up a fork for a task that was already running.
	struct op_fork fork = { .time = record->time,
				.own_maps = record->misc & PERF_RECORD_MISC_FORK_EXEC };
	fork.child.pid = op_cursor_u32(c);
	fork.parent.pid = op_cursor_u32(c);
	fork.child.tid = op_cursor_u32(c);
	fork.parent.tid = op_cursor_u32(c);
	op_deferred_give_up(&record->feed->converter->deferred, recorder, fork.child.tid);
	if (record->type == PERF_RECORD_FORK)
		op_recorder_fork(recorder, &fork);
	else
		op_recorder_exit(recorder, fork.child, record->time);
}

static void convert_deferred_chain(struct op_recorder *recorder, const struct op_record *record,
				   struct op_cursor *c)
{
	uint64_t cookie = op_cursor_u64(c), count = op_cursor_u64(c);
	struct op_cursor chain = op_cursor_part(c, 8 * OP_MIN(count, UINT32_MAX));
	if (!c->overrun)
		op_deferred_complete(&record->feed->converter->deferred, recorder, cookie, chain);
}

static void convert_namespaces(struct op_recorder *recorder,
			       const struct op_record *record OP_UNUSED, struct op_cursor *c)
{
	struct op_task_id task = read_task(c);
	if (op_cursor_u64(c) <= MNT_NS_INDEX)
		return;
	op_cursor_bytes(c, 16 * MNT_NS_INDEX + 8); // Pairs of device and inode.
	op_recorder_set_mount_namespace(recorder, task, op_cursor_u64(c));
}

static void convert_cgroup(struct op_recorder *recorder, const struct op_record *record OP_UNUSED,
			   struct op_cursor *c)
{
	uint64_t id = op_cursor_u64(c);
	op_recorder_name_cgroup(recorder, id, op_cursor_string(c));
}

static void convert_ksymbol(struct op_recorder *recorder, const struct op_record *record OP_UNUSED,
			    struct op_cursor *c)
{
	struct op_kernel_function function = { .start = op_cursor_u64(c) };
	function.size = op_cursor_u32(c);
	function.is_bpf = op_cursor_u16(c) == PERF_RECORD_KSYMBOL_TYPE_BPF;
	bool freed = op_cursor_u16(c) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	function.name = freed ? NULL : op_cursor_string(c);
	op_recorder_map_kernel_function(recorder, &function);
}

static void convert_lost(struct op_recorder *recorder, const struct op_record *record,
			 struct op_cursor *c)
{
	if (record->type == PERF_RECORD_LOST)
		op_cursor_u64(c);
	uint64_t lost = op_cursor_u64(c);
	// On a shared ring the loss is reported by whichever event writes next, even perf's dummy.
	uint32_t event = record->feed->event == OP_NONE ? 0 : record->feed->event;
	op_recorder_add_tally(recorder, event, (struct op_tally){ .lost = lost });
}

static void convert_throttle(struct op_recorder *recorder, const struct op_record *record,
			     struct op_cursor *c)
{
	struct op_converter *converter = record->feed->converter;
	uint64_t time = op_cursor_u64(c);
	op_cursor_u64(c);
	uint64_t stream = op_cursor_u64(c);
	if (record->feed->event == OP_NONE)
		return;
	uint64_t *since = op_map_slot(&converter->throttled_since, stream);
	struct op_tally more = { 0 };
	if (record->type == PERF_RECORD_THROTTLE) {
		more.throttles = 1;
		*since = time;
	} else {
		more.throttled_ns =
			*since && time > *since ? OP_MIN(time - *since, LONGEST_TICK) : 0;
		op_map_remove(&converter->throttled_since, stream);
	}
	op_recorder_add_tally(recorder, record->feed->event, more);
}

void op_convert(const struct op_record *record)
{
	static record_converter *const by_type[] = {
		[PERF_RECORD_MMAP] = convert_mmap,
		[PERF_RECORD_MMAP2] = convert_mmap,
		[PERF_RECORD_COMM] = convert_comm,
		[PERF_RECORD_FORK] = convert_task,
		[PERF_RECORD_EXIT] = convert_task,
		[PERF_RECORD_NAMESPACES] = convert_namespaces,
		[PERF_RECORD_CGROUP] = convert_cgroup,
		[PERF_RECORD_KSYMBOL] = convert_ksymbol,
		[PERF_RECORD_LOST] = convert_lost,
		[PERF_RECORD_LOST_SAMPLES] = convert_lost,
		[PERF_RECORD_THROTTLE] = convert_throttle,
		[PERF_RECORD_UNTHROTTLE] = convert_throttle,
		[OP_RECORD_CALLCHAIN_DEFERRED] = convert_deferred_chain,
	};
	struct op_converter *converter = record->feed->converter;
	if (record->type == PERF_RECORD_SAMPLE) {
		struct op_sample sample;
		if (op_convert_sample(record, &sample))
			op_recorder_sample(converter->recorder, &sample);
	} else if (record->type < OP_ARRAY_LEN(by_type) && by_type[record->type]) {
		struct op_cursor body = op_record_body(record);
		by_type[record->type](converter->recorder, record, &body);
		converter->malformed += body.overrun;
	}
}

void op_convert_queued(struct op_handler *feed OP_UNUSED, const struct op_queued *entry)
{
	const struct op_record record = op_record_of(entry);
	op_convert(&record);
}

void op_converter_free(struct op_converter *converter)
{
	op_map_free(&converter->events);
	op_map_free(&converter->group_values);
	op_map_free(&converter->throttled_since);
	op_vec_free(&converter->values);
	op_vec_free(&converter->chain);
	op_deferred_free(&converter->deferred);
}
