/*
 * The periods and processes are chosen from the query's first, coarse look at the counts. A second
 * pass then queues each count under its block and place. Whenever the queue is full it is sorted,
 * and equal neighbours are added up. Counts are stored roughly in the order of time, so few blocks
 * are split between two queues, and no count costs a look-up in a large table.
 */
#include "pp/query/overview.h"

#include <inttypes.h>

#include "libop/base/buffer.h"
#include "libop/base/file.h"
#include "libop/base/radix.h"
#include "pp/query/fold.h"
#include "pp/query/select.h"

#define QUEUE_SIZE ((size_t)3 << 18)
#define SAMPLES_AT_FULL_DETAIL 5000000
#define COARSEST 6 // Periods are made at most so many times longer.

// A frame has one place below each root, which is a tuple of the keys above the stack.
struct known_place {
	uint32_t root; // Plus 1; 0 until the frame is met.
	uint32_t place;
};

struct pass {
	struct op_overview *overview;
	op_overview_fn *visit;
	void *context;
	struct op_tuples roots;
	struct OP_MAP(const char *, uint32_t) files; // By recorded path; plus 1.

	/* Of the side that is being read. */
	enum op_side side;
	struct op_query *query;
	uint64_t start;
	struct OP_VEC(uint32_t) processes; // By task; plus 1.
	struct OP_VEC(struct known_place) places; // By frame.

	struct OP_MAP(struct op_overview_key, bool) keys;
	struct op_sorter queue; // By key and place; an item's index is in @amounts.
	struct OP_VEC(struct op_amount) amounts;
	struct op_overview_block block;
};

static void pass_free(struct pass *pass)
{
	op_tuples_free(&pass->roots);
	op_map_free(&pass->files);
	op_vec_free(&pass->processes);
	op_vec_free(&pass->places);
	op_map_free(&pass->keys);
	op_sorter_free(&pass->queue);
	op_vec_free(&pass->amounts);
	op_vec_free(&pass->block.cells);
}

// Nearly every sample of a short period is a cell of its own. In a long one, stacks repeat.
static size_t affordable_periods(const struct op_comparison *comparison, size_t most)
{
	uint64_t samples = 0;
	for (enum op_side side = comparison->first; side < OP_SIDES; side++)
		op_each(count, &comparison->query[side]->counts)
			samples += count->samples;
	return most / OP_MIN(samples / SAMPLES_AT_FULL_DETAIL + 1, COARSEST);
}

// A period is a whole number of the longest slice, so that none is empty by accident.
static void choose_periods(struct op_overview *overview, size_t most)
{
	const struct op_comparison *comparison = &overview->comparison;
	uint64_t longest = 1, duration = 0;
	for (enum op_side side = comparison->first; side < OP_SIDES; side++) {
		const struct op_time_span *span = &comparison->query[side]->span;
		longest = OP_MAX(longest, span->longest);
		duration = OP_MAX(duration, span->last - span->first);
	}
	overview->period = longest * (duration / longest / most + 1);
	for (enum op_side side = comparison->first; side < OP_SIDES; side++) {
		const struct op_time_span *span = &comparison->query[side]->span;
		if (span->longest)
			overview->periods[side] = (span->last - span->first) / overview->period + 1;
	}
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
static void choose_processes(struct op_pids *tgids, const struct op_query *query, size_t most)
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
		*op_map_slot(tgids, all.at[i].tgid) = true;
}

static uint32_t find_process(struct pass *pass, uint32_t index)
{
	uint32_t *known = &pass->processes.at[index];
	if (*known)
		return *known - 1;
	const struct op_task *task = op_profile_task(&pass->query->profile, index);
	const char *host = op_query_origin(pass->query, task->origin)->host;
	op_autovec struct op_buffer name = { 0 };
	op_buffer_printf(&name, "%s", task->process ?: task->comm ?: "[unknown]");
	if (op_map_find(&pass->overview->tgids, task->tgid))
		op_buffer_printf(&name, " (%" PRIu32 ")", task->tgid);
	if (pass->overview->tgids.len && pass->query->profile.origins.len > 1 && host)
		op_buffer_printf(&name, " on %s", host);
	const char *kept = op_pool_intern(&pass->overview->stacks.pool, op_buffer_text(&name));
	*known = op_map_intern(&pass->overview->processes, kept) + 1;
	return *known - 1;
}

// One header may be "a/../x.h" in one compilation unit, and "b/../x.h" in the next.
static uint32_t find_file(struct pass *pass, const char *recorded)
{
	uint32_t *known = op_map_slot(&pass->files, recorded);
	if (!*known) {
		op_autofree char *path = *recorded == '/' ? op_path_resolve(recorded) : NULL;
		const char *kept = op_pool_intern(&pass->overview->stacks.pool, path ?: recorded);
		*known = op_map_intern(&pass->overview->files, kept) + 1;
	}
	return *known - 1;
}

