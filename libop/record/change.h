// Changes to tasks and address spaces, as every source gives them to the recorder.
#pragma once

#include "libop/base/vec.h"

#define OP_COMM_SIZE 64

struct op_task_id {
	uint32_t pid, tid;
};

/** A range of addresses that was mapped. For the kernel's own ranges, @pid is OP_NONE. */
struct op_mmap {
	uint64_t start, size, offset;
	uint64_t device, inode, generation; // 0 where the build-id stands in their place.
	uint64_t time; // 0 if it was there before the recording.
	const char *path; // Borrowed.
	uint32_t pid, tid;
	bool executable, shared;
	char build_id[2 * 20 + 1];
};

struct op_mmaps OP_VEC(struct op_mmap);

/** A new thread, or with another pid a new process. */
struct op_fork {
	struct op_task_id parent, child;
	uint64_t time; // 0 if it was there before the recording; its program is then mapped next.
	bool own_maps; // The child's mappings follow, so it inherits none.
};

/** Code that the kernel generated, such as a BPF program. */
struct op_kernel_function {
	uint64_t start, size;
	const char *name; // Borrowed. NULL if the range has been freed.
	bool is_bpf;
};
