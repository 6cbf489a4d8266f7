// The running system, as the recorder sees it.
#pragma once

#include "daemon/sampler.h"
#include "libop/record/recorder.h"

struct op_live {
	struct op_system system;
	struct op_worker *opening;
	struct op_objects *objects;
	struct op_kernel *kernel;
	bool namespace_records; // The kernel tells us of new namespaces; otherwise /proc must.
};

void op_live_init(struct op_live *live, const struct op_sampler_config *config);
/** Call it before counting samples: a module that was hit may have been replaced. */
void op_live_follow_modules(struct op_live *live, struct op_recorder *recorder, bool thorough);
/** A number that goes up whenever a file is to be opened or read. */
uint64_t op_live_errands(const struct op_live *live);
/** Call it every second or so: it drops what has gone from the system. */
void op_live_tidy(struct op_live *live, struct op_recorder *recorder);
/** Mark as exited the threads whose exit we missed, as when one leaves a profiled cgroup. */
void op_live_find_exits(struct op_recorder *recorder, uint64_t now);
/** After the recorder is freed. Does nothing for a zeroed one. */
void op_live_free(struct op_live *live);
