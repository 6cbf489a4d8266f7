// Sharing each thread's exact totals among its samples.
#include "libop/record/estimates.h"

#include "libop/record/state.h"

// A total comes a flush late if its thread exits just then. After this many it has been lost.
#define MAX_FLUSHES 4
// So much time without a sample is placed by the thread's samples around it. More is [unknown].
#define MAX_PERIODS_UNSAMPLED 20

/** One thread's estimates, in time order. */
struct thread_estimates {
	struct op_estimate *at;
	size_t len;
};

void op_estimates_hold(struct op_estimates *estimates, const struct op_sample *sample,
		       struct op_count key, struct op_frame leaf)
{
	op_vec_push(&estimates->held,
		    { key, leaf, sample->time, sample->pid, sample->tid, sample->weight_kind,
		      sample->stack_use == OP_STACK_NEAREST });
}

static int by_thread_and_time(const void *left, const void *right, void *context OP_UNUSED)
{
	const struct op_estimate *a = left, *b = right;
	if (a->tid != b->tid)
		return OP_COMPARE(a->tid, b->tid);
	return OP_COMPARE(a->pid, b->pid) ?: OP_COMPARE(a->time, b->time) ?: OP_COMPARE(a->kind, b->kind);
}

static uint64_t key_of(const struct op_count *count, enum op_state state)
{
	return (uint64_t)count->task << 32 | state;
}

void op_estimates_suggest(struct op_estimates *estimates, struct op_count key, struct op_frame leaf)
{
	*op_map_slot(&estimates->last, key_of(&key, key.attributes.state)) = leaf;
}

static struct op_frame unknown_leaf(struct op_recorder *recorder, enum op_mode mode)
{
	struct op_object *unknown = op_recorder_placeholder(recorder, OP_IMAGE_UNKNOWN, mode, 0);
	return (struct op_frame){ 0, op_recorder_image(recorder, unknown),
				  recorder->config.depth > 1 ? OP_TRUNCATED : OP_NONE };
}

static void add(struct op_recorder *recorder, struct op_count count, struct op_frame leaf,
		uint64_t weight)
{
	count.weight = weight;
	if (weight)
		op_counter_add(&recorder->counter, count, leaf);
}

static bool is_sample_of(const struct op_estimate *estimate, enum op_state state)
{
	return estimate->kind == OP_WEIGHT_ESTIMATE && estimate->count.attributes.state == state;
}

// Where the kernel is not sampled: how much of @thread's time without a stack began there, if
// preemption is as likely there as anywhere.
static double preempted_in_kernel(const struct thread_estimates *thread,
				  const struct op_event *event)
{
	double running = 0, sampled = 0, preempted = 0;
	op_each(each, thread) {
		double weight = (double)each->count.weight;
		if (each->needs_stack)
			preempted += weight;
		else if (each->count.attributes.state == OP_STATE_RUNNING)
			*(each->kind == OP_WEIGHT_TOTAL ? &running : &sampled) += weight;
	}
	return event->flags & OP_EVENT_KERNEL || running <= sampled
		       ? 0
		       : preempted * (1 - sampled / running);
}

static bool is_next_to(const struct op_estimate *wait, const struct op_estimate *sample,
		       uint64_t period)
{
	return sample && sample->time <= wait->time + 2 * period &&
	       wait->time <= sample->time + wait->count.weight + 2 * period;
}

static const struct op_estimate *if_same_program(const struct op_profile *profile,
						 const struct op_estimate *wait,
						 const struct op_estimate *sample)
{
	uint32_t app = op_profile_task(profile, wait->count.task)->app;
	return sample && op_profile_task(profile, sample->count.task)->app == app ? sample : NULL;
}

// A preempted thread waits where it was running, which its nearest CPU sample shows well enough.
// If none is near, it may have been in a system call that is not sampled.
static void lend_stacks(struct op_recorder *recorder, const struct thread_estimates *thread)
{
	const struct op_estimate *before = NULL, *after = thread->at, *end = after + thread->len;
	const struct op_event *event = op_profile_event(recorder->profile, thread->at->count.event);
	double in_kernel = preempted_in_kernel(thread, event);
	op_each(each, thread) {
		before = is_sample_of(each, OP_STATE_RUNNING) ? each : before;
		if (!each->needs_stack)
			continue;
		while (after < end && (after < each || !is_sample_of(after, OP_STATE_RUNNING)))
			after++;
		const struct op_estimate *last = if_same_program(recorder->profile, each, before);
		const struct op_estimate *next =
			if_same_program(recorder->profile, each, after < end ? after : NULL);
		const struct op_frame *leaf = last ? &last->leaf : NULL;
		if (next && (!last || next->time - each->time <= each->time - last->time))
			leaf = &next->leaf;
		if (!leaf)
			leaf = op_map_find(&recorder->estimates.last,
					   key_of(&each->count, OP_STATE_RUNNING));
		each->leaf = leaf ? *leaf : unknown_leaf(recorder, OP_MODE_USER);
		if (in_kernel > (double)each->count.weight / 2 &&
		    !is_next_to(each, last, event->count) &&
		    !is_next_to(each, next, event->count)) {
			each->leaf = unknown_leaf(recorder, OP_MODE_KERNEL);
			in_kernel -= (double)each->count.weight;
		}
		each->needs_stack = false;
		if (each->kind == OP_WEIGHT_EXACT)
			add(recorder, each->count, each->leaf, each->count.weight);
	}
}

