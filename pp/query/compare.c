// Matching the events, functions and images of two profiles.
#include "pp/query/compare.h"

#include <inttypes.h>

#include "libop/base/buffer.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "pp/query/names.h"

/* Events */

const struct op_event *op_comparison_event(const struct op_comparison *comparison, uint32_t pair)
{
	return op_profile_event(&comparison->query[OP_AFTER]->profile,
				comparison->pairs.at[pair].event[OP_AFTER]);
}

/** 0 if their weights cannot be compared. Periods may differ, and all clocks measure one thing. */
static int likeness(const struct op_event *a, const struct op_event *b)
{
	const unsigned modes = OP_EVENT_KERNEL | OP_EVENT_USER;
	if (op_streq(a->name, b->name) && a->unit_mask == b->unit_mask)
		return 2 + (a->count == b->count) + 2 * !((a->flags ^ b->flags) & modes);
	return op_event_unit(a) == op_event_unit(b) && op_event_unit(a) != OP_UNIT_EVENTS;
}

/** The selected events, with those that have samples first. Returns how many those are. */
static size_t list_events(const struct op_query *query, struct op_u32s *events)
{
	op_autovec struct op_event_totals totals = { 0 };
	op_query_totals(query, &totals);
	size_t sampled = 0;
	op_each(event, &query->events) {
		size_t place = totals.at[*event].amount.samples ? sampled++ : events->len;
		*op_vec_splice(events, place, 0, 1) = *event;
	}
	return sampled;
}

/** The best of the first profile's @events that is not yet taken; OP_NONE if none will do. */
static uint32_t find_partner(const struct op_comparison *comparison, const struct op_u32s *events,
			     size_t sampled, uint32_t after)
{
	const struct op_event *wanted =
		op_profile_event(&comparison->query[OP_AFTER]->profile, after);
	uint32_t best = OP_NONE;
	int best_likeness = 0;
	for (size_t i = 0; i < events->len && (i < sampled || best == OP_NONE); i++) {
		uint32_t event = events->at[i];
		int alike = likeness(
			op_profile_event(&comparison->query[OP_BEFORE]->profile, event), wanted);
		if (alike > best_likeness &&
		    op_comparison_pair(comparison, OP_BEFORE, event) == OP_NONE) {
			best = event;
			best_likeness = alike;
		}
	}
	return best;
}

static void warn_of_unpaired(const struct op_comparison *comparison, enum op_side side,
			     const struct op_u32s *events, size_t sampled)
{
	for (size_t i = 0; i < sampled; i++)
		if (op_comparison_pair(comparison, side, events->at[i]) == OP_NONE)
			op_warn("%s is left out: only the %s profile has it",
				op_profile_event(&comparison->query[side]->profile, events->at[i])
					->name,
				side == OP_BEFORE ? "first" : "second");
}

static void add_pair(struct op_comparison *comparison, uint32_t before, uint32_t after)
{
	if (before != OP_NONE)
		comparison->pair_of[OP_BEFORE].at[before] = (uint32_t)comparison->pairs.len;
	comparison->pair_of[OP_AFTER].at[after] = (uint32_t)comparison->pairs.len;
	op_vec_push(&comparison->pairs, { .event = { before, after } });
}

// An event as OProfile's users write it, with more detail at each @level.
static const char *spell_event(struct op_comparison *comparison, uint32_t pair, unsigned level)
{
	const struct op_event *event = op_comparison_event(comparison, pair);
	op_autovec struct op_buffer text = { 0 };
	op_buffer_printf(&text, "%s:%" PRIu64, event->name, event->count);
	if (event->unit_mask || level > 0)
		op_buffer_printf(&text, ":%#x", event->unit_mask);
	if (level > 0)
		op_buffer_printf(&text, ":%d:%d", (event->flags & OP_EVENT_KERNEL) != 0,
				 (event->flags & OP_EVENT_USER) != 0);
	if (level > 1)
		op_buffer_printf(&text, "#%" PRIu32, pair + 1);
	return op_pool_intern(&comparison->pool, op_buffer_text(&text));
}

