/*
 * { A } { B }: what in one profile answers to what in the other, and which changes are real.
 *
 * Costs are compared, not shares: when one function doubles, the others' shares fall though they
 * do the same work. Without a baseline all of this still works, with an empty "before".
 */
#pragma once

#include "pp/query/query.h"

enum op_side {
	OP_BEFORE,
	OP_AFTER,
	OP_SIDES,
};

/** A difference of more standard deviations than this arises by chance in one row of 370. */
#define OP_NOISE_SIGMAS 3

struct op_change {
	uint64_t samples[OP_SIDES];
	double cost[OP_SIDES]; // Events, or nanoseconds for a clock.
};

/** The events that @count stands for. */
double op_count_cost(const struct op_query *query, const struct op_count *count);
/** Whether the two costs differ by more than sampling explains. */
bool op_change_is_significant(const struct op_change *change);

struct op_event_pair {
	uint32_t event[OP_SIDES]; // The first is OP_NONE without a baseline.
};

struct op_comparison {
	struct op_query *query[OP_SIDES]; // Borrowed.
	enum op_side first; // OP_AFTER without a baseline.
	struct OP_VEC(struct op_event_pair) pairs;

	struct OP_MAP(const char *, const char *) renamed;
	struct op_pool pool;
};

/** Fill the zeroed @comparison, which the caller frees either way. @before may be NULL. */
OP_CHECKED struct op_error *op_comparison_init(struct op_comparison *comparison,
					       struct op_query *before, struct op_query *after);
void op_comparison_free(struct op_comparison *comparison);

/** The index of the pair that has @event; OP_NONE if the other side has nothing like it. */
uint32_t op_comparison_pair(const struct op_comparison *comparison, enum op_side side,
			    uint32_t event);
/** The pair's event as the second profile has it. */
const struct op_event *op_comparison_event(const struct op_comparison *comparison, uint32_t pair);
/** Add @count to its side of @change. */
void op_comparison_add(const struct op_comparison *comparison, enum op_side side,
		       const struct op_count *count, struct op_change *change);

/* Names that are the same on both sides. They last as long as @comparison and its queries. */
/** The path that the image @name has in the second profile, however it was moved or rebuilt. */
const char *op_comparison_image(const struct op_comparison *comparison, enum op_side side,
				const char *name);
/** @name without what a compiler adds afresh to each build, such as ".isra.0". NULL gives NULL. */
const char *op_comparison_function(struct op_comparison *comparison, const char *name);
