// Applying a specification. Each event, task, image and slice is judged once, and not per count.
#include "pp/query/select.h"

#include "libop/base/clock.h"
#include "pp/query/calls.h"
#include "pp/query/focus.h"
#include "pp/query/match.h"
#include "pp/query/names.h"
#include "pp/query/range.h"

enum image_verdict {
	OK_AS_APP = 1,
	OK_AS_LEAF = 2,
	NAMED = 4, // A word without a tag matches it, or there is no such word.
	ALLOWED = 8, // It is not excluded, by name or by mode.
};

struct op_selector {
	struct op_query *query;
	struct OP_VEC(bool) events, tasks;
	struct OP_VEC(uint8_t) images; // enum image_verdict.
	bool any_image; // No image is ruled out.
	bool by_symbol, by_stack;
	struct op_focus *focus;
	struct op_u64s unfocused; // By event.
	bool timed;
	struct op_slice range; // If @timed.
	bool saw_samples;
};

static bool allows_name(const struct op_spec *spec, enum op_tag tag, const char *name)
{
	op_each(item, &spec->items[tag])
		if (op_item_matches(tag, *item, name))
			return true;
	return !spec->items[tag].len;
}

static bool allows_number(const struct op_spec *spec, enum op_tag tag, uint64_t number, bool known)
{
	op_each(wanted, &spec->numbers[tag])
		if (known && *wanted == number)
			return true;
	return !spec->numbers[tag].len;
}

static bool judge_event(const struct op_spec *spec, const struct op_event *event)
{
	return (allows_name(spec, OP_TAG_EVENT, event->name) ||
		allows_name(spec, OP_TAG_EVENT, event->asked_name)) &&
	       (allows_number(spec, OP_TAG_EVENT_COUNT, event->count, true) ||
		allows_number(spec, OP_TAG_EVENT_COUNT, event->asked_count, event->asked_name)) &&
	       allows_number(spec, OP_TAG_UNIT_MASK, event->unit_mask, true);
}

static bool judge_task(const struct op_query *query, const struct op_task *task)
{
	static const enum op_tag named[] = { OP_TAG_COMM, OP_TAG_CGROUP, OP_TAG_CONTAINER,
					     OP_TAG_HOST };
	const struct op_spec *spec = query->spec;
	for (size_t i = 0; i < OP_ARRAY_LEN(named); i++)
		if (!allows_name(spec, named[i], op_task_name(query, named[i], task)))
			return false;
	return allows_number(spec, OP_TAG_TID, task->tid, task->tid != OP_NONE) &&
	       allows_number(spec, OP_TAG_TGID, task->tgid, task->tgid != OP_NONE);
}

static bool image_matches(struct op_query *query, enum op_tag tag, uint32_t image, bool if_empty)
{
	op_each(item, &query->spec->items[tag])
		if (op_item_matches_image(query, *item, image))
			return true;
	return if_empty && !query->spec->items[tag].len;
}

static uint8_t judge_image(struct op_query *query, uint32_t image)
{
	if (image_matches(query, OP_TAG_IMAGE_EXCLUDE, image, false))
		return 0;
	enum op_mode mode = op_profile_image(&query->profile, image)->mode;
	bool allowed = allows_number(query->spec, OP_TAG_MODE, mode, true);
	bool as_leaf = image_matches(query, OP_TAG_LIB_IMAGE, image, true);
	return (image_matches(query, OP_TAG_IMAGE, image, true) ? OK_AS_APP : 0) |
	       (as_leaf ? OK_AS_LEAF : 0) | (allowed ? ALLOWED : 0) |
	       (image_matches(query, OP_TAG_NONE, image, true) ? NAMED : 0);
}

static void find_range(struct op_selector *selector)
{
	const struct op_query *query = selector->query;
	struct op_slice range =
		op_range_resolve(&query->profile, query->spec->from, query->spec->to);
	uint64_t from = range.start, to = range.end;
	uint64_t widest_cut = 0;
	op_each(entry, &query->profile.slices) {
		struct op_slice slice = entry->key;
		if ((slice.start < from && from < slice.end) ||
		    (slice.start < to && to < slice.end))
			widest_cut = OP_MAX(widest_cut, slice.end - slice.start);
	}
	if (widest_cut >= 2 * OP_SECOND && !selector->timed)
		op_warn("time: cuts through a slice of %.0f s, which counts whole where it starts",
			(double)widest_cut / OP_SECOND);
	selector->timed = true;
	selector->range = range;
}

