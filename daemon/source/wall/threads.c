// Keeps each thread's timeline, and decides which waits are counted and with which stacks.
#include "daemon/source/wall/threads.h"

#include "libop/base/clock.h"

#define EXIT_MEMORY (2 * OP_SECOND)
// Looks come late whenever the recorder waits for a CPU. A wait of so many periods hardly escapes
// them.
#define PERIODS_SURELY_SEEN 20
#define MOST_INTERVALS_PER_LOOK 4
// A flush leaves a wait for the next one if its look is still to come, but not for longer than
// this.
#define LONGEST_WAIT_FOR_LOOK (5 * OP_SECOND)

static bool is_blocked(const struct op_followed *thread)
{
	return thread->timeline.state > OP_CAPTURE_RUNNABLE;
}

static void list_for_look(struct op_threads *threads, uint32_t tid, struct op_followed *thread)
{
	if (!thread->is_listed)
		op_vec_push(&threads->to_look_at, tid);
	thread->is_listed = true;
}

void op_threads_adopt(struct op_threads *threads, struct op_task_id task, uint64_t time,
		      enum op_state state)
{
	struct op_followed *thread = op_map_slot(&threads->by_tid, task.tid);
	*thread = (struct op_followed){ .timeline = { .since = time, .state = state },
					.pid = task.pid,
					.cpu = OP_NONE,
					.is_listed = thread->is_listed };
	if (is_blocked(thread))
		list_for_look(threads, task.tid, thread);
}

static struct op_followed *find_alive(const struct op_threads *threads, uint32_t tid)
{
	struct op_followed *thread = op_map_find(&threads->by_tid, tid);
	return thread && !thread->exited ? thread : NULL;
}

// NULL for an idle task, one in no pid namespace of ours, and one that has exited.
static struct op_followed *find_or_adopt(struct op_threads *threads, struct op_task_id task,
					 uint64_t time)
{
	struct op_followed *thread = op_map_find(&threads->by_tid, task.tid);
	if (thread || !task.tid || task.tid == OP_NONE || task.pid == OP_NONE)
		return thread && !thread->exited ? thread : NULL;
	op_threads_adopt(threads, task, time, OP_STATE_RUNNING);
	return find_alive(threads, task.tid);
}

static struct op_sample sample_of(uint32_t tid, const struct op_followed *thread, uint64_t time)
{
	return (struct op_sample){
		.pid = thread->pid, .tid = tid, .cpu = thread->cpu, .time = time
	};
}

static void count_wait(struct op_threads *threads, uint32_t tid, const struct op_followed *thread,
		       const struct op_capture_wait *wait, uint64_t until, bool has_ended)
{
	struct op_sample sample = thread->stack == OP_WAIT_STACK_BORROWED
					  ? threads->borrowed.at[thread->borrowed]
					  : sample_of(tid, thread, until);
	sample.time = until;
	sample.stack_use = thread->stack == OP_WAIT_STACK_KEPT ? OP_STACK_REPEAT : OP_STACK_ONCE;
	op_wall_count_wait(&threads->wall, &sample, wait, has_ended);
}

void op_threads_take_stack(struct op_threads *threads, const struct op_sample *sample,
			   enum op_state state)
{
	struct op_followed *thread = find_or_adopt(
		threads, (struct op_task_id){ sample->pid, sample->tid }, sample->time);
	if (!thread)
		return;
	thread->stack = OP_WAIT_STACK_BORROWED;
	thread->borrowed = (uint32_t)threads->borrowed.len;
	thread->blocked_state = state;
	op_vec_push(&threads->borrowed, *sample);
}

void op_threads_wake(struct op_threads *threads, uint32_t tid, uint64_t time)
{
	struct op_followed *thread = find_alive(threads, tid);
	if (thread)
		op_timeline_wake(&thread->timeline, time);
}

/*
 * A wait that was seen stands for its length, over the chance that a whole look would fall within
 * it. On a busy machine fewer are seen than that chance says. So it also takes half of what the
 * estimates of recent waits of about its length have fallen short by. Returns 0 unless @is_seen.
 */
