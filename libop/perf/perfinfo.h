// What a perf recording says about itself: its events, its machine and its build-ids.
#pragma once

#include "libop/model/profile.h"
#include "libop/perf/decode.h"

#define OP_PERF_FEATURE_TRACING 1

struct op_perf_event {
	struct op_feed feed;
	const char *name; // NULL if the recording gives none.
};

struct op_perf_build {
	const char *id;
	bool padded;
};

/** Zeroed, but for the byte order, means that nothing is known. Strings are in the pool. */
struct op_perf_info {
	bool big_endian;
	struct OP_VEC(struct op_perf_event *) events;
	struct OP_MAP(uint64_t, struct op_perf_event *) by_id;
	struct OP_MAP(uint64_t, const char *) names_by_config; // From the oldest recordings.
	struct OP_MAP(uint64_t, const char *) tracepoints; // By config.
	struct OP_MAP(uint32_t, const char *) pmus; // By type.
	struct OP_MAP(const char *, struct op_perf_build) builds; // By path.
	const char *host, *release, *arch, *cpu_name, *cpu_id;
	uint64_t wall_offset;
	bool is_directory;
	struct op_pool pool;
};

/* Each of these takes what is whole in @c, and ignores the rest. */

/** A perf_event_attr of any size, which @c is left after, and the event's ids. False if it cannot
 * be one. */
bool op_perf_info_add_event(struct op_perf_info *info, struct op_cursor *c);
void op_perf_info_add_ids(struct op_perf_info *info, struct op_cursor ids);
void op_perf_info_add_feature(struct op_perf_info *info, uint64_t feature, struct op_cursor c);
/** A record of type 64 or above that describes the recording. False for any other. */
bool op_perf_info_add_record(struct op_perf_info *info, uint32_t type, uint16_t misc,
			     struct op_cursor c);
/** Whether op_perf_info_add_feature() has any use for it. */
bool op_perf_feature_is_used(uint64_t feature);

/** The event as a profile shows it. Its strings last as long as @info. */
struct op_event op_perf_info_describe(struct op_perf_info *info, const struct op_perf_event *event);
enum op_ibs_unit op_perf_info_ibs_unit(const struct op_perf_info *info,
				       const struct op_perf_event *event);
/** The kernel's EM_* number; EM_NONE for one that we do not know. */
uint16_t op_perf_info_machine(const struct op_perf_info *info);
bool op_perf_info_is_64bit(const struct op_perf_info *info);
void op_perf_info_free(struct op_perf_info *info);
