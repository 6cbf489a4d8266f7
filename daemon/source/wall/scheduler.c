/*
 * Anyone may have switch records. A sample at each switch needs permission to sample the kernel.
 * With tracepoints too, that sample says how the thread blocks, and another says when it is woken.
 */
#include "daemon/source/wall/scheduler.h"

#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/host/kernel.h"
#include "daemon/source/bpf/kernel/settings.h"
#include "libop/event/builtin.h"
#include "libop/event/open.h"
#include "libop/event/tracefs.h"
#include "libop/perf/convert.h"

#define SWITCH_RING ((size_t)4 << 20)
#define FRAMES_TO_FIND_A_LEAF 32
#define REPORTED_STATES 0xff // sched_switch marks a preemption with the next bit.

static struct op_scheduler_feeds *owner_of(struct op_handler *feed)
{
	return ((struct op_ring_feed *)feed)->owner;
}

static struct op_task_id task_of_switch(const struct op_record *record)
{
	struct op_cursor c = op_record_body(record);
	op_cursor_bytes(&c, record->type == PERF_RECORD_SWITCH_CPU_WIDE ? 8 : 0); // The other task.
	uint32_t pid = op_cursor_u32(&c);
	return (struct op_task_id){ pid, op_cursor_u32(&c) };
}

