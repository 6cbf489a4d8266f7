// The running system, as the recorder sees it.
#pragma once

#include "libop/record/config.h"
#include "libop/record/host.h"

struct op_live {
	struct op_host host;
	struct op_worker *opening;
	struct op_objects *objects;
	struct op_kernel *kernel;
	struct op_memory *memory;
	bool namespaces_reported; // The sources tell of new namespaces; otherwise /proc must.
};

void op_live_init(struct op_live *live, const struct op_sampler_config *config);
/** A number that goes up whenever a file is to be opened or read. */
uint64_t op_live_jobs_posted(const struct op_live *live);
/** After the recorder is freed. Does nothing for a zeroed one. */
void op_live_free(struct op_live *live);
