/*
 * Running the sweep: the BPF program that visits every thread. Copying a blocked thread's stack may
 * have to wait for a page or a lock of that thread's, so a sweep that does so runs on a worker.
 * While one is held up, the others go on without copying.
 */
#pragma once

#include "daemon/source/bpf/programs.h"
#include "daemon/source/wall/wall.h"

struct op_bpf_sweeper;

/** @programs and @wall are borrowed. @ring_size is that of the sweep's ring. */
OP_CHECKED struct op_error *op_bpf_sweeper_new(const struct op_bpf_programs *programs,
					       size_t ring_size, struct op_wall *wall,
					       struct op_bpf_sweeper **ret);
/** Visit every thread, and count what that captures. */
void op_bpf_sweep(struct op_bpf_sweeper *sweeper, struct op_bpf_sweep request);
/** Count what a late sweep has captured. Call it before the ends of those waits are counted. */
void op_bpf_sweeper_collect(struct op_bpf_sweeper *sweeper);
void op_bpf_sweeper_free(struct op_bpf_sweeper *sweeper);
OP_DEFINE_AUTO(op_bpf_sweeper);
