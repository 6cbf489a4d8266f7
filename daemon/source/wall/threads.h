/*
 * Following threads on and off the CPUs without BPF. Switch records give the exact times. A wait's
 * stack is from a sample that the kernel took as the thread left its CPU, or else from a look.
 */
#pragma once

#include "daemon/source/wall/looks.h"
#include "daemon/source/wall/timeline.h"
#include "daemon/source/wall/wall.h"

#define OP_WAIT_LENGTHS 3 // Under one period, under four, and longer.

enum op_wait_stack {
	OP_WAIT_STACK_NONE,
	OP_WAIT_STACK_BORROWED, // In a ring, until the end of this pass.
	OP_WAIT_STACK_KEPT, // By the recorder.
	OP_WAIT_STACK_UNOBTAINABLE,
};

struct op_followed {
	struct op_timeline timeline;
	uint32_t pid, cpu;
	uint64_t exited; // When. It is remembered for a while, since it still switches.
	bool is_listed; // Among those to look at.

	/* Of the wait that it is in, or about to begin. */
	enum op_wait_stack stack;
	uint32_t borrowed; // The stack's index among the borrowed ones.
	enum op_state blocked_state;
	bool is_counted_in_part;
	uint64_t look_length, look_interval;

	uint64_t totalled; // When its last totals were counted. These are since then:
	uint64_t looked[OP_STATE_COUNT]; // The weights of its estimates.
	int64_t shortfall[OP_WAIT_LENGTHS]; // Of those from its waits' time, by their length.
};

/** Zero it, then set the first two members. */
struct op_threads {
	struct op_wall wall;
	bool polls; // No samples come at switches, so every stack is from a look.

	struct OP_MAP(uint32_t, struct op_followed) by_tid;
	struct OP_VEC(struct op_sample) borrowed;
	struct op_u32s to_look_at; // Oldest first.
	struct OP_MAP(uint32_t, uint32_t) exiting; // By CPU: the thread that is exiting there.
};

/* What happens to threads, in time order. One that is not known is followed from then on. */

/** @task is in @state at @time. Whoever had its id before is forgotten. */
void op_threads_adopt(struct op_threads *threads, struct op_task_id task, uint64_t time,
		      enum op_state state);
/** @sample's thread is about to leave its CPU for @state. @sample lasts until the release. */
void op_threads_take_stack(struct op_threads *threads, const struct op_sample *sample,
			   enum op_state state);
void op_threads_switch_out(struct op_threads *threads, struct op_task_id task, uint32_t cpu,
			   uint64_t time, bool is_preempted);
void op_threads_wake(struct op_threads *threads, uint32_t tid, uint64_t time);
void op_threads_switch_in(struct op_threads *threads, struct op_task_id task, uint32_t cpu,
			  uint64_t time);
/** Before the recorder hears of it, so that the time so far is the old program's. */
void op_threads_exec(struct op_threads *threads, uint32_t pid, uint64_t time);
void op_threads_exit(struct op_threads *threads, uint32_t tid, uint64_t time);
/** The same, by the kernel's record. That comes before the thread has given back its memory. */
void op_threads_begin_exit(struct op_threads *threads, uint32_t tid, uint32_t cpu, uint64_t time);
/** As of the look's end. */
void op_threads_take_look(struct op_threads *threads, const struct op_look *look);

/** The pass is over: have the recorder keep the borrowed stacks that are still needed. */
void op_threads_release(struct op_threads *threads);
/** Add to @looks up to @most threads, of those that have had no look since @interval ago. */
void op_threads_choose_looks(struct op_threads *threads, size_t most, uint64_t interval,
			     struct op_looks *looks);
/** Count all totals, and the waits that have not ended, up to @now. */
void op_threads_report(struct op_threads *threads, uint64_t now, enum op_flush_kind kind);
/** Count the time of @tid up to @now, and stop following it. */
void op_threads_drop(struct op_threads *threads, uint32_t tid, uint64_t now);
/** Forget all threads. */
void op_threads_clear(struct op_threads *threads);
void op_threads_free(struct op_threads *threads);