// Shares are taken from what is left, so that they add up exactly.
static void share(struct op_recorder *recorder, const struct thread_estimates *thread,
		  enum op_state state, uint64_t estimated, uint64_t total)
{
	const struct op_estimate *latest = NULL;
	op_each(each, thread) {
		if (!is_sample_of(each, state))
			continue;
		double fraction = (double)each->count.weight / (double)OP_MAX(estimated, 1);
		uint64_t weight = OP_MIN((uint64_t)((double)total * fraction), total);
		add(recorder, each->count, each->leaf, weight);
		latest = each;
		estimated -= each->count.weight;
		total -= weight;
		each->flushes = MAX_FLUSHES;
	}
	if (latest)
		op_estimates_suggest(&recorder->estimates, latest->count, latest->leaf);
}

// The frame that called the library in which @leaf waits.
static uint32_t outside_library(const struct op_profile *profile, struct op_frame leaf)
{
	uint32_t index = leaf.caller;
	while (index < OP_TRUNCATED && op_profile_frame(profile, index)->image == leaf.image)
		index = op_profile_frame(profile, index)->caller;
	return index < OP_TRUNCATED ? index : leaf.caller;
}

// The innermost caller that all of @thread's samples have; OP_TRUNCATED if there is none.
static uint32_t common_caller(const struct op_profile *profile,
			      const struct thread_estimates *thread)
{
	uint32_t common = OP_NONE;
	op_each(each, thread) {
		enum op_state state = each->count.attributes.state;
		if (each->kind != OP_WEIGHT_ESTIMATE || state == OP_STATE_RUNNABLE)
			continue;
		uint32_t other = state == OP_STATE_RUNNING ? each->leaf.caller
							   : outside_library(profile, each->leaf);
		common = common == OP_NONE ? other : common;
		while (common != other && OP_MAX(common, other) < OP_TRUNCATED) {
			uint32_t *deeper = common > other ? &common : &other;
			*deeper = op_profile_frame(profile, *deeper)->caller;
		}
		if (OP_MAX(common, other) >= OP_TRUNCATED)
			return OP_TRUNCATED;
	}
	return OP_MIN(common, OP_TRUNCATED);
}

// @thread has the estimates that came since the last total of @key's state.
static void count_total(struct op_recorder *recorder, const struct thread_estimates *thread,
			const struct op_count *key)
{
	enum op_state state = key->attributes.state;
	uint64_t total = key->weight, estimated = 0;
	op_each(each, thread)
		estimated += is_sample_of(each, state) ? each->count.weight : 0;
	// Where the kernel is not sampled, what the samples fall short of was spent there.
	const struct op_event *event = op_profile_event(recorder->profile, key->event);
	bool misses_kernel = state == OP_STATE_RUNNING && !(event->flags & OP_EVENT_KERNEL);
	if (misses_kernel && (!estimated || total > estimated + event->count)) {
		struct op_frame leaf = unknown_leaf(recorder, OP_MODE_KERNEL);
		if (leaf.caller == OP_TRUNCATED &&
		    (total - estimated) / MAX_PERIODS_UNSAMPLED <= event->count)
			leaf.caller = common_caller(recorder->profile, thread);
		add(recorder, *key, leaf, total - estimated);
		total = estimated;
	}
	if (estimated || !total) {
		share(recorder, thread, state, estimated, total);
		return;
	}
	const struct op_frame *last = op_map_find(&recorder->estimates.last, key_of(key, state));
	bool plausible = last && total / MAX_PERIODS_UNSAMPLED <= event->count;
	add(recorder, *key, plausible ? *last : unknown_leaf(recorder, OP_MODE_USER), total);
}

static void count_thread(struct op_recorder *recorder, const struct thread_estimates *thread)
{
	lend_stacks(recorder, thread);
	size_t since[OP_STATE_COUNT] = { 0 };
	for (size_t i = 0; i < thread->len; i++) {
		const struct op_count *key = &thread->at[i].count;
		if (thread->at[i].kind != OP_WEIGHT_TOTAL)
			continue;
		size_t *first = &since[key->attributes.state];
		count_total(recorder, &(struct thread_estimates){ thread->at + *first, i - *first },
			    key);
		*first = i;
	}
}

void op_estimates_count(struct op_recorder *recorder)
{
	__typeof__(recorder->estimates.held) *held = &recorder->estimates.held;
	op_vec_sort(held, by_thread_and_time, NULL);
	for (size_t first = 0, end = 0; first < held->len; first = end) {
		while (end < held->len && held->at[end].tid == held->at[first].tid &&
		       held->at[end].pid == held->at[first].pid)
			end++;
		count_thread(recorder, &(struct thread_estimates){ held->at + first, end - first });
	}
	size_t kept = 0;
	op_each(each, held)
		if (each->kind == OP_WEIGHT_ESTIMATE && each->flushes++ < MAX_FLUSHES)
			held->at[kept++] = *each;
	held->len = kept;
}

void op_estimates_free(struct op_estimates *estimates)
{
	op_vec_free(&estimates->held);
	op_map_free(&estimates->last);
}