static void title_events(struct op_comparison *comparison)
{
	enum {
		LEVELS = 3
	};
	op_automap struct OP_MAP(const char *, unsigned) names = { 0 }, specs = { 0 };
	for (uint32_t i = 0; i < comparison->pairs.len; i++) {
		++*op_map_slot(&names, op_comparison_event(comparison, i)->name);
		for (unsigned level = 0; level < LEVELS; level++)
			++*op_map_slot(&specs, spell_event(comparison, i, level));
	}
	for (uint32_t i = 0; i < comparison->pairs.len; i++) {
		struct op_event_pair *pair = &comparison->pairs.at[i];
		const char *name = op_comparison_event(comparison, i)->name;
		for (unsigned level = 0; level < LEVELS; level++) {
			pair->spec = spell_event(comparison, i, level);
			if (*op_map_slot(&specs, pair->spec) == 1)
				break;
		}
		pair->has_namesake = *op_map_slot(&names, name) > 1;
		pair->title = pair->has_namesake ? pair->spec : name;
	}
}

static struct op_error *pair_events(struct op_comparison *comparison)
{
	for (enum op_side side = comparison->first; side < OP_SIDES; side++)
		op_each(event, &comparison->query[side]->profile.events)
			op_vec_push(&comparison->pair_of[side], OP_NONE);
	bool alone = comparison->first == OP_AFTER;
	op_autovec struct op_u32s before = { 0 }, after = { 0 };
	size_t sampled_before = alone ? 0 : list_events(comparison->query[OP_BEFORE], &before);
	size_t sampled_after = list_events(comparison->query[OP_AFTER], &after);
	op_each(event, &after) {
		uint32_t partner = find_partner(comparison, &before, sampled_before, *event);
		if (alone || partner != OP_NONE)
			add_pair(comparison, partner, *event);
	}
	if (!alone && comparison->pairs.len == 0)
		return op_error_hint(op_error_new("the two profiles have no event in common"),
				     "Record both with the same event; the counts may differ.");
	warn_of_unpaired(comparison, OP_BEFORE, &before, sampled_before);
	warn_of_unpaired(comparison, OP_AFTER, &after, sampled_after);
	title_events(comparison);
	return NULL;
}

/* Functions */

static void remove_text(char *at, size_t length)
{
	memmove(at, at + length, strlen(at + length) + 1);
}

// A JVM names a lambda's class by a count and an address: "App$$Lambda$14.0x00007fbe54000a08".
static void remove_class_numbers(char *name)
{
	for (char *at = name; (at = strstr(at, "$$Lambda$"));) {
		at += strlen("$$Lambda");
		remove_text(at, 1 + strspn(at + 1, "0123456789"));
	}
	for (char *at = name; (at = strpbrk(at, "./+"));) {
		if (op_text_after(at + 1, "0x") && strspn(at + 3, "0123456789abcdef") == 16)
			remove_text(at, 3 + 16);
		else
			at++;
	}
}

const char *op_comparison_function(struct op_comparison *comparison, const char *name)
{
	static const char *const marks[] = { " [clone .", " (.llvm.",	 ".llvm.",     ".isra.",
					     ".part.",	  ".constprop.", ".lto_priv.", ".__uniq." };
	if (!name || comparison->first == OP_AFTER)
		return name;
	size_t length = strlen(name);
	for (size_t i = 0; i < OP_ARRAY_LEN(marks); i++) {
		const char *mark = strstr(name, marks[i]);
		// Only with a number after it: Java has packages called "part".
		if (mark && (*mark == ' ' || strspn(mark + strlen(marks[i]), "0123456789")))
			length = OP_MIN(length, (size_t)(mark - name));
	}
	const size_t hash = strlen("::h0123456789abcdef"); // Rust's.
	if (length > hash && op_text_after(name + length - hash, "::h") &&
	    strspn(name + length - 16, "0123456789abcdef") == 16)
		length -= hash;
	op_autofree char *stem = op_strndup(name, length);
	remove_class_numbers(stem);
	return op_pool_intern(&comparison->pool, stem);
}

/* Images */

struct sampled_file {
	const char *build_id, *digest;
	struct OP_MAP(const char *, bool) functions;
	bool matched;
};

struct sampled_files OP_MAP(const char *, struct sampled_file);

static void sampled_files_free(struct sampled_files *files)
{
	op_each(file, files)
		op_map_free(&file->value.functions);
	op_map_free(files);
}

/** The files on any selected stack, and their functions that are. */
static void list_files(struct op_comparison *comparison, enum op_side side,
		       struct sampled_files *files)
{
	struct op_query *query = comparison->query[side];
	op_autofree bool *seen = op_calloc(query->profile.frames.len, sizeof(bool));
	op_each(count, &query->counts) {
		for (uint32_t at = count->stack; at < OP_TRUNCATED && !seen[at];) {
			const struct op_frame *frame = op_profile_frame(&query->profile, at);
			const struct op_image *image =
				op_profile_image(&query->profile, frame->image);
			if (image->kind == OP_IMAGE_FILE && image->name) {
				struct sampled_file *file = op_map_slot(files, image->name);
				const char *name = op_query_function_name(
					query, op_query_function_at(query, at));
				file->build_id = image->build_id;
				file->digest = image->digest;
				if (name)
					*op_map_slot(&file->functions,
						     op_comparison_function(comparison, name)) =
						true;
			}
			seen[at] = true;
			at = frame->caller;
		}
	}
}