static uint64_t weigh_by_looks(struct op_followed *thread, uint64_t length, uint64_t period,
			       bool is_seen)
{
	int64_t *shortfall = &thread->shortfall[(length >= period) + (length / 4 >= period)];
	*shortfall += (int64_t)length;
	if (!is_seen)
		return 0;
	double window = (double)(length - OP_MIN(thread->look_length, length - 1));
	double intervals = OP_MIN((double)length / window, MOST_INTERVALS_PER_LOOK);
	int64_t weight =
		OP_MAX((int64_t)length, (int64_t)(intervals * (double)thread->look_interval));
	weight = OP_MAX((int64_t)length, weight + (*shortfall - weight) / 2);
	*shortfall -= weight;
	return (uint64_t)weight;
}

// Whether @wait is to be counted. If not exactly, it is added to the totals.
static bool choose(struct op_threads *threads, struct op_followed *thread,
		   struct op_capture_wait *wait, uint64_t end)
{
	uint64_t period = threads->wall.period, length = end - wait->start;
	bool has_stack =
		thread->stack == OP_WAIT_STACK_BORROWED || thread->stack == OP_WAIT_STACK_KEPT;
	if (thread->is_counted_in_part)
		return true;
	if (wait->state == OP_STATE_RUNNABLE || (has_stack && !threads->polls))
		return op_timeline_choose(&thread->timeline, wait, end, period);
	if (length / (threads->polls ? PERIODS_SURELY_SEEN : 1) >= period)
		return true;
	op_timeline_add(&thread->timeline, wait, end);
	wait->weight = weigh_by_looks(thread, length, period, has_stack);
	thread->looked[wait->state] += wait->weight;
	return has_stack;
}

// Only a look says how a thread is blocked, so the brief waits are in the states that looks found.
static void divide_among_states(struct op_followed *thread, struct op_capture_totals *totals)
{
	uint64_t blocked = 0, looked = 0;
	for (enum op_state state = OP_STATE_SLEEPING; state < OP_STATE_COUNT; state++) {
		blocked += totals->ns[state];
		looked += thread->looked[state];
	}
	for (enum op_state state = OP_STATE_SLEEPING; state < OP_STATE_COUNT; state++) {
		double fraction = looked ? (double)thread->looked[state] / (double)looked : 1;
		totals->ns[state] = OP_MIN((uint64_t)((double)blocked * fraction), blocked);
		blocked -= totals->ns[state];
		looked -= thread->looked[state];
	}
}

static void count_totals(struct op_threads *threads, uint32_t tid, struct op_followed *thread,
			 uint64_t now, bool is_early)
{
	struct op_capture_totals totals;
	if (!op_timeline_unreported(&thread->timeline, now, &totals))
		return;
	if (is_early) // Looks play no part in this one, and its estimates are few.
		totals.ns[OP_STATE_RUNNABLE] = 0;
	op_timeline_reported(&thread->timeline, &totals);
	if (threads->polls)
		divide_among_states(thread, &totals);
	thread->totalled = now;
	memset(thread->looked, 0, sizeof(thread->looked));
	memset(thread->shortfall, 0, sizeof(thread->shortfall));
	struct op_sample sample = sample_of(tid, thread, now);
	op_wall_count_totals(&threads->wall, &sample, &totals);
}

static void end_wait(struct op_threads *threads, uint32_t tid, struct op_followed *thread,
		     uint64_t time)
{
	struct op_capture_wait wait;
	if (op_timeline_enter(&thread->timeline, time, &wait) &&
	    choose(threads, thread, &wait, time))
		count_wait(threads, tid, thread, &wait, time, true);
	// How many waits the looks miss varies with what the thread does, so totals come often.
	if (threads->polls && thread->stack == OP_WAIT_STACK_KEPT &&
	    (time - thread->totalled) / PERIODS_SURELY_SEEN >= threads->wall.period)
		count_totals(threads, tid, thread, time, true);
	thread->stack = OP_WAIT_STACK_NONE;
	thread->blocked_state = OP_STATE_SLEEPING;
	thread->is_counted_in_part = false;
}

