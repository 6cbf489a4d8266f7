// The options that the report tools share.
#pragma once

#include "libop/base/options.h"
#include "pp/query/frames.h"
#include "pp/query/needs.h"
#include "pp/query/pattern.h"
#include "pp/symbol/demangle.h"

/** What --merge adds together. */
enum op_merge {
	OP_MERGE_CPU = 1,
	OP_MERGE_LIB = 2,
	OP_MERGE_TID = 4,
	OP_MERGE_TGID = 8,
	OP_MERGE_UNIT_MASK = 16,
	OP_MERGE_ALL = 31,
};

/**
 * Zero it, include the tables that the tool wants in its own, parse, and then call
 * op_query_options_check(). It must not move meanwhile, and must outlive its queries.
 */
struct op_query_options {
	/* As typed. */
	const char *session_dir, *root, *kallsyms, *vmlinux, *xen, *guestmount;
	struct op_strings vdsos, guest_kallsyms;
	struct op_strings image_path, verbose; // The check splits these lists at their commas,
	struct op_strings include_symbols, exclude_symbols, merge_words; // and these.
	struct op_strings focus_words, ignore_words;
	const char *frames_word, *demangle_word, *threshold_word;
	int exclude_dependent;

	/* Set by the check. */
	unsigned merge; // enum op_merge. A tool may add to it afterwards.
	enum op_demangle demangle;
	double threshold; // Percent.
	struct op_patterns focus, ignore;
	enum op_frames frames; // Unless --frames was given, it stays as the tool sets it.

	/* Set by the tool. */
	const char *notice; // Ends "Using DIR/samples/ for "; NULL for no such line.
	unsigned needs; // enum op_needs: what the query's counts must tell apart.
	bool looks_again; // It will scan or fold them again, and may then need anything.
	bool allow_empty; // A valid input with no selected sample is not an error.
	bool runs; // Each input and session is one repetition, whose counts are kept apart.
	bool filters_checked; // Another query has warned of those that match nothing.

	struct poptOption source_table[12], symbol_table[10];
};

/** For POPT_ARG_INCLUDE_TABLE: --session-dir, -R, -p, -V, --kallsyms, --vmlinux, --vdso, ... */
struct poptOption *op_query_source_options(struct op_query_options *options);
/** The same for -i, -e, -x, -t, -m, -D, --focus, --ignore and --frames. */
struct poptOption *op_query_symbol_options(struct op_query_options *options);

OP_CHECKED struct op_error *op_query_options_check(struct op_query_options *options);
/** What the counts must tell apart, for the tool and for the filters: enum op_needs. */
unsigned op_query_options_needs(const struct op_query_options *options);
void op_query_options_free(struct op_query_options *options);

/** Replace each of a repeatable option's values by the items of its comma list. */
void op_options_split_lists(struct op_strings *values);
