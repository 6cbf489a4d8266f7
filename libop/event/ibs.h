// AMD's Instruction-Based Sampling: many events, derived from one stream of raw samples.
#pragma once

#include "libop/base/cursor.h"
#include "libop/event/table.h"

struct op_ibs_event {
	const char *name; // "IBS_OP_LOAD"
	uint32_t code; // OProfile's own number for it.
	enum op_ibs_unit unit;
};

/** The @index-th derived event, or NULL past the last. */
const struct op_ibs_event *op_ibs_event_at(size_t index);
/** Whether the event with @code has a meaning on this CPU. */
bool op_ibs_is_valid(uint32_t code, uint32_t family, uint32_t model);

/** One sample's registers, put in family 10h's layout, without what this CPU gets wrong. */
struct op_ibs_sample {
	uint64_t control, data, data2, data3;
	uint32_t family, model;
	enum op_ibs_unit unit;
	bool valid;
};

/** @raw covers a PERF_SAMPLE_RAW payload, after its size. */
struct op_ibs_sample op_ibs_decode(enum op_ibs_unit unit, struct op_cursor raw, uint32_t family,
				   uint32_t model);
/** What @sample adds to the event with @code: 0, 1 or a latency. */
uint64_t op_ibs_value(const struct op_ibs_sample *sample, uint32_t code);
