// The running system, as the recorder sees it.
#pragma once

#include "daemon/host/cgroup.h"
#include "daemon/host/jitfiles.h"
#include "daemon/host/vdsos.h"

struct op_live {
	struct op_host host;
	struct op_sampler_config config; // A copy: a stalled job may outlive the caller's.
	struct op_workers *workers;
	struct op_objects *objects;
	struct op_vdsos vdsos;
	struct op_jit_context jit;
	struct op_kernel *kernel;
	struct op_code_pages *code;
	const struct op_cgroups *cgroups;
	bool namespaces_reported; // The sources tell of new namespaces; otherwise /proc must.
};

/** @cgroups, and what @config points to, are borrowed. Its root may not be NULL. */
OP_CHECKED struct op_error *op_live_new(const struct op_sampler_config *config,
					const struct op_cgroups *cgroups, struct op_live **ret);
/** After the recorder is freed. Waits for the jobs that are left, unless they have stalled. */
void op_live_free(struct op_live *live);
