// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Adding a thread's stack to a capture: the kernel's chain, the user registers, and the used part
 * of the user stack, for the recorder to unwind.
 *
 * The used part ends at mm->start_stack on a main thread. On any other it ends below the thread's
 * control block, which C libraries put at the top of its stack, and a goroutine's says where it
 * ends. Of any other stack, such as a coroutine's, we copy what perf_event would: up to a limit, or
 * to the first missing page.
 */
#pragma once

#include "daemon/source/bpf/kernel/arch.h"
#include "daemon/source/bpf/kernel/python.h"

#define PAGE 4096UL
#define CHAIN_ROOM (PAGE / sizeof(__u64))
#define FRAMES_TO_FIND_A_LEAF 16 // A wait's is its first frame outside the scheduler.
#define LARGEST_SIGNAL_FRAME (16 * 1024) // With AMX's or SVE's registers.

/** @whose is a blocked task if @is_other, and else the context of the program. */
static __always_inline void add_kernel_chain(struct op_capture *capture, void *whose, bool is_other)
{
	struct op_capture_section *section = section_begin(capture, OP_SECTION_KERNEL_CHAIN, 0);
	if (!section)
		return;
	__u32 room = settings.chain_limit ? settings.chain_limit : FRAMES_TO_FIND_A_LEAF;
	room = room < CHAIN_ROOM ? room : CHAIN_ROOM;
	room *= sizeof(__u64);
	long size = is_other ? bpf_get_task_stack(whose, section + 1, room, 0)
			     : bpf_get_stack(whose, section + 1, room, 0);
	if (size > 0)
		section_grow(capture, section, size);
}

// A read fails as a whole if any page is missing, as the untouched ones of a large array are.
static long copy_page(__u32 index UNUSED, struct capture_target *target)
{
	void *to = capture_end(target->capture);
	if (!to || target->address >= target->end)
		return 1;
	__u64 size = PAGE - target->address % PAGE;
	if (size > target->end - target->address)
		size = target->end - target->address;
	KEEP_IN_REGISTER(size);
	if (size > PAGE ||
	    (!read_user(target, to, size, target->address) && !target->skips_missing_pages))
		return 1;
	section_grow(target->capture, target->section, size);
	target->address += size;
	return 0;
}

static __always_inline void add_copy_from(struct capture_target *target, __u64 start, __u64 end,
					  bool end_is_top)
{
	target->section = section_begin(target->capture, OP_SECTION_STACK, start);
	if (!target->section)
		return;
	target->address = start;
	target->end = end & ~7UL;
	target->skips_missing_pages = end_is_top;
	bpf_loop(settings.stack_limit / PAGE + 2, copy_page, target, 0);
}

static __always_inline void add_copy(struct capture_target *target, __u64 sp, __u64 end,
				     bool end_is_top)
{
	// The red zone is left out if it is on another page, which may be missing.
	__u64 start = (sp % PAGE >= RED_ZONE ? sp - RED_ZONE : sp - sp % PAGE) & ~7UL;
	add_copy_from(target, start, end, end_is_top);
}

/** Where the stack that holds @sp ends; 0 if that is not known, or is too far to copy. */
static __always_inline __u64 find_stack_top(const struct capture_target *target, __u64 sp)
{
	const struct task_struct *task = target->task;
	__u64 top = task->mm->start_stack + 16;
	if (top - sp <= settings.stack_limit)
		return top;
	top = thread_pointer(task);
	if (task->pid == task->tgid || top - sp > settings.stack_limit)
		return 0;
	return !CONTROL_BLOCK_POINTS_AT_ITSELF || read_user_word(target, top) == top ? top : 0;
}

// The kernel saved the signal stack's own address and size in the ucontext_t that it put there.
static long find_context(__u32 index UNUSED, struct capture_target *target)
{
	__u64 stack[3]; // stack_t: address, flags, size.
	target->address -= sizeof(__u64);
	if (target->address < target->end)
		return 1;
	read_user(target, stack, sizeof(stack), target->address);
	return stack[0] == target->task->sas_ss_sp && stack[2] == target->task->sas_ss_size;
}

/** If @sp is on the thread's signal stack, copy that and give the interrupted stack pointer. */
static __always_inline __u64 leave_signal_stack(struct capture_target *target, __u64 sp)
{
	__u64 bottom = target->task->sas_ss_sp, top = bottom + target->task->sas_ss_size;
	if (sp < bottom || sp >= top || top - sp > settings.stack_limit || target->is_32_bit)
		return sp;
	// From the top, since nested handlers have put their contexts lower down.
	target->address = (top - UC_STACK_TO_SP) & ~7UL;
	target->end = sp;
	bpf_loop(LARGEST_SIGNAL_FRAME / sizeof(__u64), find_context, target, 0);
	__u64 interrupted = read_user_word(target, target->address + UC_STACK_TO_SP);
	if (read_user_word(target, target->address) != bottom)
		return sp;
	add_copy(target, sp, top, true);
	return interrupted;
}

/** Go keeps a register pointing at the goroutine, which begins with the bounds of its stack. */
static __always_inline __u64 find_goroutine_top(const struct capture_target *target, __u64 sp,
						__u64 g)
{
	__u64 bounds[2] = { 0 };
	if (target->is_32_bit || !read_user(target, bounds, sizeof(bounds), g))
		return 0;
	__u64 size = bounds[1] - bounds[0]; // Always a power of two.
	bool fits = sp - bounds[0] < size && !(size & (size - 1));
	return fits && bounds[1] - sp <= settings.stack_limit ? bounds[1] : 0;
}