// A slice goes by its start, so that ranges which meet share no sample and miss none.
static bool is_in_range(const struct op_selector *selector, uint32_t slice)
{
	if (slice == OP_NONE)
		return false;
	uint64_t start = op_profile_slice(&selector->query->profile, slice)->start;
	return selector->range.start <= start && start < selector->range.end;
}

// By all that a count has besides its stack.
static bool keeps_context(const struct op_selector *selector, const struct op_count *count)
{
	return selector->events.at[count->event] && selector->tasks.at[count->task] &&
	       allows_number(selector->query->spec, OP_TAG_CPU, count->cpu,
			     count->cpu != OP_NO_CPU) &&
	       allows_number(selector->query->spec, OP_TAG_STATE, count->attributes.state, true) &&
	       (!selector->timed || is_in_range(selector, count->slice));
}

static bool keeps_image(const struct op_selector *selector, uint32_t task, uint32_t frame)
{
	const struct op_query *query = selector->query;
	if (selector->any_image)
		return true;
	uint32_t own = op_profile_frame(&query->profile, frame)->image,
		 image = op_query_image(query, own);
	uint32_t app = op_query_recorded_app(query, task, image);
	unsigned as_app = selector->images.at[app], as_leaf = selector->images.at[image];
	return (selector->images.at[own] & ALLOWED) && (as_app & OK_AS_APP) &&
	       (as_leaf & OK_AS_LEAF) && ((as_app | as_leaf) & NAMED) &&
	       (app == image || !query->options->exclude_dependent);
}

// The code that ran decides, whatever --frames shows. But a runtime's image may be asked for by
// name.
static bool keeps_either_image(const struct op_selector *selector, const struct op_count *count,
			       uint32_t shown)
{
	const struct op_query *query = selector->query;
	if (keeps_image(selector, count->task, count->stack))
		return true;
	uint32_t ran = op_profile_frame(&query->profile, count->stack)->image;
	return shown != count->stack && (selector->images.at[ran] & ALLOWED) &&
	       (query->spec->items[OP_TAG_LIB_IMAGE].len || query->spec->items[OP_TAG_NONE].len) &&
	       keeps_image(selector, count->task, shown);
}

static bool keeps_leaf(const struct op_selector *selector, const struct op_count *count,
		       uint32_t shown)
{
	return keeps_either_image(selector, count, shown) &&
	       (!selector->by_symbol || op_query_frame_wanted(selector->query, shown));
}

// OProfile filed an arc under its caller's image, so that is what selects it.
static void filter_arcs(const struct op_selector *selector, struct op_profile *profile)
{
	size_t kept = 0;
	op_each(arc, &profile->arcs) {
		const struct op_frame *callee = op_profile_frame(profile, arc->stack);
		uint32_t frame = op_frame_has_caller(callee) ? callee->caller : arc->stack;
		if (arc->samples && keeps_context(selector, arc) &&
		    keeps_image(selector, arc->task, frame) &&
		    (!selector->by_stack || op_focus_keeps(selector->focus, arc->stack)))
			profile->arcs.at[kept++] = *arc;
	}
	profile->arcs.len = kept;
}

struct op_selector *op_selector_new(struct op_query *query)
{
	struct op_selector *selector = op_new(struct op_selector);
	selector->query = query;
	selector->any_image = !query->options->exclude_dependent;
	selector->by_stack = query->options->focus.len || query->options->ignore.len;
	selector->focus = op_focus_new(query);
	return selector;
}

void op_selector_update(struct op_selector *selector, bool names_changed)
{
	struct op_query *query = selector->query;
	struct op_profile *profile = &query->profile;
	for (uint32_t i = (uint32_t)selector->events.len; i < profile->events.len; i++) {
		op_vec_push(&selector->events,
			    judge_event(query->spec, op_profile_event(profile, i)));
		if (selector->events.at[i])
			op_vec_push(&query->events, i);
	}
	for (size_t i = selector->tasks.len; i < profile->tasks.len; i++)
		op_vec_push(&selector->tasks, judge_task(query, op_profile_task(profile, i)));
	for (uint32_t i = (uint32_t)selector->images.len; i < profile->images.len; i++) {
		op_vec_push(&selector->images, judge_image(query, i));
		selector->any_image &=
			selector->images.at[i] == (OK_AS_APP | OK_AS_LEAF | NAMED | ALLOWED);
	}
	if (names_changed)
		op_focus_forget(selector->focus);
	if (query->spec->items[OP_TAG_TIME].len)
		find_range(selector);
	filter_arcs(selector, profile);
}

