// The source of waits where there is no BPF: the rings, with the scheduler's events, and looks.
#pragma once

#include "daemon/source/source.h"

/** Append this source and the rings that it builds on. On failure the caller frees @sources. */
OP_CHECKED struct op_error *op_wall_source_open(struct op_source_context *context,
						struct op_sources *sources);
