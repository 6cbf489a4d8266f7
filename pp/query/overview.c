// Choosing an overview's periods and processes from a first, coarse look at the counts.
#include "pp/query/overview.h"

#include "pp/query/fold.h"

// A period is a whole number of the longest slice, so that none is empty by accident.
static void choose_periods(struct op_overview *overview, const struct op_view_request *request,
			   size_t most)
{
	const struct op_time_span *after = &request->query->span;
	const struct op_time_span *before = request->baseline ? &request->baseline->span : after;
	uint64_t longest = OP_MAX(before->longest, after->longest);
	uint64_t duration = OP_MAX(before->last - before->first, after->last - after->first);
	overview->period = longest ? longest * (duration / longest / most + 1) : 1;
	overview->periods = longest ? duration / overview->period + 1 : 0;
}

struct process {
	uint32_t tgid;
	uint64_t samples;
};

static int busiest_first(const void *left, const void *right, OP_UNUSED void *context)
{
	const struct process *a = left, *b = right;
	return OP_COMPARE(b->samples, a->samples) ?: OP_COMPARE(a->tgid, b->tgid);
}

// By samples, since the weights of different events cannot be added.
static void choose_processes(struct op_overview *overview, const struct op_query *query,
			     size_t most)
{
	op_automap struct OP_MAP(uint32_t, uint64_t) samples = { 0 };
	op_each(count, &query->counts)
		*op_map_slot(&samples, op_profile_task(&query->profile, count->task)->tgid) +=
			count->samples;
	op_map_remove(&samples, OP_NONE);
	op_autovec struct OP_VEC(struct process) all = { 0 };
	op_each(entry, &samples)
		op_vec_push(&all, { entry->key, entry->value });
	op_vec_sort(&all, busiest_first, NULL);
	for (size_t i = 0; i < OP_MIN(all.len, most); i++)
		*op_map_slot(&overview->tgids, all.at[i].tgid) = true;
}

struct op_error *op_overview_build(struct op_overview *overview, struct op_view_request request,
				   size_t max_periods, size_t max_processes)
{
	choose_periods(overview, &request, max_periods);
	if (!request.baseline) // The two sides of a comparison have names in common, but no pids.
		choose_processes(overview, request.query, max_processes);

	request.stacks = OP_STACKS_NAMED;

	op_keys_add(&request.keys, OP_KEY_PROCESS);
	op_keys_add(&request.keys, OP_KEY_STATE);
	op_keys_add(&request.keys, OP_KEY_PERIOD);
	struct op_grain grain = { op_view_needs(&request), overview->period, &overview->tgids };
	if (request.baseline)
		op_query_fold(request.baseline, grain);
	op_query_fold(request.query, grain);
	return op_view_build(&overview->view, request);
}

void op_overview_free(struct op_overview *overview)
{
	op_view_free(&overview->view);
	op_map_free(&overview->tgids);
}
