// What a live recording is to sample, and how. The sampler, its sources and its host all read it.
#pragma once

#include <sys/types.h>

#include "libop/unwind/unwind.h"

struct op_plan;

enum op_target {
	OP_TARGET_SYSTEM,
	OP_TARGET_CGROUP, // @cgroup and those below it.
	OP_TARGET_PROCESS, // @pids, which are running, with their threads and future children.
	OP_TARGET_COMMAND, // @pid, which is about to exec.
};

enum op_sampler_kind {
	OP_SAMPLER_AUTO, // BPF where it helps and is allowed; else the rings.
	OP_SAMPLER_BPF,
	OP_SAMPLER_RINGS,
};

#define OP_MAX_STACK_SIZE (8 << 20)
#define OP_MAX_RING_STACK_SIZE 65528 // All that a perf_event record holds.
#define OP_WHOLE_STACKS UINT32_MAX

/** All borrowed for the sampler's life. A number left at 0 means the default. */
struct op_sampler_config {
	const struct op_plan *plan;
	const char *root; // Where /proc and /sys are, for tests.
	enum op_target target;
	pid_t pid;
	const struct op_u32s *pids;
	const char *cgroup; // As /proc/PID/cgroup shows it, or a folder of the cgroup file system.

	enum op_sampler_kind sampler;
	uint32_t depth; // Frames to keep of each stack; 0 takes no stacks.
	enum op_unwind_method unwind;
	uint32_t stack_size;

	const struct op_strings *images; // Count only these programs and libraries; NULL for all.
	uint32_t separate; // enum op_separate.
	uint64_t slice_ns;
	uint64_t ring_samples; // Room in each CPU's ring.

	const char *kernel_alias; // The kernel's name in legacy reports: see struct op_image.
	const char *xen; // The hypervisor's image, to name its samples.
};

/** Whether samples will carry copies of the user stack. */
static inline bool op_copies_stacks(const struct op_sampler_config *config)
{
	return config->depth && config->unwind != OP_UNWIND_FP;
}

/** The bytes of stack that a sample carries when it comes through a ring. */
static inline uint32_t op_ring_stack_size(const struct op_sampler_config *config)
{
	return config->stack_size ? OP_MIN(config->stack_size, OP_MAX_RING_STACK_SIZE)
				  : OP_MAX_RING_STACK_SIZE;
}
