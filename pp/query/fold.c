/*
 * Adding up the selected counts by what a report needs, so that memory follows the answer.
 *
 * Of the frames that the report cannot tell apart, the first to be met represents all; likewise for
 * tasks. A count waits at its frame until one of another context comes there. Most wait until the
 * end, and are then named in the order of the frames, which is roughly that of their addresses.
 */
#include "pp/query/fold.h"

#include "libop/model/merge.h"
#include "pp/query/calls.h"
#include "pp/query/names.h"
#include "pp/query/select.h"

struct by_frame {
	uint32_t representative; // Plus 1, or 0 until it is known.
	uint32_t context; // Of its last count: an index in the fold's @contexts.
	uint32_t sum,
		sum_context; // In a representative: the sum that it was last added to, plus 1.
	struct op_amount waiting; // Of that context, and not yet in the sums.
};

struct call {
	uint64_t name, outer;
};

struct fold {
	struct op_query *query;
	unsigned grain;
	struct op_sums sums; // Of this repetition.
	uint32_t earlier_sums; // How many those before it had.
	struct OP_MAP(struct op_count_key, bool) contexts; // The sums' keys, without their stacks.

	struct by_frame *frames;
	bool *truncated; // By frame.
	uint32_t *tasks; // By task: its representative plus 1, or 0.
	/* From what the report sees of a row to its representative plus 1. */
	struct OP_MAP(struct op_frame, uint32_t) seen_frames;
	struct OP_MAP(struct op_task, uint32_t) seen_tasks;

	struct OP_MAP(struct call, bool) calls;
	struct op_u32s sites; // By op_calls.site: an index in @calls plus 1, or 0.
};

static void fold_free(struct fold *fold)
{
	free(fold->frames);
	free(fold->truncated);
	free(fold->tasks);
	op_map_free(&fold->contexts);
	op_map_free(&fold->seen_frames);
	op_map_free(&fold->seen_tasks);
	op_map_free(&fold->calls);
	op_vec_free(&fold->sites);
}

static uint32_t first_seen(uint32_t *slot, uint32_t index)
{
	*slot = *slot ?: index + 1;
	return *slot - 1;
}

// A number for the names of the function at @index and of the calls that are inlined there.
static uint32_t inlined_calls(struct fold *fold, uint32_t index)
{
	struct op_query *query = fold->query;
	struct op_calls calls = op_query_calls(query, index);
	if (calls.site >= fold->sites.len)
		op_vec_extend(&fold->sites, calls.site + 1 - fold->sites.len);
	uint32_t *innermost = &fold->sites.at[calls.site];
	if (*innermost)
		return *innermost;
	op_each(call, &calls) {
		const char *name = fold->grain & OP_NEEDS_UNNAMED
					   ? op_query_call_name(query, index, call)
					   : call->name;
		*innermost = 1 + op_map_intern(&fold->calls, { (uintptr_t)name, *innermost });
	}
	return *innermost;
}

static uint32_t find_frame(struct fold *fold, uint32_t index)
{
	unsigned needs = fold->grain;
	if ((needs & OP_NEEDS_ADDRESS) && (needs & OP_NEEDS_CALLERS))
		return index;
	struct op_frame seen = *op_profile_frame(&fold->query->profile, index);
	if (!(needs & OP_NEEDS_CALLERS))
		seen.caller = fold->truncated[index];
	if (needs & OP_NEEDS_ADDRESS)
		return first_seen(op_map_slot(&fold->seen_frames, seen), index);
	bool is_language =
		op_profile_image(&fold->query->profile, seen.image)->kind == OP_IMAGE_LANGUAGE;
	if (needs & (OP_NEEDS_INLINED | OP_NEEDS_UNNAMED) && !is_language)
		seen.offset = inlined_calls(fold, index);
	else if (op_needs_names(needs))
		seen.offset = op_query_function_at(fold->query, index);
	else
		seen = (struct op_frame){ 0, needs & OP_NEEDS_IMAGE ? seen.image : 0, seen.caller };
	return first_seen(op_map_slot(&fold->seen_frames, seen), index);
}

// The needs as they apply to @task's counts.
static unsigned needs_for(const struct fold *fold, const struct op_task *task)
{
	unsigned needs = fold->grain, merge = fold->query->options->merge;
	if (!(needs & OP_NEEDS_SEPARATED))
		return needs;
	unsigned separate = op_query_origin(fold->query, task->origin)->separate;
	if (separate & OP_SEPARATE_THREAD)
		needs |= (merge & OP_MERGE_TGID ? 0 : OP_NEEDS_TGID) |
			 (merge & OP_MERGE_TID ? 0 : OP_NEEDS_TID);
	if ((separate & OP_SEPARATE_CPU) && !(merge & OP_MERGE_CPU))
		needs |= OP_NEEDS_CPU;
	return needs;
}

