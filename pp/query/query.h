/*
 * Where every report starts: the samples that a specification selects, and names for them.
 *
 * Images, tasks, frames and slices are indexes in the profile. Names are looked up when they are
 * first asked for and then remembered, so asking once per count is cheap. Every string that is
 * returned lives as long as the query.
 */
#pragma once

#include "libop/codec/segments.h"
#include "libop/session/writer.h"
#include "pp/query/options.h"
#include "pp/query/spec.h"
#include "pp/symbol/symbolizer.h"

/** A symbol of an image; or the image's placeholder, which has all that no symbol covers. */
struct op_function {
	const struct op_symbol *symbol; // NULL in a placeholder.
	struct op_symtab *table;
	uint32_t image; // As op_query_image() gives it.
	const char *name; // Behind op_query_function_name().
};

static inline uint64_t op_function_address(const struct op_function *function)
{
	return function->symbol ? function->symbol->address : 0;
}

/** The slices of the selected counts. All zero if they have none. */
struct op_extent {
	uint64_t first, last; // The starts of the earliest and the latest.
	uint64_t end, longest;
};

struct op_names;
struct op_selector;

struct op_query {
	/**
	 * Its counts and arcs are the selected ones, and its other tables are whole. The counts are
	 * folded: in what was not said to be needed, each is a mere example of those that it sums.
	 */
	struct op_profile profile;
	struct op_u32s events; // The selected events, with samples or not.
	struct op_strings sessions; // The folders that were read, such as DIR/samples/current.
	char *session_dir; // That DIR; NULL if only input: was read.
	uint64_t start; // Of the earliest slice, selected or not.
	struct op_extent extent;

	const struct op_query_options *options;
	const struct op_spec *spec;
	struct op_symbol_sources sources;
	struct op_symbolizer *symbolizer;
	struct op_names *names;
	struct op_selector *selector;
	/* All the counts, as they were read. */
	struct op_packed_segments packed;
	struct op_counts unpacked; // From perf's and OProfile's files.
};

/**
 * Load and select, and warn of what the selected events' counts leave out. @options and @spec are
 * borrowed. The caller owns *ret.
 */
OP_CHECKED struct op_error *op_query_open(const struct op_query_options *options,
					  const struct op_spec *spec, struct op_query **ret);
void op_query_free(struct op_query *query);
OP_DEFINE_AUTO(op_query);

/** Drop the counts whose leaf -i or -e rules out. op_query_open() leaves those in. */
void op_query_filter_symbols(struct op_query *query);

struct op_pids OP_MAP(uint32_t, bool);

struct op_grain {
	unsigned needs; // enum op_needs.
	uint64_t period; // If set, time is needed only to so many nanoseconds from extent.first.
	const struct op_pids *tgids; // If set, no other tgids need be told apart.
};

/* These two are for a tool that looks again. */
/** Replace the profile's counts by the selected ones, added up no finer than @grain. */
void op_query_fold(struct op_query *query, struct op_grain grain);
/** Store the selection in full, with nothing of the rest, and wait until it is written. */
OP_CHECKED struct op_error *op_query_store(struct op_query *query, struct op_writer *writer);

/** The error that scripts know for a selection without samples. */
OP_CHECKED struct op_error *op_query_no_match(void);

/** Samples, and what shares go by: the sum of the periods where those vary, else the samples. */
struct op_amount {
	uint64_t samples, weight;
};

static inline struct op_amount op_amount_of(const struct op_count *count)
{
	return (struct op_amount){ count->samples, count->weight ? count->weight : count->samples };
}

static inline void op_amount_add(struct op_amount *sum, struct op_amount more)
{
	sum->samples += more.samples;
	sum->weight += more.weight;
}

static inline double op_amount_percent(struct op_amount part, struct op_amount whole)
{
	return whole.weight ? 100 * ((double)part.weight / (double)whole.weight) : 0;
}

struct op_event_total {
	struct op_amount amount;
	uint64_t truncated; // Samples whose stack was cut short.
};

struct op_event_totals OP_VEC(struct op_event_total);

/** Fill the empty @totals from the selected counts, one for each of the profile's events. */
void op_query_totals(const struct op_query *query, struct op_event_totals *totals);
/** For a report that shows stacks: warn if more than one in a hundred was cut short. */
void op_query_warn_of_truncation(const struct op_query *query);

/** A task's or an event's origin; all zero if that is not known. */
const struct op_origin *op_query_origin(const struct op_query *query, uint32_t origin);

/** For op_text_printable(), in the formats that have escapes of their own for these. */
#define OP_CONTROL_CHARACTERS \
	"\1\2\3\4\5\6\a\b\t\n\v\f\r\16\17\20\21\22\23\24\25\26\27\30\31\32\33\34\35\36\37"

/* Images. */

/** The one index that stands for all the profile's images that a reader could not tell apart. */
uint32_t op_query_image(const struct op_query *query, uint32_t image);
/** The program that @task was running when it was in @image; the kernel, for its own threads. */
uint32_t op_query_program(const struct op_query *query, uint32_t task, uint32_t image);
/** What @image is listed under: that program or itself, as --separate and --merge have it. */
uint32_t op_query_app(const struct op_query *query, uint32_t task, uint32_t image);
/** As legacy text and XML have it: the recorded path, "/no-vmlinux", "anon (tgid:...)". */
const char *op_query_image_label(struct op_query *query, uint32_t image);
/** The label's base name; or, if @full, the label with the archive's path where it is in one. */
const char *op_query_image_title(struct op_query *query, uint32_t image, bool full);

/* Functions. They are numbered from 0 as they are met. */

uint32_t op_query_function_at(struct op_query *query, uint32_t frame);
/** Borrowed until the next op_query_function_at(). */
const struct op_function *op_query_function(const struct op_query *query, uint32_t function);
/** Demangled as -D says; NULL for a placeholder. Equal names have equal addresses. */
const char *op_query_function_name(struct op_query *query, uint32_t function);
/** The same, but a placeholder has its image's label. */
const char *op_query_function_label(struct op_query *query, uint32_t function);
struct op_location op_query_function_location(struct op_query *query, uint32_t function);
/** Whether -i and -e let it through. */
bool op_query_function_wanted(struct op_query *query, uint32_t function);
/** Any symbol's name, such as an inlined call's, in the form of op_query_function_name(). */
const char *op_query_demangle(struct op_query *query, const char *name);

/* Frames. */

struct op_symtab *op_query_symtab(struct op_query *query, uint32_t frame);
/** The address that the image's symbols use. */
uint64_t op_query_address(struct op_query *query, uint32_t frame);
struct op_location op_query_location(struct op_query *query, uint32_t frame);
