/*
 * The BPF programs in the kernel: loading them, and attaching them. Nothing is pinned, so all of it
 * goes when our descriptors are closed, however the recorder ends.
 */
#pragma once

#include "daemon/source/bpf/kernel/settings.h"
#include "libop/base/error.h"
#include "libop/base/vec.h"

struct op_bpf_programs;
struct op_python_layout;

struct op_bpf_request {
	struct op_bpf_settings settings;
	const struct op_u32s *processes; // For OP_BPF_SCOPE_PROCESSES.
	size_t ring_size, sweep_ring_size; // Powers of two.
};

/** Load what @request needs, and no more. The error says what this machine lacks. */
OP_CHECKED struct op_error *op_bpf_programs_load(const struct op_bpf_request *request,
						 struct op_bpf_programs **ret);
/** The descriptor of the ring for samples and ended waits, or of the sweep's. Borrowed. */
int op_bpf_programs_ring(const struct op_bpf_programs *programs, bool of_sweep);
/** Take the samples of the perf event at @fd. False if the kernel refuses for that event. */
bool op_bpf_programs_attach(const struct op_bpf_programs *programs, int fd);

/** Take Python frames in @address_space; with a NULL @layout, no longer. False if there is no room.
 */
bool op_bpf_programs_set_python(const struct op_bpf_programs *programs, uint64_t address_space,
				const struct op_python_layout *layout);

/* These need a wall period. */

/** Attach to the scheduler. */
OP_CHECKED struct op_error *op_bpf_programs_hook(struct op_bpf_programs *programs);
void op_bpf_programs_unhook(struct op_bpf_programs *programs);
/**
 * Begin a pass over all threads. Reading *@ret, which the caller closes, runs it: 0 when it is
 * done, and EAGAIN when the sweep's ring must be emptied first.
 */
OP_CHECKED struct op_error *op_bpf_programs_sweep(const struct op_bpf_programs *programs,
						  const struct op_bpf_sweep *sweep, int *ret);

void op_bpf_programs_free(struct op_bpf_programs *programs);
OP_DEFINE_AUTO(op_bpf_programs);
