/*
 * { A } { B }: which events, images and functions of one profile match which of the other.
 *
 * Weights are compared, not shares: when one function doubles, the others' shares fall though they
 * do the same work. Without a baseline all of this still works, with an empty "before".
 */
#pragma once

#include "pp/query/calls.h"
#include "pp/query/table.h"

struct op_event_pair {
	uint32_t event[OP_SIDES]; // The first is OP_NONE without a baseline.
	const char *spec; // "NAME:COUNT", and as much more as tells it from the other pairs.
	const char *title; // Its name; or @spec, if it has a namesake.
	bool has_namesake;
	bool mixes_periods; // Some runs have these events with other periods, and count here too.
};

struct op_comparison {
	struct op_query *query[OP_SIDES]; // Borrowed.
	enum op_side first; // OP_AFTER without a baseline.
	struct OP_VEC(struct op_event_pair) pairs;

	struct op_u32s pair_of[OP_SIDES]; // By event.
	struct OP_MAP(const char *, const char *) renamed; // From a first path to a second.
	struct OP_MAP(const char *, bool) rebuilt; // The second paths whose builds differ.
	struct OP_MAP(const char *,
		      unsigned) path_ends; // Of a runtime's files: a bit for each side.
	struct op_pool pool;
};

/** Fill the zeroed @comparison, which the caller frees either way. @before may be NULL. */
OP_CHECKED struct op_error *op_comparison_init(struct op_comparison *comparison,
					       struct op_query *before, struct op_query *after);
void op_comparison_free(struct op_comparison *comparison);

static inline bool op_comparison_has_baseline(const struct op_comparison *comparison)
{
	return comparison->first == OP_BEFORE;
}

/** The index of the pair that has @event; OP_NONE if the other side has nothing like it. */
static inline uint32_t op_comparison_pair(const struct op_comparison *comparison, enum op_side side,
					  uint32_t event)
{
	return comparison->pair_of[side].at[event];
}

/** The pair's event as the second profile has it. */
const struct op_event *op_comparison_event(const struct op_comparison *comparison, uint32_t pair);

/* Names that are the same on both sides. They last as long as @comparison and its queries. */
/** The path that the image @name has in the second profile, however it was moved or rebuilt. */
const char *op_comparison_image(const struct op_comparison *comparison, enum op_side side,
				const char *name);
/** @name without what a compiler adds afresh to each build, such as ".isra.0". NULL gives NULL. */
const char *op_comparison_function(struct op_comparison *comparison, const char *name);
/** Python's names lack their module. This number keeps every run() apart; 0 for native code. */
uint32_t op_comparison_module(const struct op_comparison *comparison, enum op_side side,
			      uint32_t frame);
/**
 * The name of @call, which is at @frame; never NULL. With @split_unnamed, an image's unnamed
 * functions are told apart, unless the sides have different builds of it.
 */
const char *op_comparison_call(struct op_comparison *comparison, enum op_side side, uint32_t frame,
			       const struct op_call *call, bool split_unnamed);
