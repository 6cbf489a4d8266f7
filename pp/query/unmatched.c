// A misspelt filter keeps nothing or drops nothing, and either can pass for an answer.
#include "pp/query/unmatched.h"

#include <inttypes.h>

#include "libop/base/buffer.h"
#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "pp/query/calls.h"
#include "pp/query/focus.h"
#include "pp/query/match.h"
#include "pp/query/names.h"
#include "pp/query/range.h"
#include "pp/query/select.h"

#define MOST_LISTED 6

// What there is to match, each with how much it deserves to be listed.
struct candidates {
	struct OP_MAP(const char *, uint64_t) names;
	struct op_pool pool;
};

static void candidates_free(struct candidates *candidates)
{
	op_map_free(&candidates->names);
	op_pool_free(&candidates->pool);
}

static void add_candidate(struct candidates *candidates, const char *name, uint64_t merit)
{
	if (name)
		*op_map_slot(&candidates->names, op_pool_intern(&candidates->pool, name)) += merit;
}

struct ranked_name {
	const char *name;
	bool resembles;
	uint64_t merit;
};

static int best_first(const void *left, const void *right, OP_UNUSED void *context)
{
	const struct ranked_name *a = left, *b = right;
	return OP_COMPARE(b->resembles, a->resembles)
		       ?: OP_COMPARE(b->merit, a->merit) ?: strcmp(a->name, b->name);
}

// The names that contain @item are listed first.
static void warn(const char *filter, const char *item, const char *plural,
		 const struct candidates *candidates)
{
	op_autovec struct OP_VEC(struct ranked_name) ranked = { 0 };
	op_each(entry, &candidates->names)
		op_vec_push(&ranked, { entry->key, strcasestr(entry->key, item), entry->value });
	op_vec_sort(&ranked, best_first, NULL);
	op_autovec struct op_buffer list = { 0 };
	for (size_t i = 0; i < OP_MIN(ranked.len, MOST_LISTED); i++)
		op_buffer_printf(&list, "%s%.100s", i ? ", " : "", ranked.at[i].name);
	if (ranked.len > MOST_LISTED)
		op_buffer_printf(&list, " and %zu more", ranked.len - MOST_LISTED);
	if (ranked.len)
		op_warn("%s%s matches nothing; the %s are %s", filter, item, plural,
			op_buffer_text(&list));
	else
		op_warn("%s%s matches nothing; no %s were recorded", filter, item, plural);
}

static void check_image(struct op_query *query, enum op_tag tag, const char *item)
{
	const struct op_profile *profile = &query->profile;
	for (uint32_t i = 0; i < profile->images.len; i++)
		if (op_item_matches_image(query, item, i))
			return;
	op_autofree uint64_t *frames = op_calloc(profile->images.len, sizeof(uint64_t));
	op_each(frame, &profile->frames)
		frames[frame->key.image]++;
	op_scoped(candidates_free) struct candidates images = { 0 };
	for (uint32_t i = 0; i < profile->images.len; i++)
		add_candidate(&images, op_profile_image(profile, i)->name, frames[i]);
	warn(op_tag_prefix(tag), item, "images", &images);
}

// A list of these is a choice of alternatives, so it is enough that one of its items matches.
static void check_list(const struct op_query *query, enum op_tag tag, const char *plural,
		       const struct candidates *candidates)
{
	const struct op_spec *spec = query->spec;
	for (size_t i = 0; i < spec->items[tag].len; i++) {
		op_autofree char *number = spec->numbers[tag].len
						   ? op_format("%" PRIu64, spec->numbers[tag].at[i])
						   : NULL;
		op_each(entry, &candidates->names)
			if (op_item_matches(tag, number ?: spec->items[tag].at[i], entry->key))
				return;
	}
	op_autofree char *items = op_text_join(&spec->items[tag], ",");
	warn(op_tag_prefix(tag), items, plural, candidates);
}

static void check_tasks(const struct op_query *query, enum op_tag tag, const char *plural)
{
	if (!query->spec->items[tag].len)
		return;
	op_scoped(candidates_free) struct candidates names = { 0 };
	op_each(entry, &query->profile.tasks) {
		uint32_t id = tag == OP_TAG_TID ? entry->key.tid : entry->key.tgid;
		if (tag != OP_TAG_TID && tag != OP_TAG_TGID)
			add_candidate(&names, op_task_name(query, tag, &entry->key), 1);
		else if (id != OP_NONE)
			add_candidate(&names, op_pool_format(&names.pool, "%" PRIu32, id), 1);
	}
	check_list(query, tag, plural, &names);
}

static void check_events(const struct op_query *query)
{
	op_scoped(candidates_free) struct candidates events = { 0 };
	op_each(entry, &query->profile.events) {
		add_candidate(&events, entry->value.event.name, 1);
		add_candidate(&events, entry->value.event.asked_name, 0);
	}
	if (query->spec->items[OP_TAG_EVENT].len)
		check_list(query, OP_TAG_EVENT, "events", &events);
}

static void check_time(const struct op_query *query)
{
	const struct op_spec *spec = query->spec;
	if (!spec->items[OP_TAG_TIME].len)
		return;
	struct op_slice range = op_range_resolve(&query->profile, spec->from, spec->to);
	op_each(slice, &query->profile.slices)
		if (range.start <= slice->key.start && slice->key.start < range.end)
			return;
	struct op_slice all = op_profile_duration(&query->profile);
	op_autofree char *start = op_local_time_text(all.start), *end = op_local_time_text(all.end);
	if (query->profile.slices.len)
		op_warn("time:%s matches nothing; the profile lasts %.1f s, from %s to %s",
			spec->items[OP_TAG_TIME].at[0], (double)(all.end - all.start) / OP_SECOND,
			start, end);
	else
		op_warn("time:%s matches nothing; no times were recorded",
			spec->items[OP_TAG_TIME].at[0]);
}

