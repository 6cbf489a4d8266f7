// The kernel's perf_event records, from bytes in either order to fields.
#pragma once

#include <linux/perf_event.h>

#include "libop/base/cursor.h"
#include "libop/event/plan.h"
#include "libop/record/change.h"
#include "libop/record/queue.h"
#include "libop/record/sample.h"

#define OP_RECORD_HEADER_SIZE 8
#define OP_BRANCH_SIZE 24 // Source, target and flags.
#define OP_OFF_CPU_SUMS_TIME (UINT64_MAX << 32) // perf dates its sums of waits from here.
#define OP_FORMAT_LOST (1U << 4) // PERF_FORMAT_LOST, which older headers lack.

/** An event that is derived from a feed's IBS samples. */
struct op_derived {
	uint32_t code, event;
};

/** Where records come from: one perf_event_attr, and what its samples count. */
struct op_feed {
	struct op_handler handler; // For its records: op_convert_queued(), or one that wraps it.
	struct op_converter *converter;
	struct perf_event_attr attr;
	bool big_endian;
	uint32_t event; // Among the recorder's events; OP_NONE if its samples count nothing.
	enum op_ibs_unit ibs;
	bool is_off_cpu; // Its samples are the waits that perf record --off-cpu found.
	bool is_weighted; // A sample has had a period of its own.
	bool derived_only; // Its samples count only as @derived says; @event just takes its losses.
	struct OP_VEC(struct op_derived) derived;
};

/** One record, header and all. */
struct op_record {
	const uint8_t *data; // Borrowed.
	struct op_feed *feed;
	uint64_t time;
	uint32_t type;
	uint16_t misc, size;
	uint32_t cpu; // Where the record does not say; else OP_NONE.
};

/** The fields of a sample record that a sample has no place for. Empty where the feed has none. */
struct op_sample_extras {
	struct op_cursor read, raw;
	struct op_cursor
		calls; // The branch records, if they hold the calls that have not returned.
	uint64_t cookie; // If the user chain is deferred.
};

/** Fill in @record from the header at @data, which holds at least that header. */
static inline struct op_record op_record_at(const uint8_t *data, struct op_feed *feed,
					    bool big_endian)
{
	struct op_cursor c = op_cursor_over(data, OP_RECORD_HEADER_SIZE, big_endian);
	struct op_record record = { .data = data, .feed = feed, .cpu = UINT32_MAX };
	record.type = op_cursor_u32(&c);
	record.misc = op_cursor_u16(&c);
	record.size = op_cursor_u16(&c);
	return record;
}

/** The entry for @record in a queue, where its feed will handle it. */
static inline struct op_queued op_record_entry(const struct op_record *record)
{
	return (struct op_queued){ record->time, &record->feed->handler, record->data, record->size,
				   record->cpu };
}

static inline enum op_queue_as op_record_queue_as(const struct op_record *record)
{
	return record->type == PERF_RECORD_SAMPLE ? OP_QUEUE_SAMPLE : OP_QUEUE_CHANGE;
}

/** The reverse of op_record_entry(). */
static inline struct op_record op_record_of(const struct op_queued *entry)
{
	struct op_feed *feed = (struct op_feed *)entry->handler;
	struct op_record record = op_record_at(entry->data, feed, feed->big_endian);
	record.time = entry->time;
	record.cpu = entry->cpu;
	return record;
}

/** What follows the header. */
static inline struct op_cursor op_record_body(const struct op_record *record)
{
	return op_cursor_over(record->data + OP_RECORD_HEADER_SIZE,
			      record->size - OP_RECORD_HEADER_SIZE, record->feed->big_endian);
}

/** The room that those of @fields take which @feed has, all being eight bytes wide. */
static inline size_t op_fields_size(const struct op_feed *feed, uint64_t fields)
{
	size_t size = 0;
	for (uint64_t present = feed->attr.sample_type & fields; present; present &= present - 1)
		size += 8;
	return size;
}

/** Whether @attr's samples have their user stacks in branch records: perf's --call-graph lbr. */
static inline bool op_has_branch_calls(const struct perf_event_attr *attr)
{
	return (attr->sample_type & PERF_SAMPLE_BRANCH_STACK) &&
	       (attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
}

/* These give 0 for a record that has no such field. */
uint64_t op_record_time(const struct op_record *record);
uint64_t op_record_id(const struct op_record *record);

/* These give false for a record that is too short for its fields. */
OP_CHECKED bool op_sample_decode(const struct op_record *record, struct op_sample *sample,
				 struct op_sample_extras *extras);
/** Since perf 6.16, an off-CPU sample has its task, weight, chain and cgroup in its @raw data. */
OP_CHECKED bool op_off_cpu_decode(struct op_cursor raw, struct op_sample *sample);
OP_CHECKED bool op_mmap_decode(const struct op_record *record, struct op_mmap *map);