// After its exit only a thread's running counts, since any wait may be its end.
static void enter_after_exit(struct op_threads *threads, uint32_t tid, uint32_t cpu, uint64_t time)
{
	struct op_followed *thread = op_map_find(&threads->by_tid, tid);
	if (!thread)
		return;
	op_timeline_enter(&thread->timeline, time, &(struct op_capture_wait){ 0 });
	thread->cpu = cpu;
	*op_map_slot(&threads->exiting, cpu) = tid;
}

// It goes by the CPU, since the record has no id if the thread has been reaped meanwhile.
static void leave_after_exit(struct op_threads *threads, uint32_t cpu, uint64_t time)
{
	uint32_t tid = *op_map_slot(&threads->exiting, cpu);
	op_map_remove(&threads->exiting, cpu);
	struct op_followed *thread = op_map_find(&threads->by_tid, tid);
	if (!thread || !thread->exited || thread->timeline.state != OP_CAPTURE_RUNNING)
		return;
	op_timeline_leave(&thread->timeline, time, OP_STATE_SLEEPING);
	count_totals(threads, tid, thread, time, false);
}

void op_threads_switch_out(struct op_threads *threads, struct op_task_id task, uint32_t cpu,
			   uint64_t time, bool is_preempted)
{
	struct op_followed *thread = find_or_adopt(threads, task, time);
	if (!thread) {
		leave_after_exit(threads, cpu, time);
		return;
	}
	thread->cpu = cpu;
	op_timeline_leave(&thread->timeline, time,
			  is_preempted ? OP_STATE_RUNNABLE
				       : OP_MAX(thread->blocked_state, OP_STATE_SLEEPING));
	if (thread->stack == OP_WAIT_STACK_NONE)
		list_for_look(threads, task.tid, thread);
}

void op_threads_switch_in(struct op_threads *threads, struct op_task_id task, uint32_t cpu,
			  uint64_t time)
{
	struct op_followed *thread = find_or_adopt(threads, task, time);
	op_map_remove(&threads->exiting, cpu);
	if (!thread) {
		enter_after_exit(threads, task.tid, cpu, time);
		return;
	}
	thread->cpu = cpu;
	// /proc does not tell a thread that has a CPU from one that waits for it.
	if (thread->timeline.state == OP_CAPTURE_RUNNING)
		thread->timeline.state = OP_CAPTURE_RUNNABLE;
	end_wait(threads, task.tid, thread, time);
}

void op_threads_exit(struct op_threads *threads, uint32_t tid, uint64_t time)
{
	struct op_followed *thread = find_alive(threads, tid);
	if (!thread)
		return;
	if (thread->timeline.state != OP_CAPTURE_RUNNING)
		end_wait(threads, tid, thread, time);
	count_totals(threads, tid, thread, time, false);
	thread->exited = OP_MAX(time, 1);
}

void op_threads_begin_exit(struct op_threads *threads, uint32_t tid, uint32_t cpu, uint64_t time)
{
	op_threads_exit(threads, tid, time);
	*op_map_slot(&threads->exiting, cpu) = tid;
}

void op_threads_drop(struct op_threads *threads, uint32_t tid, uint64_t now)
{
	op_threads_exit(threads, tid, now);
	op_map_remove(&threads->by_tid, tid);
}

// Any thread but the main one ends that by its exec, and takes its id.
void op_threads_exec(struct op_threads *threads, uint32_t pid, uint64_t time)
{
	struct op_followed *thread = find_alive(threads, pid);
	if (thread) {
		count_totals(threads, pid, thread, time, false);
		return;
	}
	op_each(entry, &threads->by_tid)
		if (entry->value.pid == pid)
			op_threads_exit(threads, entry->key, time);
	op_threads_adopt(threads, (struct op_task_id){ pid, pid }, time, OP_STATE_RUNNING);
}