static void handle_switch(struct op_handler *feed, const struct op_queued *entry)
{
	struct op_scheduler_feeds *owner = owner_of(feed);
	const struct op_record record = op_record_of(entry);
	if (record.time < owner->since)
		return;
	owner->last_switch = record.time;
	if (record.type != PERF_RECORD_SWITCH && record.type != PERF_RECORD_SWITCH_CPU_WIDE)
		op_convert(&record);
	else if (record.misc & PERF_RECORD_MISC_SWITCH_OUT)
		op_threads_switch_out(owner->threads, task_of_switch(&record), record.cpu,
				      record.time,
				      record.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
	else
		op_threads_switch_in(owner->threads, task_of_switch(&record), record.cpu,
				     record.time);
}

static void handle_tracking(struct op_handler *feed, const struct op_queued *entry)
{
	struct op_threads *threads = owner_of(feed)->threads;
	const struct op_record record = op_record_of(entry);
	struct op_cursor c = op_record_body(&record);
	struct op_task_id task = { op_cursor_u32(&c) };
	op_cursor_u32(&c); // The parent's pid, in a record of a fork or an exit.
	task.tid = op_cursor_u32(&c);
	bool is_followed = task.pid && record.time >= owner_of(feed)->since;
	if (is_followed && record.type == PERF_RECORD_COMM &&
	    (record.misc & PERF_RECORD_MISC_COMM_EXEC))
		op_threads_exec(threads, task.pid, record.time);
	op_convert(&record);
	if (is_followed && record.type == PERF_RECORD_FORK)
		op_threads_adopt(threads, task, record.time, OP_STATE_RUNNABLE);
	else if (is_followed && record.type == PERF_RECORD_EXIT)
		op_threads_begin_exit(threads, task.tid, record.cpu, record.time);
}

static bool decode(struct op_handler *feed, const struct op_queued *entry,
		   struct op_raw_field field, struct op_sample *sample, uint64_t *value)
{
	const struct op_record record = op_record_of(entry);
	struct op_sample_extras extras;
	if (record.type != PERF_RECORD_SAMPLE)
		op_convert(&record);
	if (record.type != PERF_RECORD_SAMPLE || record.time < owner_of(feed)->since ||
	    !op_sample_decode(&record, sample, &extras))
		return false;
	op_cursor_bytes(&extras.raw, field.offset);
	*value = field.size ? op_cursor_uint(&extras.raw, field.size) : 0;
	return true;
}

static void handle_stack(struct op_handler *feed, const struct op_queued *entry)
{
	struct op_scheduler_feeds *owner = owner_of(feed);
	struct op_sample sample;
	uint64_t state;
	if (decode(feed, entry, owner->left_state, &sample, &state))
		op_threads_take_stack(owner->threads, &sample,
				      owner->left_state.size
					      ? op_timeline_state(state & REPORTED_STATES)
					      : OP_STATE_SLEEPING);
}

static void handle_wakeup(struct op_handler *feed, const struct op_queued *entry)
{
	struct op_sample sample;
	uint64_t tid;
	if (decode(feed, entry, owner_of(feed)->woken_tid, &sample, &tid))
		op_threads_wake(owner_of(feed)->threads, (uint32_t)tid, sample.time);
}

static bool can_open(struct perf_event_attr attr, bool for_everyone)
{
	op_autoclose int fd = op_event_open(&attr, for_everyone ? -1 : 0,
					    for_everyone ? sched_getcpu() : -1, -1, 0);
	return fd >= 0;
}

static struct op_ring_feed feed_for(uint32_t type, uint64_t config,
				    void (*handle)(struct op_handler *, const struct op_queued *))
{
	struct op_ring_feed made = op_feed_for_attr(
		(struct perf_event_attr){ .type = type, .config = config, .sample_period = 1 },
		OP_WALL);
	made.feed.handler.handle = handle;
	return made;
}

static void count_losses_as(struct op_feed *feed, uint32_t event)
{
	feed->event = event;
	feed->attr.read_format = OP_FORMAT_TALLY;
}

// Make @feed one for a tracepoint, and find its @field; or leave both, if this user may not have
// it.
static bool try_tracepoint(const char *name, const char *field, struct op_ring_feed *feed,
			   struct op_raw_field *ret)
{
	op_autoclose int events = -1;
	struct perf_event_attr attr = feed->feed.attr;
	struct op_raw_field found;
	uint64_t id = 0;
	op_auto(op_error) err = op_tracefs_open("/sys", &events) ?: op_tracepoint_id(events, name, &id) ?:
		op_tracepoint_field(events, name, field, &found.offset, &found.size);
	attr.type = PERF_TYPE_TRACEPOINT;
	attr.config = id;
	attr.sample_type |= PERF_SAMPLE_RAW;
	if (err || found.size > sizeof(uint64_t) || !can_open(attr, feed->for_everyone))
		return false;
	feed->feed.attr = attr;
	*ret = found;
	return true;
}

static bool add_stack_feed(struct op_scheduler_feeds *owner, struct op_ring_feeds *feeds)
{
	const struct op_wall *wall = &owner->threads->wall;
	struct op_ring_feed made =
		feed_for(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, handle_stack);
	struct perf_event_attr *attr = &made.feed.attr;
	if (!can_open(*attr, false))
		return false;
	try_tracepoint("sched:sched_switch", "prev_state", &made, &owner->left_state);
	op_attr_add_stacks(attr, wall->context->config);
	if (!wall->context->config->depth)
		attr->sample_max_stack = OP_MIN(attr->sample_max_stack, FRAMES_TO_FIND_A_LEAF);
	attr->exclude_callchain_kernel = !wall->kernel;
	attr->sample_type |= PERF_SAMPLE_CGROUP;
	count_losses_as(&made.feed, wall->event);
	// The kernel's symbols take long to read at first, and this ring fills quickly.
	if (wall->kernel)
		op_kernel_is_scheduler(wall->context->live->kernel, 0);
	op_vec_push(feeds, made);
	return true;
}

// A thread is woken by any task, or by an interrupt. The record has its id in the first namespace.
static void add_wakeup_feed(struct op_scheduler_feeds *owner, struct op_ring_feeds *feeds)
{
	struct op_ring_feed made = feed_for(0, 0, handle_wakeup);
	made.for_everyone = true;
	made.ring_size = SWITCH_RING;
	struct stat ours;
	if (stat("/proc/self/ns/pid", &ours) == 0 && ours.st_ino == OP_FIRST_PID_NAMESPACE &&
	    try_tracepoint("sched:sched_wakeup", "pid", &made, &owner->woken_tid))
		op_vec_push(feeds, made);
}

void op_scheduler_add_feeds(void *context, struct op_ring_feeds *feeds)
{
	struct op_scheduler_feeds *owner = context;
	op_vec_last(feeds)->feed.handler.handle = handle_tracking;

	struct op_ring_feed switches =
		feed_for(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, handle_switch);
	struct perf_event_attr *attr = &switches.feed.attr;
	attr->context_switch = attr->exclude_kernel = attr->exclude_hv = true;
	count_losses_as(&switches.feed, owner->threads->wall.event);
	switches.ring_size = SWITCH_RING;
	op_vec_push(feeds, switches);

	owner->threads->polls = !add_stack_feed(owner, feeds);
	if (!owner->threads->polls)
		add_wakeup_feed(owner, feeds);
}