static uint32_t find_task(struct fold *fold, uint32_t index, unsigned needs)
{
	if (fold->tasks[index])
		return fold->tasks[index] - 1;
	const struct op_task *task = op_profile_task(&fold->query->profile, index);
	struct op_task seen =
		op_task_anonymous(needs & OP_NEEDS_PROGRAM ? *task : (struct op_task){ 0 });
	if (needs & OP_NEEDS_TGID)
		seen.tgid = task->tgid;
	if (needs & OP_NEEDS_TID)
		seen.tid = task->tid;
	return first_seen(&fold->tasks[index],
			  first_seen(op_map_slot(&fold->seen_tasks, seen), index));
}

static void add_to_sums(struct fold *fold, uint32_t index)
{
	struct by_frame *frame = &fold->frames[index];
	if (!frame->representative)
		frame->representative = 1 + find_frame(fold, index);
	struct by_frame *first = &fold->frames[frame->representative - 1];
	if (first->sum <= fold->earlier_sums || first->sum_context != frame->context) {
		struct op_count_key key = fold->contexts.at[frame->context].key;
		key.stack = frame->representative - 1;
		first->sum = fold->earlier_sums + 1 + op_map_intern(&fold->sums, key);
		first->sum_context = frame->context;
	}
	struct op_sum *sum = &fold->sums.at[first->sum - 1 - fold->earlier_sums].value;
	sum->samples += frame->waiting.samples;
	sum->weight += frame->waiting.weight;
	frame->waiting = (struct op_amount){ 0 };
}

static void add_counts(void *context, const struct op_counts *run)
{
	struct fold *fold = context;
	struct op_count_key key = op_count_key(run->at[0]);
	unsigned needs = needs_for(fold, op_profile_task(&fold->query->profile, key.task));
	key.task = find_task(fold, key.task, needs);
	key.slice = needs & OP_NEEDS_TIME ? key.slice : OP_NONE;
	key.cpu = needs & OP_NEEDS_CPU ? key.cpu : OP_NO_CPU;
	key.attributes.state = needs & OP_NEEDS_STATE ? key.attributes.state : 0;
	key.stack = 0;
	uint32_t number = op_map_intern(&fold->contexts, key);
	op_each(count, run) {
		if (!count->samples)
			continue;
		struct by_frame *frame = &fold->frames[count->stack];
		if (frame->context != number && frame->waiting.samples)
			add_to_sums(fold, count->stack);
		frame->context = number;
		op_amount_add(&frame->waiting, op_amount_of(count));
	}
}

void op_query_fold(struct op_query *query, unsigned grain)
{
	struct op_profile *profile = &query->profile;
	op_scoped(fold_free) struct fold fold = {
		.query = query,
		.grain = grain,
		.frames = op_calloc(profile->frames.len, sizeof(struct by_frame)),
		.truncated = op_profile_find_truncated(profile),
		.tasks = op_calloc(profile->tasks.len, sizeof(uint32_t)),
	};
	query->grain = grain;
	op_vec_free(&query->counts);
	query->run_ends.len = 0;
	for (size_t run = 0; run < op_query_runs(query); run++) {
		op_query_scan_run(query, run, add_counts, &fold);
		for (uint32_t i = 0; i < profile->frames.len; i++)
			if (fold.frames[i].waiting.samples)
				add_to_sums(&fold, i);
		fold.earlier_sums += (uint32_t)fold.sums.len;
		op_autovec struct op_counts sums = op_sums_take(&fold.sums);
		if (run == 0) {
			query->counts = sums;
			sums = (struct op_counts){ 0 };
		}
		op_each(count, &sums)
			op_vec_push(&query->counts, *count);
		op_vec_push(&query->run_ends, query->counts.len);
	}
}

void op_query_resample_wall(struct op_query *query)
{
	op_autofree uint64_t *times = op_calloc(query->profile.events.len, sizeof(*times));
	size_t kept = 0, i = 0;
	op_each(end, &query->run_ends) {
		for (; i < *end; i++) {
			struct op_count count = query->counts.at[i];
			const struct op_event *event =
				op_profile_event(&query->profile, count.event);
			if (op_event_unit(event) == OP_UNIT_WALL_NS &&
			    !(event->flags & OP_EVENT_WEIGHTED)) {
				uint64_t period = op_event_period(event),
					 *time = &times[count.event];
				uint64_t before = (*time + period - 1) / period;
				*time += count.weight;
				count.samples = (*time + period - 1) / period - before;
			}
			if (count.samples)
				query->counts.at[kept++] = count;
		}
		*end = kept;
	}
	query->counts.len = kept;
}
