// SPDX-License-Identifier: GPL-2.0-or-later
// What the programs need to know about x86-64 and arm64.
#pragma once

#include "daemon/source/bpf/kernel/types.h"

#if defined(OP_BPF_X86_64)

/** The kernel's struct pt_regs. */
struct registers {
	__u64 r15, r14, r13, r12, fp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	__u64 orig_ax, pc, cs, flags, sp, ss;
};

#define REGISTER_MASK 0xff01ffULL // By perf's numbers: ax to ip, and r8 to r15.
#define REGISTER_COUNT 17
#define RED_ZONE 128 // An epilogue's rules may still point at what it has popped.
#define CAN_UNWIND_32_BIT true
/** In a ucontext_t: from uc_stack to the interrupted stack pointer. */
#define UC_STACK_TO_SP (24 + 15 * 8)

static __always_inline bool is_user_mode(const struct registers *regs)
{
	return regs->cs & 3;
}

static __always_inline bool is_32_bit(const struct registers *regs)
{
	return (__u16)regs->cs == 0x23; // __USER32_CS
}

static __always_inline void list_registers(const struct registers *r, __u64 *out)
{
	const __u64 values[REGISTER_COUNT] = { r->ax,  r->bx,  r->cx,  r->dx,  r->si, r->di,
					       r->fp,  r->sp,  r->pc,  r->r8,  r->r9, r->r10,
					       r->r11, r->r12, r->r13, r->r14, r->r15 };
	__builtin_memcpy(out, values, sizeof(values));
}

static __always_inline __u64 goroutine_register(const struct registers *regs)
{
	return regs->r14;
}

static __always_inline __u64 thread_pointer(const struct task_struct *task)
{
	return task->thread.fsbase;
}

/** C libraries begin a thread's control block with its own address. Go's is no such block. */
#define CONTROL_BLOCK_POINTS_AT_ITSELF true

#elif defined(OP_BPF_ARM64)

/** The kernel's struct user_pt_regs, with which its pt_regs begins. */
struct registers {
	__u64 x[29], fp, lr, sp, pc, pstate;
};

#define REGISTER_MASK 0x1ffffffffULL // x0 to x30, sp and pc.
#define REGISTER_COUNT 33
#define RED_ZONE 0
#define CAN_UNWIND_32_BIT false
/** Past uc_stack, the signal mask's 128 bytes, padding, the fault's address, and x0 to x30. */
#define UC_STACK_TO_SP (24 + 128 + 8 + 8 + 31 * 8)

static __always_inline bool is_user_mode(const struct registers *regs)
{
	return (regs->pstate & 0xf) == 0; // PSR_MODE_EL0t
}

static __always_inline bool is_32_bit(const struct registers *regs)
{
	return regs->pstate & 0x10; // PSR_MODE32_BIT
}

static __always_inline void list_registers(const struct registers *regs, __u64 *out)
{
	__builtin_memcpy(out, regs, REGISTER_COUNT * sizeof(__u64));
}

static __always_inline __u64 goroutine_register(const struct registers *regs)
{
	return regs->x[28];
}

static __always_inline __u64 thread_pointer(const struct task_struct *task)
{
	return task->thread.uw.tp_value;
}

#define CONTROL_BLOCK_POINTS_AT_ITSELF false

#else
#error "define OP_BPF_X86_64 or OP_BPF_ARM64"
#endif

/** What a program on a perf event is given: struct bpf_perf_event_data. */
struct overflow {
	struct registers regs;
	__u64 period;
};
