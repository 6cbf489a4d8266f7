// The perf_event_attr of each feed, and what to give up where the kernel refuses it.
#include "daemon/source/feeds.h"

#include <errno.h>
#include <time.h>

#include "daemon/source/build-ids.h"
#include "libop/base/file.h"
#include "libop/image/binary.h"
#include "libop/perf/convert.h"

#define TRACKING_RING ((size_t)512 << 10)

struct op_ring_feed op_feed_for_attr(struct perf_event_attr attr, const char *name)
{
	attr.size = sizeof(attr);
	attr.disabled = attr.watermark = attr.sample_id_all = attr.use_clockid = true;
	attr.clockid = CLOCK_MONOTONIC;
	attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	return (struct op_ring_feed){
		.feed = { .handler = { op_convert_queued },
			  .attr = attr,
			  .big_endian = OP_HOST_BIG_ENDIAN,
			  .event = OP_NONE },
		.name = name,
	};
}

void op_attr_add_stacks(struct perf_event_attr *attr, const struct op_sampler_config *config)
{
	uint64_t most = PERF_MAX_STACK_DEPTH;
	op_error_free(op_file_read_u64("/proc/sys/kernel/perf_event_max_stack", &most));
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->sample_max_stack = (uint16_t)OP_MIN(most, UINT16_MAX);
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	attr->sample_regs_user =
		op_copies_stacks(config) ? op_unwind_register_mask(op_native_machine()) : 0;
	if (!attr->sample_regs_user)
		return;
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_stack_user = op_ring_stack_size(config);
	attr->exclude_callchain_user = config->unwind == OP_UNWIND_DWARF;
}

static bool is_hardware(const struct perf_event_attr *attr)
{
	return attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT;
}

// A counter's interrupt comes some instructions late, and the task may be in the kernel by then.
// The user chain's first address says where it was interrupted, or where it entered the kernel.
static void add_interrupted_address(struct perf_event_attr *attr)
{
	if (!is_hardware(attr) || !attr->sample_period)
		return;
	if (attr->exclude_kernel || attr->precise_ip || (attr->sample_type & PERF_SAMPLE_RAW))
		attr->exclude_callchain_user = false;
	if (attr->exclude_kernel && !(attr->sample_type & PERF_SAMPLE_CALLCHAIN)) {
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
		attr->sample_max_stack = attr->exclude_callchain_kernel = 1;
	}
}

static void add_derived_events(struct op_feed *feed, const struct op_plan *plan, size_t counter)
{
	feed->ibs = plan->counters.at[counter].ibs;
	feed->derived_only = true;
	feed->attr.sample_type |= PERF_SAMPLE_RAW;
	for (uint32_t i = 0; i < plan->events.len; i++)
		if (plan->events.at[i].ibs && plan->events.at[i].counter == counter)
			op_vec_push(&feed->derived, { plan->events.at[i].code, i });
}

struct op_ring_feed op_feed_for_samples(const struct op_sampler_config *config, size_t counter)
{
	const struct op_plan *plan = config->plan;
	const struct op_planned_counter *planned = &plan->counters.at[counter];
	struct op_ring_feed made =
		op_feed_for_attr(planned->attr, plan->events.at[planned->event].name);
	made.cpus = &planned->cpus;
	made.is_member = planned->leader != counter;
	made.leader = planned->leader;
	made.helper = planned->helper;
	struct op_feed *feed = &made.feed;
	feed->event = planned->event;
	feed->attr.read_format = OP_FORMAT_TALLY;
	if (!planned->attr.sample_period) { // Another member's samples read it.
		made.ring_size = 1;
		return made;
	}
	feed->attr.sample_type |= planned->attr.sample_type | PERF_SAMPLE_IP | PERF_SAMPLE_CGROUP;
	if (feed->attr.sample_type & PERF_SAMPLE_READ)
		feed->attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID;
	// An idle CPU uses no CPU time.
	feed->attr.exclude_idle = plan->events.at[planned->event].clock;
	if (config->depth)
		op_attr_add_stacks(&feed->attr, config);
	if (planned->ibs != OP_IBS_NONE)
		add_derived_events(feed, plan, counter);
	add_interrupted_address(&feed->attr);
	return made;
}

struct op_ring_feed op_feed_for_tracking(const struct op_sampler_config *config)
{
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = true,
		.exclude_hv = true,
		.mmap = true,
		.mmap2 = true,
		.build_id = op_build_ids_are_harmless(),
		.comm = true,
		.comm_exec = true,
		.task = true,
		.namespaces = true,
		.cgroup = true,
		.ksymbol = true,
	};
	// If it cannot be opened then nor can the user's events, so errors name the first of those.
	struct op_ring_feed made = op_feed_for_attr(attr, config->plan->events.at[0].name);
	made.ring_size = TRACKING_RING;
	made.tracking = true;
	return made;
}

// Each record ends with a pid, a tid and a time.
uint32_t op_tracking_record_pid(const struct op_record *record)
{
	struct op_cursor body = op_record_body(record);
	op_cursor_seek(&body, body.size - 2 * sizeof(uint64_t));
	return op_cursor_u32(&body);
}

size_t op_feed_sample_size(const struct op_feed *feed)
{
	uint64_t varying = PERF_SAMPLE_RAW | PERF_SAMPLE_READ |
			   (feed->attr.sample_max_stack == 1 ? 0 : PERF_SAMPLE_CALLCHAIN);
	return OP_RECORD_HEADER_SIZE + op_fields_size(feed, UINT64_MAX) +
	       32 * op_fields_size(feed, varying) + feed->attr.sample_stack_user;
}

static bool give_up_privileges(struct perf_event_attr *attr)
{
	if (attr->namespaces) {
		attr->namespaces = false;
		return true;
	}
	// IBS cannot leave the kernel out, and a tracepoint would never be hit.
	if (attr->exclude_kernel || attr->exclude_user || (attr->sample_type & PERF_SAMPLE_RAW) ||
	    attr->type == PERF_TYPE_TRACEPOINT)
		return false;
	attr->exclude_kernel = attr->exclude_hv = attr->exclude_callchain_kernel = true;
	add_interrupted_address(attr);
	return true;
}

// Newest first.
static bool give_up_features(struct perf_event_attr *attr)
{
	if (attr->read_format & OP_FORMAT_LOST) { // Linux 6.0
		attr->read_format &= ~OP_FORMAT_LOST;
	} else if (attr->build_id) { // 5.12
		attr->build_id = false;
	} else if (attr->cgroup || (attr->sample_type & PERF_SAMPLE_CGROUP)) { // 5.7, and optional
		attr->cgroup = false;
		attr->sample_type &= ~PERF_SAMPLE_CGROUP;
	} else if (attr->ksymbol) { // 5.1
		attr->ksymbol = false;
	} else {
		return false;
	}
	return true;
}

bool op_attr_relax(struct perf_event_attr *attr, int errnum)
{
	if (errnum == EACCES || errnum == EPERM)
		return give_up_privileges(attr);
	if (errnum == EOPNOTSUPP && attr->precise_ip) {
		attr->precise_ip--;
		return true;
	}
	return errnum == EINVAL && give_up_features(attr);
}