/** The start of Go's struct g, which has been the same since Go 1.18 at least. */
struct goroutine {
	__u64 stack_bottom, stack_top, unused[4], thread, saved_sp, saved_pc, self;
};

/** In Go's struct m, where the current goroutine is: it moved down a word in Go 1.25. */
#define FIRST_CURG_OFFSET 184
#define LAST_CURG_OFFSET 192

/**
 * Go runs C and parts of its runtime on the thread's own stack. If @sp is there, also copy the
 * stack of the goroutine that waits for them, from exactly where it stopped. Returns
 * whether the thread may be Go's.
 */
static __always_inline bool add_waiting_goroutine(struct capture_target *target, __u64 sp)
{
	if (!CONTROL_BLOCK_POINTS_AT_ITSELF || target->is_32_bit || !thread_pointer(target->task))
		return !CONTROL_BLOCK_POINTS_AT_ITSELF || target->is_32_bit;
	// On x86-64, the last thread-local word points at the struct g of the stack in use.
	__u64 own = read_user_word(target, thread_pointer(target->task) - sizeof(__u64));
	struct goroutine g;
	if (own < PAGE || own % sizeof(__u64) || !read_user(target, &g, sizeof(g), own) ||
	    sp - g.stack_bottom >= g.stack_top - g.stack_bottom || g.thread < PAGE ||
	    read_user_word(target, g.thread) != own)
		return false;
	__u64 thread = g.thread;
	for (__u64 offset = FIRST_CURG_OFFSET; offset <= LAST_CURG_OFFSET; offset += 8) {
		__u64 waiting = read_user_word(target, thread + offset);
		if (waiting && read_user(target, &g, sizeof(g), waiting) && g.self == waiting &&
		    g.thread == thread && g.saved_sp) {
			add_copy_from(target, g.saved_sp & ~7UL, g.stack_top, true);
			break;
		}
	}
	return true;
}

/** Returns whether the copy reached the stack's top. */
static __always_inline bool add_stack_copies(struct capture_target *target,
					     const struct registers *regs)
{
	__u64 sp = leave_signal_stack(target, regs->sp);
	__u64 top = find_stack_top(target, sp);
	top = top ? top : find_goroutine_top(target, sp, goroutine_register(regs));
	add_copy(target, sp, top ? top : sp + settings.unknown_stack_limit, top);
	return top && target->address >= target->end;
}

// A frame record is the caller's frame pointer, then the return address.
static long follow_frame_pointer(__u32 index UNUSED, struct capture_target *target)
{
	__u64 *to = capture_end(target->capture), record[2] = { 0 };
	// A read that fails costs a page fault.
	if (!to || target->address < PAGE || target->address % 4 || target->address == target->end)
		return 1;
	if (!read_user(target, record, target->is_32_bit ? 8 : 16, target->address))
		return 1;
	target->end = target->address;
	target->address = target->is_32_bit ? (__u32)record[0] : record[0];
	*to = target->is_32_bit ? record[0] >> 32 : record[1];
	section_grow(target->capture, target->section, sizeof(*to));
	return 0;
}

static __always_inline void add_user_chain(struct capture_target *target, __u64 pc, __u64 fp)
{
	struct op_capture_section *section =
		section_begin(target->capture, OP_SECTION_USER_CHAIN, 0);
	if (!section)
		return;
	*(__u64 *)(section + 1) = pc;
	section_grow(target->capture, section, sizeof(pc));
	target->section = section;
	target->address = fp;
	target->end = 0;
	bpf_loop(settings.chain_limit - 1, follow_frame_pointer, target, 0);
}

/**
 * Add all that is taken of @task's user side. Every kind of capture comes through here, so this is
 * where a further section belongs: read with read_user(), and write with section_begin().
 */
static __always_inline void add_user_side(struct op_capture *capture, struct task_struct *task,
					  bool is_other)
{
	if (!has_user_mode(task))
		return;
	// The kernel's own registers are of no use, and these were saved on entering it.
	const struct registers *regs = (void *)bpf_task_pt_regs(task);
	struct capture_target target = { capture, task, .is_other = is_other,
					 .is_32_bit = is_32_bit(regs) };
	if (target.is_32_bit && !CAN_UNWIND_32_BIT)
		return;
	__u32 type = target.is_32_bit ? OP_SECTION_REGISTERS_32 : OP_SECTION_REGISTERS;
	struct op_capture_section *section = section_begin(capture, type, REGISTER_MASK);
	if (!section)
		return;
	list_registers(regs, (__u64 *)(section + 1));
	section_grow(capture, section, REGISTER_COUNT * sizeof(__u64));

	add_python_frames(&target);
	bool whole = settings.stack_limit && add_stack_copies(&target, regs);
	// In Go, frame pointers may lead from a whole stack on to one that was not copied.
	bool has_frame = regs->fp >= regs->sp && regs->fp < target.end;
	bool may_be_go = settings.stack_limit && add_waiting_goroutine(&target, regs->sp);
	if (settings.user_chains && (!whole || (has_frame && may_be_go)))
		add_user_chain(&target, regs->pc, regs->fp);
}
