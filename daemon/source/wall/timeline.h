// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * One thread's states over time, and the choice of the waits whose stack is taken. The BPF programs
 * and threads.c both run this code.
 *
 * A wait is judged when it ends, since its length is known then and its stack has not changed. One
 * of a period or more is always taken, and counted exactly. A brief one only adds to a total, and
 * is taken, as a sample of that total, if the total has grown by about a period. So a thread gives
 * about one stack a period at most, however often it switches, and no length of wait is favoured.
 */
#pragma once

#include <stdbool.h>

#include "daemon/source/capture.h"

/** A thread's first waits are all exact: a short-lived one might otherwise give no stack at all. */
#define OP_TIMELINE_EXACT_WAITS 8

#define OP_TIMELINE_INLINE static inline __attribute__((always_inline))

struct op_timeline {
	__u64 since; // The last switch, or when we began to follow it.
	__u64 woken;
	__s64 until_sample; // Time in brief waits.
	__u32 state;
	__u32 waits; // So far, up to OP_TIMELINE_EXACT_WAITS.
	struct op_capture_totals totals; // Time on a CPU and in brief waits, and
	struct op_capture_totals reported; // how much of that has been passed on.
};

/** The state for the kernel's task_struct.__state. */
OP_TIMELINE_INLINE __u32 op_timeline_state(__u32 task_state)
{
	const __u32 uninterruptible = 0x2, stopped = 0x4, traced = 0x8, waking = 0x200,
		    no_load = 0x400, new_task = 0x800;
	if (!task_state || (task_state & (waking | new_task)))
		return OP_CAPTURE_RUNNABLE;
	if (task_state & (stopped | traced))
		return OP_CAPTURE_STOPPED;
	// An idle kernel thread's sleep is uninterruptible too, but adds nothing to the load.
	return (task_state & (uninterruptible | no_load)) == uninterruptible ? OP_CAPTURE_DISK
									     : OP_CAPTURE_SLEEPING;
}

/** The thread leaves its CPU, for @state. */
OP_TIMELINE_INLINE void op_timeline_leave(struct op_timeline *timeline, __u64 now, __u32 state)
{
	if (now > timeline->since)
		timeline->totals.ns[OP_CAPTURE_RUNNING] += now - timeline->since;
	timeline->since = now;
	timeline->woken = 0;
	timeline->state = state;
}

OP_TIMELINE_INLINE void op_timeline_wake(struct op_timeline *timeline, __u64 now)
{
	if (timeline->state > OP_CAPTURE_RUNNABLE && !timeline->woken && now > timeline->since)
		timeline->woken = now;
}

/** The wait that the thread is in. */
OP_TIMELINE_INLINE struct op_capture_wait op_timeline_wait(const struct op_timeline *timeline)
{
	return (struct op_capture_wait){ timeline->since, timeline->woken, 0, timeline->state };
}

/** The thread gets a CPU. Returns false if it was in no wait; else the wait is in *@ret. */
OP_TIMELINE_INLINE bool op_timeline_enter(struct op_timeline *timeline, __u64 now,
					  struct op_capture_wait *ret)
{
	*ret = op_timeline_wait(timeline);
	timeline->since = now;
	timeline->state = OP_CAPTURE_RUNNING;
	return ret->state != OP_CAPTURE_RUNNING && now > ret->start;
}

/** Add @wait, which ended at @end, to the totals. */
OP_TIMELINE_INLINE void op_timeline_add(struct op_timeline *timeline,
					const struct op_capture_wait *wait, __u64 end)
{
	__u64 woken = wait->woken && wait->woken < end ? wait->woken : end;
	__u64 state = wait->state;
	__asm__ volatile("" : "+r"(state)); // The BPF verifier must see this very register checked.
	if (state < OP_CAPTURE_STATES)
		timeline->totals.ns[state] += woken - wait->start;
	timeline->totals.ns[OP_CAPTURE_RUNNABLE] += end - woken;
}

/** Whether to take the stack of @wait, which ended at @end. */
OP_TIMELINE_INLINE bool op_timeline_choose(struct op_timeline *timeline,
					   struct op_capture_wait *wait, __u64 end, __u64 period)
{
	__u64 length = end - wait->start;
	bool among_first = timeline->waits < OP_TIMELINE_EXACT_WAITS;
	timeline->waits += among_first;
	if (length >= period || among_first)
		return true;
	op_timeline_add(timeline, wait, end);
	wait->weight = period;
	timeline->until_sample -= (__s64)length;
	if (timeline->until_sample >= 0)
		return false;
	// Intervals vary, so that they cannot keep step with the thread's own rhythm.
	timeline->until_sample +=
		(__s64)(period + (end * 0x9e3779b97f4a7c15 >> 24) % (period / 2 + 1));
	return true;
}

/**
 * The totals that are still to be reported, with the thread's time on a CPU up to @now. Returns
 * whether there are any. The scheduler may change @timeline meanwhile, on another CPU: the next
 * call makes up for what this one gets wrong.
 */
OP_TIMELINE_INLINE bool op_timeline_unreported(const struct op_timeline *timeline, __u64 now,
					       struct op_capture_totals *ret)
{
	__u64 since = timeline->since;
	__u64 running = timeline->state == OP_CAPTURE_RUNNING && now > since ? now - since : 0;
	__u64 any = ret->lost = timeline->totals.lost - timeline->reported.lost;
	for (int state = 0; state < OP_CAPTURE_STATES; state++) {
		__u64 total = timeline->totals.ns[state] + (state ? 0 : running);
		__s64 more = (__s64)(total - timeline->reported.ns[state]);
		any |= ret->ns[state] =
			(__u64)(more & ~(more >> 63)); // Not negative, in no branch.
	}
	return any != 0;
}

OP_TIMELINE_INLINE void op_timeline_reported(struct op_timeline *timeline,
					     const struct op_capture_totals *totals)
{
	timeline->reported.lost += totals->lost;
	for (int state = 0; state < OP_CAPTURE_STATES; state++)
		timeline->reported.ns[state] += totals->ns[state];
}