void op_threads_take_look(struct op_threads *threads, const struct op_look *look)
{
	uint32_t tid = look->task.tid;
	struct op_followed *thread = find_alive(threads, tid);
	if (!thread || !is_blocked(thread) || thread->stack != OP_WAIT_STACK_NONE)
		return;
	if (look->result == OP_LOOK_RUNNING || thread->timeline.since > look->begin) {
		list_for_look(threads, tid, thread);
		return;
	}
	if (look->result == OP_LOOK_GONE) { // It was exiting when we came.
		op_threads_exit(threads, tid, look->end);
		return;
	}
	thread->timeline.state = look->state;
	thread->stack = look->pc ? OP_WAIT_STACK_KEPT : OP_WAIT_STACK_UNOBTAINABLE;
	thread->look_length = look->end - look->begin;
	thread->look_interval = look->interval;
	struct op_sample sample = op_look_sample(look);
	if (look->pc)
		op_wall_keep_stack(&threads->wall, &sample, look->state);
}

void op_threads_release(struct op_threads *threads)
{
	op_each(sample, &threads->borrowed) {
		struct op_followed *thread = find_alive(threads, sample->tid);
		if (!thread || thread->stack != OP_WAIT_STACK_BORROWED ||
		    thread->borrowed != sample - threads->borrowed.at)
			continue;
		thread->stack = OP_WAIT_STACK_KEPT;
		bool has_left = thread->timeline.state != OP_CAPTURE_RUNNING;
		op_wall_keep_stack(&threads->wall, sample,
				   has_left ? thread->timeline.state : thread->blocked_state);
	}
	threads->borrowed.len = 0;
}

/*
 * When polling, a thread that has switched lately gets a look even if it is running now. Otherwise
 * a wait would have to outlast the way from its record to the look, and brief ones would be missed.
 */
void op_threads_choose_looks(struct op_threads *threads, size_t most, uint64_t interval,
			     struct op_looks *looks)
{
	struct op_u32s *listed = &threads->to_look_at;
	uint64_t rounds = (listed->len + most - 1) / most;
	size_t taken = 0;
	for (; taken < listed->len && looks->len < most; taken++) {
		struct op_followed *thread = find_alive(threads, listed->at[taken]);
		if (!thread)
			continue;
		thread->is_listed = false;
		if (thread->stack == OP_WAIT_STACK_NONE && (threads->polls || is_blocked(thread)))
			op_vec_push(looks, { .task = { thread->pid, listed->at[taken] },
					     .interval = interval * rounds });
	}
	(void)op_vec_splice(listed, 0, taken, 0);
}

static void count_ongoing_wait(struct op_threads *threads, uint32_t tid, struct op_followed *thread,
			       uint64_t now, enum op_flush_kind kind)
{
	const struct op_capture_wait wait = op_timeline_wait(&thread->timeline);
	bool awaits_look = kind != OP_FLUSH_COMPLETE && is_blocked(thread) &&
			   thread->stack == OP_WAIT_STACK_NONE;
	uint64_t shortest = awaits_look ? LONGEST_WAIT_FOR_LOOK : op_wall_shortest_ongoing(kind);
	if (wait.state == OP_STATE_RUNNING || wait.start + shortest >= now)
		return;
	count_wait(threads, tid, thread, &wait, now, false);
	thread->is_counted_in_part = true;
}

void op_threads_report(struct op_threads *threads, uint64_t now, enum op_flush_kind kind)
{
	for (size_t i = threads->by_tid.len; i--;) {
		uint32_t tid = threads->by_tid.at[i].key;
		struct op_followed *thread = &threads->by_tid.at[i].value;
		if (!thread->exited) {
			count_ongoing_wait(threads, tid, thread, now, kind);
			count_totals(threads, tid, thread, now, false);
		} else if (thread->exited + EXIT_MEMORY < now) {
			op_map_remove(&threads->by_tid, tid);
		}
	}
}

void op_threads_clear(struct op_threads *threads)
{
	op_map_free(&threads->by_tid);
	op_map_free(&threads->exiting);
	op_vec_free(&threads->borrowed);
	op_vec_free(&threads->to_look_at);
	op_wall_forget(&threads->wall, UINT64_MAX);
}

void op_threads_free(struct op_threads *threads)
{
	op_threads_clear(threads);
	op_wall_free(&threads->wall);
}
