// Feeding a perf recording's records, which come in file order, to the recorder.
#pragma once

#include "libop/perf/convert.h"
#include "libop/perf/imported.h"
#include "libop/perf/perfdata.h"

struct op_replay {
	const char *name;
	struct op_perf_info info; // The reader of a file's header fills it in.
	bool ignore_rounds; // They mean nothing where several files are read abreast.
	struct op_error *failure; // The import's writer's; no use reading on.

	const struct op_import *import;
	struct op_profile *profile;
	struct op_imported host;
	// Made late, so that a pipe has said all that it will about itself.
	struct op_recorder *recorder;
	size_t events_added, ids_added, threads_kept;
	struct op_converter converter;
	struct op_queue queue;
	uint64_t first_sample; // Slices are counted from its time.
	uint64_t earliest, latest, latest_before_round; // Times.
	uint64_t unknown_records;
	bool saw_lost;
};

/** All three pointers are borrowed. @replay must not move afterwards. */
void op_replay_init(struct op_replay *replay, const char *name, const struct op_import *import,
		    struct op_profile *profile);
/** Take the next record, and fill in its feed and time. */
void op_replay_add(struct op_replay *replay, struct op_record *record);
OP_CHECKED struct op_error *op_replay_finish(struct op_replay *replay);
void op_replay_free(struct op_replay *replay);
