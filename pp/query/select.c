// Applying a specification. Each event, task, image and slice is judged once, and not per count.
#include <fnmatch.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "pp/query/stages.h"

enum image_verdict {
	OK_AS_APP = 1,
	OK_AS_LEAF = 2,
	NAMED = 4, // A word without a tag matches it, or there is no such word.
};

struct verdicts {
	bool *events, *tasks, *slices;
	uint8_t *images; // enum image_verdict.
	bool any_image; // No image is ruled out, so frames need not be looked at.
};

static void verdicts_free(struct verdicts *verdicts)
{
	free(verdicts->events);
	free(verdicts->tasks);
	free(verdicts->slices);
	free(verdicts->images);
}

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

// A slice goes by its start, so that ranges which meet share no sample and miss none.
static void judge_slices(const struct op_query *query, bool *verdicts)
{
	uint64_t from = moment_ns(query, query->spec->from, 0);
	uint64_t to = moment_ns(query, query->spec->to, UINT64_MAX);
	uint64_t widest_cut = 0;
	op_each(entry, &query->profile.slices) {
		struct op_slice slice = entry->key;
		*verdicts++ = from <= slice.start && slice.start < to;
		if ((slice.start < from && from < slice.end) ||
		    (slice.start < to && to < slice.end))
			widest_cut = OP_MAX(widest_cut, slice.end - slice.start);
	}
	if (widest_cut >= 2 * OP_SECOND)
		op_warn("time: cuts through a slice of %.0f s, which counts whole where it starts",
			(double)widest_cut / OP_SECOND);
}

static void judge_all(struct op_query *query, struct verdicts *verdicts)
{
	const struct op_profile *profile = &query->profile;
	verdicts->events = op_calloc(profile->events.len, sizeof(bool));
	verdicts->tasks = op_calloc(profile->tasks.len, sizeof(bool));
	verdicts->slices = op_calloc(profile->slices.len, sizeof(bool));
	verdicts->images = op_calloc(profile->images.len, sizeof(uint8_t));
	for (uint32_t i = 0; i < profile->events.len; i++) {
		verdicts->events[i] = judge_event(query->spec, op_profile_event(profile, i));
		if (verdicts->events[i])
			op_vec_push(&query->events, i);
	}
	for (uint32_t i = 0; i < profile->tasks.len; i++)
		verdicts->tasks[i] = judge_task(query, op_profile_task(profile, i));
	verdicts->any_image = !query->options->exclude_dependent;
	for (uint32_t i = 0; i < profile->images.len; i++) {
		verdicts->images[i] = judge_image(query, i);
		verdicts->any_image &= verdicts->images[i] == (OK_AS_APP | OK_AS_LEAF | NAMED);
	}
	judge_slices(query, verdicts->slices);
}

static bool keeps(const struct op_query *query, const struct verdicts *verdicts,
		  const struct op_count *count, uint32_t frame)
{
	if (!count->samples || !verdicts->events[count->event] || !verdicts->tasks[count->task] ||
	    !allows_number(query->spec, OP_TAG_CPU, count->cpu, count->cpu != OP_NO_CPU))
		return false;
	if (query->spec->items[OP_TAG_TIME].len &&
	    (count->slice == OP_NONE || !verdicts->slices[count->slice]))
		return false;
	if (verdicts->any_image)
		return true;
	uint32_t image = op_query_image(query, op_profile_frame(&query->profile, frame)->image);
	uint32_t app = op_query_recorded_app(query, count->task, image);
	unsigned as_app = verdicts->images[app], as_leaf = verdicts->images[image];
	return (as_app & OK_AS_APP) && (as_leaf & OK_AS_LEAF) && ((as_app | as_leaf) & NAMED) &&
	       (app == image || !query->options->exclude_dependent);
}

// OProfile filed an arc under its caller's image, so that is what selects it.
static void filter(struct op_query *query, const struct verdicts *verdicts,
		   struct op_counts *counts, bool by_caller)
{
	size_t kept = 0;
	op_each(count, counts) {
		const struct op_frame *leaf = op_profile_frame(&query->profile, count->stack);
		bool step = by_caller && op_frame_has_caller(leaf);
		if (keeps(query, verdicts, count, step ? leaf->caller : count->stack))
			counts->at[kept++] = *count;
	}
	counts->len = kept;
}

void op_query_select(struct op_query *query)
{
	op_scoped(verdicts_free) struct verdicts verdicts = { 0 };
	judge_all(query, &verdicts);
	filter(query, &verdicts, &query->profile.counts, false);
	filter(query, &verdicts, &query->profile.arcs, true);
}