void op_selector_add_symbols(struct op_selector *selector)
{
	selector->by_symbol = true;
}

bool op_selector_saw_samples(const struct op_selector *selector)
{
	return selector->saw_samples;
}

const struct op_focus *op_selector_focus(const struct op_selector *selector)
{
	return selector->focus;
}

uint64_t op_selector_unfocused(const struct op_selector *selector, uint32_t event)
{
	return selector->unfocused.at[event];
}

void op_selector_free(struct op_selector *selector)
{
	op_focus_free(selector->focus);
	op_vec_free(&selector->unfocused);
	op_vec_free(&selector->events);
	op_vec_free(&selector->tasks);
	op_vec_free(&selector->images);
	free(selector);
}

struct scan {
	struct op_selector *selector;
	op_counts_fn *visit;
	void *context;
	struct op_counts kept;
	struct op_time_span span;
};

static void extend(struct op_time_span *span, struct op_slice slice)
{
	span->first = span->longest ? OP_MIN(span->first, slice.start) : slice.start;
	span->last = OP_MAX(span->last, slice.start);
	span->end = OP_MAX(span->end, slice.end);
	span->longest = OP_MAX(span->longest, OP_MAX(slice.end - slice.start, 1));
}

// Only -i and -e see a stack as --frames leaves it.
static void keep_by_stack(struct scan *scan, const struct op_counts *counts)
{
	struct op_selector *selector = scan->selector;
	scan->kept.len = 0;
	op_each(count, counts) {
		struct op_count shown = *count;
		shown.stack = op_frame_filter_apply(&selector->query->frame_filter, count->stack);
		if (!keeps_leaf(selector, count, shown.stack))
			continue;
		selector->unfocused.at[count->event] += count->weight;
		if (!selector->by_stack || op_focus_keeps(selector->focus, count->stack))
			op_vec_push(&scan->kept, shown);
	}
}

// @counts differ only in their stacks.
static void select_from_alike(struct scan *scan, const struct op_counts *counts)
{
	const struct op_selector *selector = scan->selector;
	const struct op_query *query = selector->query;
	if (!keeps_context(selector, counts->at))
		return;
	if (!selector->any_image || selector->by_symbol || selector->by_stack ||
	    query->frame_filter.changes_stacks) {
		keep_by_stack(scan, counts);
		counts = &scan->kept;
	}
	if (!counts->len)
		return;
	if (counts->at->slice != OP_NONE)
		extend(&scan->span, *op_profile_slice(&query->profile, counts->at->slice));
	scan->visit(scan->context, counts);
}

static void select_from(void *scan, const struct op_counts *counts)
{
	for (size_t first = 0, end = 0; first < counts->len; first = end) {
		while (end < counts->len && op_count_same_run(&counts->at[end], &counts->at[first]))
			end++;
		select_from_alike(scan, &(struct op_counts){ counts->at + first, end - first });
	}
}

void op_query_scan_run(struct op_query *query, size_t run, op_counts_fn *visit, void *context)
{
	struct op_selector *selector = query->selector;
	struct scan scan = { selector, visit, context };
	struct op_run_end start = { 0 }, end = { query->profile.counts.len, query->packed.len };
	if (query->runs.len)
		end = query->runs.at[run];
	if (run > 0) {
		start = query->runs.at[run - 1];
		scan.span = query->span;
	} else {
		selector->unfocused.len = 0;
		op_vec_extend(&selector->unfocused, selector->events.len);
	}

	if (end.counts > start.counts) {
		select_from(&scan, &(struct op_counts){ query->profile.counts.at + start.counts,
							end.counts - start.counts });
		selector->saw_samples = true;
	}
	if (end.packed > start.packed) {
		struct op_packed_segments packed = { query->packed.at + start.packed,
						     end.packed - start.packed };
		selector->saw_samples |= op_packed_segments_scan(
			&packed, &query->profile, selector->timed ? &selector->range : NULL,
			select_from, &scan);
	}
	query->span = scan.span;
	op_vec_free(&scan.kept);
}

void op_query_scan(struct op_query *query, op_counts_fn *visit, void *context)
{
	for (size_t run = 0; run < op_query_runs(query); run++)
		op_query_scan_run(query, run, visit, context);
}
