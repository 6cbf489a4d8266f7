// Pairing the events of two profiles, and giving each pair a title.
#include "pp/query/event-pairs.h"

#include <inttypes.h>

#include "libop/base/buffer.h"
#include "libop/base/text.h"

#define MODES (OP_EVENT_KERNEL | OP_EVENT_USER)
#define MANY_SAMPLES 10 // In a run.

static const char *const side_names[] = { [OP_BEFORE] = "first", [OP_AFTER] = "second" };

static const struct op_event *event_of(const struct op_comparison *comparison, enum op_side side,
				       uint32_t event)
{
	return op_profile_event(&comparison->query[side]->profile, event);
}

const struct op_event *op_comparison_event(const struct op_comparison *comparison, uint32_t pair)
{
	return event_of(comparison, OP_AFTER, comparison->pairs.at[pair].event[OP_AFTER]);
}

/** 0 if their weights cannot be compared. Periods may differ, and all clocks measure one thing. */
static int likeness(const struct op_event *a, const struct op_event *b)
{
	if (op_streq(a->name, b->name) && a->unit_mask == b->unit_mask)
		return 2 + (a->count == b->count) + 2 * !((a->flags ^ b->flags) & MODES);
	return op_event_unit(a) == op_event_unit(b) && op_event_unit(a) != OP_UNIT_EVENTS;
}

/** One side's selected events. */
struct side_events {
	struct op_u32s listed; // Those with samples first. None that another stands for.
	size_t sampled;
	struct op_u32s stand_ins; // By event: itself, or the listed one that it is added to.
};

static void side_events_free(struct side_events *events)
{
	op_vec_free(&events->listed);
	op_vec_free(&events->stand_ins);
}

// Whether one run has both @event, and an event for which @stand_in stands.
static bool share_a_run(const struct op_query *query, const struct side_events *events,
			uint32_t stand_in, uint32_t event)
{
	for (size_t run = 0, i = 0; run < query->run_ends.len; run++) {
		bool has_one = false, has_other = false;
		for (; i < query->run_ends.at[run]; i++) {
			has_one |= query->counts.at[i].event == event;
			has_other |= events->stand_ins.at[query->counts.at[i].event] == stand_in;
		}
		if (has_one && has_other)
			return true;
	}
	return false;
}

// Repetitions may have different periods. But two periods in one run measure the same work twice.
static uint32_t find_stand_in(const struct op_query *query, const struct side_events *events,
			      uint32_t index)
{
	const struct op_event *event = op_profile_event(&query->profile, index);
	for (size_t i = 0; i < events->sampled; i++) {
		uint32_t listed = events->listed.at[i];
		const struct op_event *other = op_profile_event(&query->profile, listed);
		if (likeness(event, other) && !((event->flags ^ other->flags) & MODES) &&
		    !share_a_run(query, events, listed, index))
			return listed;
	}
	return index;
}

static void list_events(const struct op_comparison *comparison, enum op_side side,
			struct side_events *events)
{
	const struct op_query *query = comparison->query[side];
	op_autovec struct op_event_totals totals = { 0 };
	op_query_totals(query, &totals);
	for (uint32_t i = 0; i < totals.len; i++)
		op_vec_push(&events->stand_ins, i);
	op_each(event, &query->events) {
		bool sampled = totals.at[*event].amount.samples;
		if (sampled && op_comparison_has_baseline(comparison) && query->run_ends.len > 1)
			events->stand_ins.at[*event] = find_stand_in(query, events, *event);
		if (events->stand_ins.at[*event] == *event)
			*op_vec_splice(&events->listed,
				       sampled ? events->sampled++ : events->listed.len, 0, 1) =
				*event;
	}
}

