// Applying a specification. Each event, task, image and slice is judged once, and not per count.
#include "pp/query/select.h"

#include <fnmatch.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "pp/query/names.h"

enum image_verdict {
	OK_AS_APP = 1,
	OK_AS_LEAF = 2,
	NAMED = 4, // A word without a tag matches it, or there is no such word.
};

struct op_selector {
	struct op_query *query;
	struct OP_VEC(bool) events, tasks;
	struct OP_VEC(uint8_t) images; // enum image_verdict.
	bool any_image; // No image is ruled out.
	bool by_symbol;
	bool timed;
	struct op_slice range; // If @timed.
	bool saw_samples;
};

typedef bool match_fn(const char *pattern, const char *name);

// A name selects itself, even "[vdso]" or "kworker/0:1*"; only then is it taken as a pattern.
static bool match_name(const char *pattern, const char *name)
{
	if (op_streq(pattern, name) || fnmatch(pattern, name, 0) == 0)
		return true;
	op_autofree char *as_shown = op_text_printable(name, "");
	op_autofree char *as_in_json = op_text_printable(name, OP_CONTROL_CHARACTERS);
	return op_streq(pattern, as_shown) || op_streq(pattern, as_in_json);
}

static bool match_cgroup(const char *pattern, const char *name)
{
	op_autofree char *path = op_path_join("/", pattern);
	op_autofree char *below = op_path_join(path, "*");
	size_t length = strlen(path);
	if (length > 1 && path[length - 1] == '/')
		path[length - 1] = '\0';
	const char *rest = op_text_after(name, path); // Unit names have backslashes.
	return (rest && *rest == '/') || match_name(path, name) || match_name(below, name);
}

// Runtimes show the first 12 digits of an id.
static bool match_container(const char *pattern, const char *name)
{
	bool abbreviated = strlen(pattern) >= 12 && !op_text_after(name, "mnt:");
	return match_name(pattern, name) || (abbreviated && op_text_after(name, pattern));
}

static bool any_match(const struct op_strings *patterns, match_fn *match, const char *name)
{
	op_each(pattern, patterns)
		if (name && match(*pattern, name))
			return true;
	return false;
}

static bool allows_name(const struct op_spec *spec, enum op_tag tag, match_fn *match,
			const char *name)
{
	return !spec->items[tag].len || any_match(&spec->items[tag], match, name);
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
	return (allows_name(spec, OP_TAG_EVENT, op_streq, event->name) ||
		allows_name(spec, OP_TAG_EVENT, op_streq, event->asked_name)) &&
	       (allows_number(spec, OP_TAG_EVENT_COUNT, event->count, true) ||
		allows_number(spec, OP_TAG_EVENT_COUNT, event->asked_count, event->asked_name)) &&
	       allows_number(spec, OP_TAG_UNIT_MASK, event->unit_mask, true);
}

static bool judge_task(const struct op_query *query, const struct op_task *task)
{
	const struct op_spec *spec = query->spec;
	return allows_number(spec, OP_TAG_TID, task->tid, task->tid != OP_NONE) &&
	       allows_number(spec, OP_TAG_TGID, task->tgid, task->tgid != OP_NONE) &&
	       allows_name(spec, OP_TAG_COMM, match_name, task->comm) &&
	       allows_name(spec, OP_TAG_CGROUP, match_cgroup, task->cgroup) &&
	       allows_name(spec, OP_TAG_CONTAINER, match_container, task->container) &&
	       allows_name(spec, OP_TAG_HOST, match_name,
			   op_query_origin(query, task->origin)->host);
}

static bool image_matches(struct op_query *query, enum op_tag tag, uint32_t image, bool if_empty)
{
	const struct op_strings *patterns = &query->spec->items[tag];
	if (!patterns->len)
		return if_empty;
	return any_match(patterns, match_name, op_profile_image(&query->profile, image)->name) ||
	       any_match(patterns, match_name, op_query_image_label(query, image));
}

static uint8_t judge_image(struct op_query *query, uint32_t image)
{
	if (image_matches(query, OP_TAG_IMAGE_EXCLUDE, image, false))
		return 0;
	enum op_mode mode = op_profile_image(&query->profile, image)->mode;
	bool as_leaf = image_matches(query, OP_TAG_LIB_IMAGE, image, true) &&
		       allows_number(query->spec, OP_TAG_MODE, mode, true);
	return (image_matches(query, OP_TAG_IMAGE, image, true) ? OK_AS_APP : 0) |
	       (as_leaf ? OK_AS_LEAF : 0) |
	       (image_matches(query, OP_TAG_NONE, image, true) ? NAMED : 0);
}

static uint64_t moment_ns(const struct op_query *query, struct op_moment moment, uint64_t if_open)
{
	if (moment.kind == OP_MOMENT_FROM_START)
		return query->start + OP_MIN(moment.ns, UINT64_MAX - query->start);
	return moment.kind == OP_MOMENT_OPEN ? if_open : moment.ns;
}