static uint32_t find_place(struct pass *pass, const struct op_count *count)
{
	struct op_overview *overview = pass->overview;
	uint32_t node = op_stack_tree_add(&overview->stacks, pass->side, count);
	if (!overview->request.lines)
		return node;
	struct op_value line = op_key_value(pass->query, OP_KEY_LINE, count);
	struct op_overview_site site = { node, OP_NONE };
	if (line.type == OP_VALUE_LINE) {
		uint32_t file = find_file(pass, line.text);
		site.line = op_map_intern(&overview->lines, { line.number, file });
	}
	return op_map_intern(&overview->sites, site);
}

static void empty_queue(struct pass *pass)
{
	struct op_overview_block *block = &pass->block;
	op_sorter_sort(&pass->queue);
	op_each(item, &pass->queue.items) {
		uint32_t key = (uint32_t)(item->key >> 32), place = (uint32_t)item->key;
		if (!block->cells.len || op_vec_last(&block->cells)->place != place)
			op_vec_push(&block->cells, { .place = place });
		op_amount_add(&op_vec_last(&block->cells)->amount, pass->amounts.at[item->index]);
		if (item == op_vec_last(&pass->queue.items) || item[1].key >> 32 != key) {
			block->key = pass->keys.at[key].key;
			pass->visit(pass->context, block);
			block->cells.len = 0;
		}
	}
	pass->queue.items.len = pass->amounts.len = 0;
	op_map_clear(&pass->keys);
}

static struct op_overview_key key_of(struct pass *pass, uint32_t pair, const struct op_count *count)
{
	const struct op_profile *profile = &pass->query->profile;
	struct op_overview_key key = { pair, pass->side, find_process(pass, count->task), OP_NONE,
				       OP_NONE };
	if (op_event_unit(op_profile_event(profile, count->event)) == OP_UNIT_WALL_NS)
		key.state = count->attributes.state;
	if (count->slice != OP_NONE)
		key.period = (op_profile_slice(profile, count->slice)->start - pass->start) /
			     pass->overview->period;
	return key;
}

static void add_run(void *context, const struct op_counts *run)
{
	struct pass *pass = context;
	const struct op_profile *profile = &pass->query->profile;
	uint32_t pair = op_comparison_pair(&pass->overview->comparison, pass->side, run->at->event);
	if (pair == OP_NONE)
		return;
	uint64_t key = op_map_intern(&pass->keys, key_of(pass, pair, run->at));
	uint32_t root = op_tuples_find(&pass->roots, pass->side, run->at, OP_INNERMOST) + 1;
	bool *has_callers = &pass->overview->has_callers.at[pair];
	op_each(count, run) {
		if (!count->samples)
			continue;
		struct known_place *known = &pass->places.at[count->stack];
		if (known->root != root)
			*known = (struct known_place){ root, find_place(pass, count) };
		*has_callers =
			*has_callers || op_profile_frame(profile, count->stack)->caller != OP_NONE;
		op_vec_push(&pass->queue.items, { key << 32 | known->place, pass->amounts.len });
		op_vec_push(&pass->amounts, op_amount_of(count));
	}
	if (pass->amounts.len >= QUEUE_SIZE)
		empty_queue(pass);
}

static void add_side(struct pass *pass, enum op_side side)
{
	pass->side = side;
	pass->query = pass->overview->comparison.query[side];
	pass->start = pass->query->span.first;
	pass->processes.len = pass->places.len = 0;
	op_vec_extend(&pass->processes, pass->query->profile.tasks.len);
	op_vec_extend(&pass->places, pass->query->profile.frames.len);
	op_query_scan(pass->query, add_run, pass);
	empty_queue(pass);
}

struct op_error *op_overview_plan(struct op_overview *overview,
				  const struct op_overview_request *request)
{
	struct op_query *baseline = request->view.baseline, *query = request->view.query;
	overview->request = *request;
	if (baseline) { // Two sides have no pids in common, and match files by their functions.
		op_query_fold(baseline, OP_NEEDS_FUNCTION | OP_NEEDS_CALLERS);
		op_query_fold(query, OP_NEEDS_FUNCTION | OP_NEEDS_CALLERS);
	} else {
		choose_processes(&overview->tgids, query, request->max_processes);
	}
	OP_TRY(op_comparison_init(&overview->comparison, baseline, query));
	choose_periods(overview, affordable_periods(&overview->comparison, request->max_periods));
	return NULL;
}

void op_overview_read(struct op_overview *overview, op_overview_fn *visit, void *context)
{
	const struct op_keys *keys = &overview->request.view.stack_keys;
	op_scoped(pass_free) struct pass pass = {
		overview, visit, context, { &overview->comparison, op_keys_filter(keys, false) }
	};
	op_vec_extend(&overview->has_callers, overview->comparison.pairs.len);
	op_stack_tree_init(&overview->stacks, &overview->comparison, keys, false);
	for (enum op_side side = overview->comparison.first; side < OP_SIDES; side++)
		add_side(&pass, side);
	op_stack_tree_finish(&overview->stacks);
}

void op_overview_free(struct op_overview *overview)
{
	op_stack_tree_free(&overview->stacks);
	op_map_free(&overview->tgids);
	op_map_free(&overview->processes);
	op_map_free(&overview->sites);
	op_map_free(&overview->lines);
	op_map_free(&overview->files);
	op_vec_free(&overview->has_callers);
	op_comparison_free(&overview->comparison);
}