/** The best of the first profile's @events that is not yet taken; OP_NONE if none will do. */
static uint32_t find_partner(const struct op_comparison *comparison,
			     const struct side_events *events, uint32_t after)
{
	const struct op_event *wanted = event_of(comparison, OP_AFTER, after);
	uint32_t best = OP_NONE;
	int best_likeness = 0;
	for (size_t i = 0; i < events->listed.len && (i < events->sampled || best == OP_NONE);
	     i++) {
		uint32_t event = events->listed.at[i];
		int alike = likeness(event_of(comparison, OP_BEFORE, event), wanted);
		if (alike > best_likeness &&
		    op_comparison_pair(comparison, OP_BEFORE, event) == OP_NONE) {
			best = event;
			best_likeness = alike;
		}
	}
	return best;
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

static void join_stand_ins(struct op_comparison *comparison, enum op_side side,
			   const struct side_events *events)
{
	for (uint32_t event = 0; event < events->stand_ins.len; event++) {
		uint32_t pair = op_comparison_pair(comparison, side, events->stand_ins.at[event]);
		if (pair == op_comparison_pair(comparison, side, event))
			continue;
		comparison->pair_of[side].at[event] = pair;
		comparison->pairs.at[pair].mixes_periods = true;
	}
}

// Such a run would go into the means as one that cost nothing.
static struct op_error *check_runs(const struct op_comparison *comparison, enum op_side side)
{
	const struct op_query *query = comparison->query[side];
	for (size_t run = 0, i = 0; query->run_ends.len > 1 && run < query->run_ends.len; run++) {
		bool is_compared = i == query->run_ends.at[run];
		for (; i < query->run_ends.at[run]; i++)
			is_compared |= op_comparison_pair(comparison, side,
							  query->counts.at[i].event) != OP_NONE;
		if (!is_compared)
			return op_error_hint(
				op_error_new(
					"run %zu of the %s profile has none of the events that are compared",
					run + 1, side_names[side]),
				"Record all runs with the same event and modes; the counts may differ.");
	}
	return NULL;
}

struct op_error *op_pair_events(struct op_comparison *comparison)
{
	for (enum op_side side = comparison->first; side < OP_SIDES; side++)
		op_each(event, &comparison->query[side]->profile.events)
			op_vec_push(&comparison->pair_of[side], OP_NONE);
	bool alone = comparison->first == OP_AFTER;
	op_scoped(side_events_free) struct side_events before = { 0 }, after = { 0 };
	if (!alone)
		list_events(comparison, OP_BEFORE, &before);
	list_events(comparison, OP_AFTER, &after);
	op_each(event, &after.listed) {
		uint32_t partner = find_partner(comparison, &before, *event);
		if (alone || partner != OP_NONE)
			add_pair(comparison, partner, *event);
	}
	title_events(comparison);
	if (alone)
		return NULL;
	if (comparison->pairs.len == 0)
		return op_error_hint(op_error_new("the two profiles have no event in common"),
				     "Record both with the same event; the counts may differ.");
	join_stand_ins(comparison, OP_BEFORE, &before);
	join_stand_ins(comparison, OP_AFTER, &after);
	return check_runs(comparison, OP_BEFORE) ?: check_runs(comparison, OP_AFTER);
}

/* Warnings */

static void warn_of_unpaired(const struct op_comparison *comparison, enum op_side side)
{
	op_autovec struct op_event_totals totals = { 0 };
	op_query_totals(comparison->query[side], &totals);
	op_each(index, &comparison->query[side]->events) {
		if (!totals.at[*index].amount.samples ||
		    op_comparison_pair(comparison, side, *index) != OP_NONE)
			continue;
		const struct op_event *event = event_of(comparison, side, *index);
		bool has_namesake = false;
		op_each(pair, &comparison->pairs)
			has_namesake |=
				likeness(event_of(comparison, side, pair->event[side]), event) > 0;
		if (has_namesake)
			op_warn("%s:%" PRIu64
				" is left out of the %s profile, which has that event in more "
				"than one form; if they are from separate runs, give each run as an input, "
				"with --runs",
				event->name, event->count, side_names[side]);
		else
			op_warn("%s is left out: only the %s profile has it", event->name,
				side_names[side]);
	}
}

static void warn_of_other_modes(const struct op_comparison *comparison,
				const struct op_event_pair *pair, enum op_side side)
{
	uint32_t own = event_of(comparison, side, pair->event[side])->flags & MODES;
	uint32_t other = event_of(comparison, !side, pair->event[!side])->flags & MODES;
	const char *mode = op_mode_name(own == OP_EVENT_USER ? OP_MODE_USER : OP_MODE_KERNEL);
	if (own && (other & ~own) && !comparison->query[!side]->spec->items[OP_TAG_MODE].len)
		op_warn("%s: the %s profile sampled only %s mode, and the other more; add mode:%s to "
			"compare the same in both",
			pair->title, side_names[side], mode, mode);
}

// How many of the side's events in @pair have samples, and how many of those have stacks.
struct stack_counts {
	unsigned sampled, with_stacks;
};

static struct stack_counts count_stacks(const struct op_comparison *comparison, uint32_t pair,
					enum op_side side)
{
	op_autovec struct op_event_totals totals = { 0 };
	op_query_totals(comparison->query[side], &totals);
	struct stack_counts counts = { 0 };
	for (uint32_t event = 0; event < totals.len; event++) {
		if (op_comparison_pair(comparison, side, event) != pair)
			continue;
		counts.sampled += totals.at[event].amount.samples > 0;
		counts.with_stacks += totals.at[event].flat < totals.at[event].amount.samples;
	}
	return counts;
}

static void warn_of_missing_stacks(const struct op_comparison *comparison, uint32_t pair,
				   enum op_side side)
{
	struct stack_counts own = count_stacks(comparison, pair, side);
	if (own.with_stacks < own.sampled &&
	    (own.with_stacks || count_stacks(comparison, pair, !side).with_stacks))
		op_warn("%s: the %s profile has no stacks%s, so callers' totals cannot be compared; "
			"record all with -g, or use --group-by=symbol alone",
			comparison->pairs.at[pair].title, side_names[side],
			own.with_stacks ? " in some runs" : "");
}

// A run does not say which events it recorded, but no samples where others have many is no chance.
static void warn_of_empty_runs(const struct op_comparison *comparison, uint32_t pair,
			       enum op_side side)
{
	const struct op_query *query = comparison->query[side];
	uint64_t all = 0;
	size_t empty = 0;
	for (size_t run = 0, i = 0; run < query->run_ends.len; run++) {
		uint64_t before = all;
		for (; i < query->run_ends.at[run]; i++)
			if (op_comparison_pair(comparison, side, query->counts.at[i].event) == pair)
				all += query->counts.at[i].samples;
		empty += all == before;
	}
	if (empty && all > MANY_SAMPLES * (query->run_ends.len - empty))
		op_warn("%s: %zu of the %s profile's runs have no samples, and go into the means as 0",
			comparison->pairs.at[pair].title, empty, side_names[side]);
}

void op_warn_of_unlike_events(struct op_query *before, struct op_query *after, bool uses_stacks)
{
	op_scoped(op_comparison_free) struct op_comparison comparison = {
		.query = { [OP_BEFORE] = before, [OP_AFTER] = after }, .first = OP_BEFORE
	};
	op_auto(op_error) err = op_pair_events(&comparison); // The report will give this one.
	for (enum op_side side = OP_BEFORE; side < OP_SIDES && !err; side++) {
		warn_of_unpaired(&comparison, side);
		for (uint32_t pair = 0; pair < comparison.pairs.len; pair++) {
			warn_of_other_modes(&comparison, &comparison.pairs.at[pair], side);
			warn_of_empty_runs(&comparison, pair, side);
			if (uses_stacks && op_query_keeps_native_frames(after))
				warn_of_missing_stacks(&comparison, pair, side);
		}
	}
}
