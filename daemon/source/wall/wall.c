// Counting waits: which part of each is new, in which states, and with which frames.
#include "daemon/source/wall/wall.h"

#include "daemon/host/kernel.h"
#include "daemon/source/decode.h"
#include "libop/base/clock.h"
#include "libop/event/plan.h"
#include "libop/image/binary.h"

#define SHORTEST_ONGOING_WAIT (100 * OP_MILLISECOND)

void op_wall_init(struct op_wall *wall, struct op_source_context *context)
{
	const struct op_plan *plan = context->config->plan;
	const struct op_planned_event *event = op_plan_wall(plan);
	*wall = (struct op_wall){ .context = context, .event = OP_NONE };
	if (!event)
		return;
	wall->event = (uint32_t)(event - plan->events.at);
	wall->period = event->count;
	wall->kernel = event->kernel;
}

uint64_t op_wall_shortest_ongoing(enum op_flush_kind kind)
{
	return kind == OP_FLUSH_COMPLETE ? 0 : SHORTEST_ONGOING_WAIT;
}

/*
 * Leave out the scheduler's functions, and the hook's that they called, as the kernel does in the
 * stack of a blocked task. A wait then has one stack however it was taken, and its leaf is what
 * wchan shows: the function that chose to wait.
 */
static struct op_cursor without_scheduler(struct op_wall *wall, struct op_cursor chain)
{
	wall->chain.len = 0;
	for (bool in_hook = true; op_cursor_left(&chain);) {
		uint64_t address = op_cursor_u64(&chain);
		if (!op_kernel_is_scheduler(wall->context->live->kernel, address)) {
			op_vec_push(&wall->chain, address);
		} else if (in_hook) {
			wall->chain.len = 0;
			in_hook = false;
		}
	}
	return op_cursor_over(wall->chain.at, wall->chain.len * sizeof(uint64_t),
			      OP_HOST_BIG_ENDIAN);
}

static uint64_t user_pc(const struct op_sample *sample)
{
	struct op_cursor chain = sample->user_chain;
	return op_cursor_u64(&chain)
		       ?: op_unwind_sampled_pc(op_native_machine(), sample->register_mask,
					       sample->registers);
}

static bool has_stack(const struct op_sample *sample)
{
	return sample->kernel_chain.size || sample->user_chain.size || sample->registers.size;
}

// A preempted thread's kernel frames are mostly those of an interrupt, and say nothing of it.
static void choose_leaf(struct op_wall *wall, struct op_sample *sample, enum op_state state)
{
	sample->mode = OP_MODE_USER;
	sample->ip = user_pc(sample);
	if (!wall->kernel || (state == OP_STATE_RUNNABLE && sample->ip))
		sample->kernel_chain = (struct op_cursor){ 0 };
	sample->kernel_chain = without_scheduler(wall, sample->kernel_chain);
	if (wall->chain.len) {
		sample->mode = OP_MODE_KERNEL;
		sample->ip = wall->chain.at[0] - 1; // It is a return address.
	}
	sample->chain_cut |= !sample->ip;
	if (wall->context->config->depth)
		return;
	sample->kernel_chain = sample->user_chain = sample->registers = (struct op_cursor){ 0 };
	sample->chain_cut = false;
}

void op_wall_keep_stack(struct op_wall *wall, struct op_sample *sample, enum op_state state)
{
	choose_leaf(wall, sample, state);
	sample->event = OP_NONE;
	sample->stack_use = OP_STACK_KEEP;
	op_recorder_sample(wall->context->recorder, sample);
}

// Returns how much of @wait had been counted, and notes that it is up to the sample's time now.
static struct op_ongoing_wait advance(struct op_wall *wall, const struct op_sample *sample,
				      const struct op_capture_wait *wait, bool has_ended)
{
	const struct op_wait_id id = { wait->start, sample->pid, sample->tid };
	struct op_ongoing_wait *known = !has_ended     ? op_map_slot(&wall->ongoing, id)
					: wait->weight ? NULL
						       : op_map_find(&wall->ongoing, id);
	if (!known)
		return (struct op_ongoing_wait){ 0 };
	struct op_ongoing_wait before = *known;
	known->counted_until = OP_MAX(known->counted_until, sample->time);
	known->has_stack |= has_stack(sample);
	if (has_ended)
		op_map_remove(&wall->ongoing, id);
	return before;
}

static void weigh(struct op_sample *sample, const struct op_capture_wait *wait, uint64_t start)
{
	uint64_t end = sample->time;
	sample->attributes.state = wait->state;
	sample->weight_kind = wait->weight ? OP_WEIGHT_ESTIMATE : OP_WEIGHT_EXACT;
	sample->weight = wait->weight ?: end - start;
	sample->runnable = wait->woken ? end - OP_MIN(OP_MAX(wait->woken, start), end) : 0;
	if (wait->weight)
		sample->runnable = (uint64_t)((double)sample->runnable * (double)wait->weight /
					      (double)(end - start));
}

void op_wall_count_wait(struct op_wall *wall, struct op_sample *sample,
			const struct op_capture_wait *wait, bool has_ended)
{
	struct op_ongoing_wait before = advance(wall, sample, wait, has_ended);
	uint64_t start = OP_MAX(wait->start, before.counted_until);
	if (has_stack(sample))
		sample->stack_use = has_ended ? OP_STACK_ONCE : OP_STACK_KEEP;
	else if (before.has_stack)
		sample->stack_use = OP_STACK_REPEAT;
	else if (sample->stack_use != OP_STACK_REPEAT && wait->state == OP_STATE_RUNNABLE)
		sample->stack_use = OP_STACK_NEAREST;
	if (start >= sample->time && sample->stack_use != OP_STACK_KEEP)
		return;
	choose_leaf(wall, sample, wait->state);
	sample->event = start < sample->time ? wall->event : OP_NONE;
	if (start < sample->time)
		weigh(sample, wait, start);
	op_recorder_sample(wall->context->recorder, sample);
}

void op_wall_count_totals(struct op_wall *wall, struct op_sample *sample,
			  const struct op_capture_totals *totals)
{
	struct op_recorder *recorder = wall->context->recorder;
	sample->event = wall->event;
	sample->weight_kind = OP_WEIGHT_TOTAL;
	for (enum op_state state = 0; state < OP_STATE_COUNT; state++) {
		sample->attributes.state = state;
		sample->weight = totals->ns[state];
		if (sample->weight)
			op_recorder_sample(recorder, sample);
	}
	if (totals->lost)
		op_recorder_add_tally(recorder, wall->event,
				      (struct op_tally){ .lost = totals->lost });
}

void op_wall_count_capture(struct op_wall *wall, const struct op_capture *capture)
{
	struct op_sample sample = op_capture_decode(capture, capture->size);
	if (capture->kind == OP_CAPTURE_TOTALS)
		op_wall_count_totals(wall, &sample, &capture->totals);
	else
		op_wall_count_wait(wall, &sample, &capture->wait, capture->kind == OP_CAPTURE_WAIT);
}

void op_wall_forget(struct op_wall *wall, uint64_t time)
{
	for (size_t i = wall->ongoing.len; i--;)
		if (wall->ongoing.at[i].value.counted_until < time)
			op_map_remove(&wall->ongoing, wall->ongoing.at[i].key);
}

void op_wall_free(struct op_wall *wall)
{
	op_map_free(&wall->ongoing);
	op_vec_free(&wall->chain);
}
