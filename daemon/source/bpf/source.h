/*
 * The BPF source. A program on each of the rings' events takes its samples, with only the used part
 * of the stack. What the program cannot take it leaves to the rings, which also go on reporting
 * maps and tasks.
 */
#pragma once

#include "daemon/source/source.h"

/** Whether it is worth loading for @config. A sample without a copy of the stack gains nothing. */
bool op_bpf_source_helps(const struct op_sampler_config *config);
/** Append this source and the rings that it builds on. On failure the caller frees @sources. */
OP_CHECKED struct op_error *op_bpf_source_open(struct op_source_context *context,
					       struct op_sources *sources);
