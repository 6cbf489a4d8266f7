// A sample, as every source gives it to the recorder.
#pragma once

#include "libop/base/cursor.h"
#include "libop/model/profile.h"

/** What a sample adds to one more event: a member of its group, or one derived from it. */
struct op_sample_value {
	uint64_t samples, weight;
	uint32_t event;
};

/** Lets a source count a thread that stays blocked without taking its stack every time. */
enum op_stack_use {
	OP_STACK_ONCE,
	OP_STACK_KEEP, // Remember this stack for the thread, in place of the last one kept.
	OP_STACK_REPEAT, // The thread has not run since, so the sample needs no stack of its own.
	OP_STACK_NEAREST, // It was preempted, and is where its nearest running sample was.
};

/** What the weight of a sample of wall time says. See estimates.h. */
enum op_weight_kind {
	OP_WEIGHT_ESTIMATE, // It stands for about so much of its thread's time in its state.
	OP_WEIGHT_TOTAL, // Exactly what that thread's estimates so far stand for. It has no stack.
	OP_WEIGHT_EXACT, // It is the time just before the sample's, and is spread over those
			 // slices.
	OP_WEIGHT_UNDATED, // It is exact, but belongs to no slice.
};

/**
 * Zero what is not known, but set ids and the CPU to OP_NONE. Nothing is borrowed for longer than
 * the call that takes the sample.
 */
struct op_sample {
	uint32_t event; // From op_recorder_add_event(). OP_NONE if only @values count.
	uint32_t pid, tid, cpu;
	uint64_t cgroup; // The kernel's id for it.
	uint64_t time;
	uint64_t weight; // In the event's unit. Read only for a weighted event; 0 is one period.
	enum op_weight_kind weight_kind; // Read only for wall time, as is the next.
	uint64_t runnable; // The last so much of @weight was a wait for a CPU, whatever the state.
	struct op_attributes attributes;
	const struct op_sample_value *values;
	uint32_t value_count;

	enum op_mode mode; // Of @ip.
	uint64_t ip;
	enum op_stack_use stack_use;
	/* Chains are u64s, leaf first: the address that was interrupted, then return addresses. */
	struct op_cursor kernel_chain, user_chain;
	bool chain_cut; // The source stopped there, or could not follow the stack at all.

	/* With @registers, the user stack is unwound from these. See struct op_unwind_sample. */
	bool is_32bit;
	uint64_t register_mask;
	struct op_cursor registers;
	struct op_cursor stack; // A copy of it,
	uint64_t stack_address; // from here up; 0 for the stack pointer.
	struct op_cursor second_stack; // That which a handler on a stack of its own interrupted.
	uint64_t second_stack_address;
	struct op_cursor captured; // What the source took for the process's language runtime.
};