// The functions that a report could show, with the samples of each.
struct functions OP_MAP(uint32_t, uint64_t);

static void list_functions(struct op_query *query, struct functions *functions)
{
	const struct op_profile *profile = &query->profile;
	op_autofree bool *seen = op_calloc(profile->frames.len, sizeof(bool));
	op_each(count, &query->counts)
		*op_map_slot(functions, op_query_function_at(query, count->stack)) +=
			count->samples;
	const struct op_counts *lists[] = { &query->counts, &profile->arcs };
	for (size_t i = 0; i < OP_ARRAY_LEN(lists) && (query->grain & OP_NEEDS_CALLERS); i++)
		op_each(count, lists[i])
			for (uint32_t at = count->stack; at < OP_TRUNCATED && !seen[at];
			     at = op_profile_frame(profile, at)->caller) {
				seen[at] = true;
				op_map_intern(functions, op_query_function_at(query, at));
			}
}

static void warn_of_function(struct op_query *query, const char *filter, const char *item,
			     const struct functions *functions)
{
	op_scoped(candidates_free) struct candidates names = { 0 };
	op_each(function, functions)
		add_candidate(&names, op_query_function_label(query, function->key),
			      function->value);
	warn(filter, item, "functions", &names);
}

// Where inlined functions are rows, -i and -e know them too.
static bool is_inlined(struct op_query *query, const char *name)
{
	if (!(query->grain & OP_NEEDS_UNNAMED))
		return false;
	op_autofree bool *seen = op_calloc(query->profile.frames.len, sizeof(bool));
	op_each(count, &query->counts) {
		for (uint32_t at = count->stack; at < OP_TRUNCATED && !seen[at];) {
			struct op_calls calls = op_query_calls(query, at);
			op_each(call, &calls)
				if (op_streq(call->name, name))
					return true;
			seen[at] = true;
			at = query->grain & OP_NEEDS_CALLERS
				     ? op_profile_frame(&query->profile, at)->caller
				     : OP_NONE;
		}
	}
	return false;
}

static void check_symbols(struct op_query *query, const char *filter, const struct op_strings *list)
{
	op_automap struct functions functions = { 0 };
	if (list->len)
		list_functions(query, &functions);
	op_each(item, list) {
		bool found = !functions.len; // Then something else has matched nothing.
		for (size_t i = 0; i < functions.len && !found; i++)
			found = op_query_function_is(query, functions.at[i].key, *item);
		if (!found && !is_inlined(query, *item))
			warn_of_function(query, filter, *item, &functions);
	}
}

static struct op_error *check_patterns(struct op_query *query, const char *filter,
				       const struct op_patterns *patterns)
{
	op_autovec struct op_name_uses uses = { 0 };
	op_focus_list_names(op_selector_focus(query->selector), &uses);
	op_each(pattern, patterns) {
		bool found =
			!uses.len && !pattern->invalid; // Then something else has matched nothing.
		for (size_t i = 0; i < uses.len && !found; i++)
			found = op_pattern_matches(pattern, uses.at[i].name);
		if (found)
			continue;
		if (pattern->invalid)
			return op_error_hint(op_error_new("%s", pattern->invalid),
					     "It is a regular expression: put a backslash before "
					     "( ) [ ] * + ? where they are part of the name.");
		op_scoped(candidates_free) struct candidates names = { 0 };
		op_each(use, &uses)
			add_candidate(&names, use->name, use->frames);
		warn(filter, pattern->text, "functions", &names);
	}
	return NULL;
}

// "input:a input:b" looks like both, and is the last alone.
static void check_replaced(const struct op_spec *spec)
{
	for (enum op_tag tag = 0; tag < OP_TAG_NONE; tag++)
		if (spec->replaced[tag])
			op_warn("%s is given more than once, and only the last counts%s",
				op_tag_prefix(tag),
				op_tag_takes_list(tag) ? "; for several, join them with commas"
						       : "");
}

struct op_error *op_query_check_filters(struct op_query *query)
{
	check_replaced(query->spec);
	static const enum op_tag of_images[] = { OP_TAG_IMAGE, OP_TAG_LIB_IMAGE,
						 OP_TAG_IMAGE_EXCLUDE, OP_TAG_NONE };
	for (size_t i = 0; i < OP_ARRAY_LEN(of_images); i++)
		op_each(item, &query->spec->items[of_images[i]])
			check_image(query, of_images[i], *item);
	check_events(query);
	check_tasks(query, OP_TAG_TGID, "processes");
	check_tasks(query, OP_TAG_TID, "threads");
	check_tasks(query, OP_TAG_COMM, "threads' names");
	check_tasks(query, OP_TAG_CGROUP, "cgroups");
	check_tasks(query, OP_TAG_CONTAINER, "containers");
	check_tasks(query, OP_TAG_HOST, "hosts");
	check_time(query);
	OP_TRY(check_patterns(query, "--focus=", &query->options->focus));
	OP_TRY(check_patterns(query, "--ignore=", &query->options->ignore));
	check_symbols(query, "--include-symbols=", &query->options->include_symbols);
	check_symbols(query, "--exclude-symbols=", &query->options->exclude_symbols);
	return NULL;
}