/** From 0 to 1: how many of the smaller file's functions the other has too. */
static double overlap(const struct sampled_file *a, const struct sampled_file *b)
{
	size_t shared = 0;
	op_each(function, &a->functions)
		shared += op_map_find(&b->functions, function->key) != NULL;
	return shared ? (double)shared / (double)OP_MIN(a->functions.len, b->functions.len) : 0;
}

struct candidate {
	size_t before, after;
	double score;
};

static int by_score(const void *a, const void *b, OP_UNUSED void *context)
{
	return OP_COMPARE(((const struct candidate *)b)->score,
			  ((const struct candidate *)a)->score);
}

/** A path that only one side has is matched by build-id, base name or functions, in that order. */
static void match_images(struct op_comparison *comparison)
{
	op_scoped(sampled_files_free) struct sampled_files before = { 0 }, after = { 0 };
	list_files(comparison, OP_BEFORE, &before);
	list_files(comparison, OP_AFTER, &after);

	op_autovec struct OP_VEC(struct candidate) candidates = { 0 };
	op_each(old, &before) {
		if (op_map_find(&after, old->key))
			continue;
		op_each(new, &after) {
			if (op_map_find(&before, new->key))
				continue;
			const char *id = old->value.build_id;
			double score =
				4 * (id && op_streq(id, new->value.build_id)) +
				2 * op_streq(op_path_base(old->key), op_path_base(new->key)) +
				overlap(&old->value, &new->value);
			if (score >= 0.5)
				op_vec_push(&candidates,
					    (struct candidate){ old - before.at, new - after.at,
								score });
		}
	}
	op_vec_sort(&candidates, by_score, NULL);
	op_each(candidate, &candidates) {
		__auto_type old = &before.at[candidate->before];
		__auto_type new = &after.at[candidate->after];
		if (old->value.matched || new->value.matched)
			continue;
		old->value.matched = new->value.matched = true;
		*op_map_slot(&comparison->renamed, old->key) = new->key;
	}
	op_each(old, &before) {
		const char *path = op_comparison_image(comparison, OP_BEFORE, old->key);
		const struct sampled_file *new = op_map_find(&after, path);
		if (new && !op_streq(old->value.build_id ?: old->value.digest,
				     new->build_id ?: new->digest))
			*op_map_slot(&comparison->rebuilt, path) = true;
	}
}

const char *op_comparison_image(const struct op_comparison *comparison, enum op_side side,
				const char *name)
{
	const char **renamed =
		side == OP_BEFORE && name ? op_map_find(&comparison->renamed, name) : NULL;
	return renamed ? *renamed : name;
}

const char *op_comparison_call(struct op_comparison *comparison, enum op_side side, uint32_t frame,
			       const struct op_call *call, bool split_unnamed)
{
	struct op_query *query = comparison->query[side];
	if (call->name)
		return op_comparison_function(comparison,
					      split_unnamed ? op_query_call_name(query, frame, call)
							    : call->name);
	uint32_t image = op_profile_frame(&query->profile, frame)->image;
	const char *path = op_comparison_image(comparison, side,
					       op_profile_image(&query->profile, image)->name);
	// In another build the same function starts elsewhere, and would seem new.
	return split_unnamed && path && !op_map_find(&comparison->rebuilt, path)
		       ? op_query_unnamed(query, frame, path)
		       : op_query_placeholder(query, path);
}

struct op_error *op_comparison_init(struct op_comparison *comparison, struct op_query *before,
				    struct op_query *after)
{
	comparison->query[OP_BEFORE] = before;
	comparison->query[OP_AFTER] = after;
	comparison->first = before ? OP_BEFORE : OP_AFTER;
	OP_TRY(pair_events(comparison));
	if (before)
		match_images(comparison);
	return NULL;
}

void op_comparison_free(struct op_comparison *comparison)
{
	op_vec_free(&comparison->pairs);
	for (enum op_side side = OP_BEFORE; side < OP_SIDES; side++)
		op_vec_free(&comparison->pair_of[side]);
	op_map_free(&comparison->renamed);
	op_map_free(&comparison->rebuilt);
	op_pool_free(&comparison->pool);
}
