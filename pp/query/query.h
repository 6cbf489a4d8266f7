/*
 * A query: a profile, and the counts in it that a specification selects.
 *
 * open.h makes one, and names.h and calls.h name what is in it. Images, tasks, frames and slices
 * are indexes in the profile.
 */
#pragma once

#include "libop/codec/segments.h"
#include "pp/query/amount.h"
#include "pp/query/options.h"
#include "pp/query/spec.h"
#include "pp/symbol/symbolizer.h"

/** The slices of the selected counts. All zero if they have none. */
struct op_time_span {
	uint64_t first, last; // The starts of the earliest and the latest.
	uint64_t end, longest;
};

/** Where the counts of one input or session end, in a query's profile and in its packed segments.
 */
struct op_run_end {
	size_t counts, packed;
};

struct op_query {
	/** All that was read, selected or not; but only the selected arcs. */
	struct op_profile profile;
	struct op_packed_segments packed; // More of the profile's counts, not yet unpacked.
	struct OP_VEC(struct op_run_end) runs; // With --runs: one for each repetition.
	struct op_strings sessions; // The folders that were read, such as DIR/samples/current.
	char *session_dir; // That DIR; NULL if only input: was read.
	uint64_t start; // Of the earliest slice, selected or not.

	struct op_u32s events; // The selected events, with samples or not.
	/**
	 * The selected counts, added up to @grain. Where that does not tell tasks, frames or slices
	 * apart, a count has any one of those that it sums.
	 */
	struct op_counts counts;
	struct op_u64s run_ends; // Where each repetition's end. Without --runs there is one.
	unsigned grain; // enum op_needs: what they are told apart by.
	struct op_time_span span;

	const struct op_query_options *options;
	const struct op_spec *spec;
	struct op_symbol_sources sources;
	struct op_symbolizer *symbolizer;
	struct op_frame_filter frame_filter;
	struct op_names *names;
	struct op_call_cache *calls;
	struct op_selector *selector;
};

static inline size_t op_query_runs(const struct op_query *query)
{
	return OP_MAX(query->runs.len, 1);
}

/** Otherwise a sample without a caller may well have had a stack, as a script's top level has. */
static inline bool op_query_keeps_native_frames(const struct op_query *query)
{
	return query->options->frames != OP_FRAMES_LANGUAGE;
}

/** How many inputs and sessions were read. */
static inline size_t op_query_sources(const struct op_query *query)
{
	return query->spec->items[OP_TAG_INPUT].len + query->sessions.len;
}

/** A task's or an event's origin; all zero if that is not known. */
const struct op_origin *op_query_origin(const struct op_query *query, uint32_t origin);

struct op_event_total {
	struct op_amount amount;
	uint64_t truncated; // Samples whose stack was cut short,
	uint64_t flat; // and those that have no caller. All, unless the query needs callers.
};

struct op_event_totals OP_VEC(struct op_event_total);

/** Fill the empty @totals from the selected counts, one for each of the profile's events. */
void op_query_totals(const struct op_query *query, struct op_event_totals *totals);

/** For op_text_printable(), in the formats that have escapes of their own for these. */
#define OP_CONTROL_CHARACTERS \
	"\1\2\3\4\5\6\a\b\t\n\v\f\r\16\17\20\21\22\23\24\25\26\27\30\31\32\33\34\35\36\37"
