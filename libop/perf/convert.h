// Turns perf_event records, from a ring or a file, into samples and changes for the recorder.
#pragma once

#include "libop/base/buffer.h"
#include "libop/perf/decode.h"
#include "libop/perf/deferred.h"

/** Where a member of a group is counted. An inherited event has a count for each thread. */
struct op_group_member {
	uint64_t id, tid;
};

/** What the feeds of one recording share. Set the first three members, and zero the rest. */
struct op_converter {
	struct op_recorder *recorder;
	uint32_t cpu_family, cpu_model; // For IBS.

	uint64_t malformed; // Records that were too short for their fields.
	struct OP_MAP(uint64_t, uint32_t) events; // By id, for groups. The owner fills it in.
	struct OP_MAP(struct op_group_member, uint64_t) group_values; // The last ones seen.
	struct OP_MAP(uint64_t, uint64_t) throttled_since; // By stream id.
	struct OP_VEC(struct op_sample_value) values; // Of the current sample.
	struct op_buffer chain; // Likewise, if it was made from branch records.
	struct op_deferred deferred;
};

/** Pass @record on to its feed's recorder. */
void op_convert(const struct op_record *record);
/** The same, as a feed's handler in a queue. */
void op_convert_queued(struct op_handler *feed, const struct op_queued *entry);
/**
 * For a handler that adjusts samples before they are counted: fill in @sample, which borrows from
 * @record and the converter. False if it is malformed, its feed counts nothing, or it waits for
 * its user chain.
 */
OP_CHECKED bool op_convert_sample(const struct op_record *record, struct op_sample *sample);
void op_converter_free(struct op_converter *converter);
