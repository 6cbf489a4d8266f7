// SPDX-License-Identifier: GPL-2.0-or-later
// Adding a thread's Python frames to a capture, in processes that the recorder has given a layout
// for.
#pragma once

#include "daemon/source/bpf/kernel/arch.h"
#include "daemon/source/bpf/kernel/target.h"
#include "libop/runtime/python/walk.h"

#define SCRATCH_OFFSET 64 // From the end of the capture, past what one step adds to it.

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, OP_BPF_MAX_PYTHONS);
	__type(key, __u64); // By op_address_space().
	__type(value, struct op_python_layout);
} pythons SEC(".maps");

struct python_thread {
	__u64 address_space, page; // That holds its pthread_t.
};

// Where each thread's state was last seen. It is checked before it is used.
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, OP_PYTHON_MAX_THREADS);
	__type(key, struct python_thread);
	__type(value, __u64);
} python_threads SEC(".maps");

struct python_walk {
	struct op_python_walk walk;
	struct python_thread key;
	bool searching; // For a state, once the current one's frames are done.
	bool has_several; // Interpreters.
};

OP_PYTHON_INLINE int op_python_read(void *process, void *to, __u32 size, __u64 address)
{
	return read_user(process, to, size, address);
}

// Every state that is passed is remembered, or a sweep would search the list once for each thread.
static __always_inline void try_next_state(struct python_walk *python)
{
	struct op_python_walk *walk = &python->walk;
	int over = op_python_search(walk);
	python->searching = !over || (walk->frame && python->has_several);
	if (!walk->thread)
		return;
	python->key.page = op_python_word(walk, walk->thread, OP_PYTHON_THREAD_ID) >> 12;
	if (over || !bpf_map_lookup_elem(&python_threads, &python->key))
		bpf_map_update_elem(&python_threads, &python->key, &walk->thread, BPF_ANY);
}

static __always_inline bool enter_known_state(struct python_walk *python, __u64 page)
{
	python->key.page = page;
	const __u64 *state = bpf_map_lookup_elem(&python_threads, &python->key);
	python->walk.thread = state ? *state : 0;
	return op_python_enter_thread(&python->walk);
}

static long add_python_frame(__u32 index UNUSED, struct python_walk *python)
{
	if (!python->walk.frame) {
		if (!python->searching)
			return 1;
		try_next_state(python);
		return 0;
	}
	struct capture_target *target = python->walk.process;
	__u8 *end = capture_end(target->capture);
	if (!end)
		return 1;
	__u32 count = op_python_step(&python->walk, end + SCRATCH_OFFSET, (void *)end);
	section_grow(target->capture, target->section, count * sizeof(struct op_python_frame));
	return target->section->size >= OP_PYTHON_MAX_FRAMES * sizeof(struct op_python_frame);
}

static __always_inline __u64 address_space(const struct task_struct *task)
{
	return op_address_space(task->mm->start_stack, task->mm->end_code);
}

static __always_inline const struct op_python_layout *python_layout(const struct task_struct *task)
{
	__u64 key = address_space(task);
	return bpf_map_lookup_elem(&pythons, &key);
}

static __always_inline void add_python_frames(struct capture_target *target)
{
	struct python_walk python = {
		.walk = { .process = target, .thread_pointer = thread_pointer(target->task) },
		.key.address_space = address_space(target->task),
	};
	python.walk.layout = python_layout(target->task);
	if (!python.walk.layout)
		return;
	__u64 page = python.walk.thread_pointer >> 12;
	op_python_begin_search(&python.walk);
	python.has_several = op_python_has_subinterpreters(&python.walk);
	python.searching =
		python.has_several ||
		(!enter_known_state(&python, page) &&
		 (CONTROL_BLOCK_POINTS_AT_ITSELF || !enter_known_state(&python, page - 1)));
	if (python.searching)
		python.walk.thread = 0;
	target->section = section_begin(target->capture, OP_SECTION_PYTHON, 0);
	if (!target->section)
		return;
	bpf_loop(OP_PYTHON_MAX_THREADS + OP_PYTHON_MAX_FRAMES, add_python_frame, &python, 0);
	struct op_python_frame *mark = capture_end(target->capture);
	if (!mark || !python.walk.frame)
		return;
	*mark = (struct op_python_frame){ .position = OP_PYTHON_CUT };
	section_grow(target->capture, target->section, sizeof(*mark));
}
