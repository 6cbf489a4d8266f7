// Made-up perf recordings, in either byte order.
#pragma once

#include "libop/base/buffer.h"
#include "libop/perf/decode.h"
#include "libop/perf/perfdata.h"

/** A pipe-mode recording of one event. Samples have an address, a task, a time and a period. */
struct recording {
	struct op_buffer bytes;
	bool big_endian;
	uint64_t sample_type;
	uint64_t time; // Of the next record; it then goes up by one.
	size_t open; // Where the record being written starts.
};

/** @more_fields are added to the sample type. */
void recording_start(struct recording *r, bool big_endian, uint32_t event_type,
		     uint64_t more_fields);
#define RECORDING_EVENT_ID 42
/** The same in this machine's byte order, for a software event with more in its @attr. */
void recording_start_with(struct recording *r, struct perf_event_attr attr);
void recording_free(struct recording *r);

/* Any record: begin, fields, end. A kernel record other than a sample gets its trailer. */
void recording_begin(struct recording *r, uint32_t type, uint16_t misc);
void recording_u32(struct recording *r, uint32_t value);
void recording_u64(struct recording *r, uint64_t value);
void recording_text(struct recording *r, const char *text);
void recording_end(struct recording *r);

/** Leaves the record open, for the fields that vary. */
void recording_begin_sample(struct recording *r, uint16_t mode, uint32_t pid, uint32_t tid,
			    uint64_t ip);
void recording_sample(struct recording *r, uint16_t mode, uint32_t pid, uint32_t tid, uint64_t ip);
void recording_map(struct recording *r, uint32_t pid, uint64_t start, uint64_t size,
		   const char *path);
void recording_exec(struct recording *r, uint32_t pid, const char *comm);
/** PERF_RECORD_FORK or PERF_RECORD_EXIT. */
void recording_task(struct recording *r, uint32_t type, uint32_t parent, uint32_t pid,
		    uint32_t tid);

/** Read the first @size bytes of @data as a file. */
struct op_error *recording_read(const void *data, size_t size, struct op_profile *profile);