static void find_range(struct op_selector *selector)
{
	const struct op_query *query = selector->query;
	uint64_t from = moment_ns(query, query->spec->from, 0);
	uint64_t to = moment_ns(query, query->spec->to, UINT64_MAX);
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
	selector->range = (struct op_slice){ from, to };
}

// A slice goes by its start, so that ranges which meet share no sample and miss none.
static bool is_in_range(const struct op_selector *selector, uint32_t slice)
{
	if (slice == OP_NONE)
		return false;
	uint64_t start = op_profile_slice(&selector->query->profile, slice)->start;
	return selector->range.start <= start && start < selector->range.end;
}

static bool keeps_run(const struct op_selector *selector, const struct op_count *count)
{
	return selector->events.at[count->event] && selector->tasks.at[count->task] &&
	       allows_number(selector->query->spec, OP_TAG_CPU, count->cpu,
			     count->cpu != OP_NO_CPU) &&
	       (!selector->timed || is_in_range(selector, count->slice));
}

static bool keeps_image(const struct op_selector *selector, uint32_t task, uint32_t frame)
{
	const struct op_query *query = selector->query;
	if (selector->any_image)
		return true;
	uint32_t image = op_query_image(query, op_profile_frame(&query->profile, frame)->image);
	uint32_t app = op_query_recorded_app(query, task, image);
	unsigned as_app = selector->images.at[app], as_leaf = selector->images.at[image];
	return (as_app & OK_AS_APP) && (as_leaf & OK_AS_LEAF) && ((as_app | as_leaf) & NAMED) &&
	       (app == image || !query->options->exclude_dependent);
}

static bool keeps_leaf(const struct op_selector *selector, const struct op_count *count)
{
	struct op_query *query = selector->query;
	return keeps_image(selector, count->task, count->stack) &&
	       (!selector->by_symbol ||
		op_query_function_wanted(query, op_query_function_at(query, count->stack)));
}

// OProfile filed an arc under its caller's image, so that is what selects it.
static void filter_arcs(const struct op_selector *selector, struct op_profile *profile)
{
	size_t kept = 0;
	op_each(arc, &profile->arcs) {
		const struct op_frame *callee = op_profile_frame(profile, arc->stack);
		uint32_t frame = op_frame_has_caller(callee) ? callee->caller : arc->stack;
		if (arc->samples && keeps_run(selector, arc) &&
		    keeps_image(selector, arc->task, frame))
			profile->arcs.at[kept++] = *arc;
	}
	profile->arcs.len = kept;
}

struct op_selector *op_selector_new(struct op_query *query)
{
	struct op_selector *selector = op_new(struct op_selector);
	selector->query = query;
	selector->any_image = !query->options->exclude_dependent;
	return selector;
}

void op_selector_update(struct op_selector *selector)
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
		selector->any_image &= selector->images.at[i] == (OK_AS_APP | OK_AS_LEAF | NAMED);
	}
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

void op_selector_free(struct op_selector *selector)
{
	op_vec_free(&selector->events);
	op_vec_free(&selector->tasks);
	op_vec_free(&selector->images);
	free(selector);
}

struct scan {
	const struct op_selector *selector;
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

static void select_from_run(struct scan *scan, const struct op_counts *run)
{
	const struct op_selector *selector = scan->selector;
	if (!keeps_run(selector, run->at))
		return;
	if (!selector->any_image || selector->by_symbol) {
		scan->kept.len = 0;
		op_each(count, run)
			if (keeps_leaf(selector, count))
				op_vec_push(&scan->kept, *count);
		run = &scan->kept;
	}
	if (!run->len)
		return;
	if (run->at->slice != OP_NONE)
		extend(&scan->span, *op_profile_slice(&selector->query->profile, run->at->slice));
	scan->visit(scan->context, run);
}

static void select_from(void *scan, const struct op_counts *counts)
{
	for (size_t first = 0, end = 0; first < counts->len; first = end) {
		while (end < counts->len && op_count_same_run(&counts->at[end], &counts->at[first]))
			end++;
		select_from_run(scan, &(struct op_counts){ counts->at + first, end - first });
	}
}

void op_query_scan(struct op_query *query, op_counts_fn *visit, void *context)
{
	struct op_selector *selector = query->selector;
	struct scan scan = { selector, visit, context };
	select_from(&scan, &query->profile.counts);
	bool any_packed = op_packed_segments_scan(&query->packed, &query->profile,
						  selector->timed ? &selector->range : NULL,
						  select_from, &scan);
	selector->saw_samples = any_packed || query->profile.counts.len;
	query->span = scan.span;
	op_vec_free(&scan.kept);
}
