// opreport's outputs. Each is a file in this folder and a row of the table in format.c.
#pragma once

#include <stdio.h>

#include "pp/format/terminal.h"
#include "pp/query/entries.h"
#include "pp/query/open.h"

/** What the user asked to see. */
struct op_report {
	struct op_query *query; // In a comparison, the second profile.
	struct op_query *baseline; // The first profile; NULL unless this is a comparison.

	struct op_keys keys; // --group-by; without it, what -l, -g and -d imply.
	int totals; // --total
	struct op_strings metrics; // --metrics
	enum op_view_stacks tree; // --tree: OP_STACKS_TREE or OP_STACKS_CALLERS.
	bool grouped; // --group-by was given.
	struct op_row_order order;
	int symbols, details, callgraph, debug_info, show_address; // -l, -d, -c, -g, -w
	int long_filenames, no_header, accumulated, global_percent; // -f, -n, -a, -%
	int source, self_contained; // --source, --self-contained
	const char *command; // The command line, for titles.
	struct op_terminal terminal;
};

enum op_format_flags {
	/**
	 * One of OProfile's layouts: a selection without samples is an error, and the writer
	 * applies -i and -e itself. For the others op_query_filter_symbols() has been called.
	 */
	OP_FORMAT_LEGACY = 1,
	OP_FORMAT_BINARY = 2, // Refused on a terminal.
	OP_FORMAT_LOOKS_AGAIN = 4, // It goes through the counts itself, and may need all of them.
	OP_FORMAT_CALLS = 8, // Takes -c.
	OP_FORMAT_COMPARES = 16, // Takes { A } { B }.
	OP_FORMAT_LINES = 32, // It has a line for each row, and takes --tree and --metrics.
};

struct op_format {
	const char *name;
	/** Write errors on @out are the caller's to find. */
	struct op_error *(*write)(const struct op_report *report, FILE *out);
	unsigned flags; // enum op_format_flags.
	/** What the counts must tell apart for @report: enum op_needs. */
	unsigned (*needs)(const struct op_report *report);
};

/** The format called @name. Unless it is @legacy, "text" is a plain table or a tree. */
OP_CHECKED struct op_error *op_format_find(const char *name, bool legacy,
					   const struct op_format **ret);

/** The view with a row for each combination of keys. */
struct op_view_request op_report_rows(const struct op_report *report);
/** The view that the formats with lines print: that one, or with --tree a row for each node. */
struct op_view_request op_report_lines(const struct op_report *report);
/** The view that the formats with stacks print. There, -l, -g and -d alone imply no keys. */
struct op_view_request op_report_stacks(const struct op_report *report);
/** Fill the zeroed @view with op_report_lines(), sorted and without those below the threshold. */
OP_CHECKED struct op_error *op_report_build_rows(const struct op_report *report,
						 struct op_view *view);

struct op_error *op_write_text(const struct op_report *report, FILE *out);
struct op_error *op_write_columns(const struct op_report *report, FILE *out);
struct op_error *op_write_tree(const struct op_report *report, FILE *out);
struct op_error *op_write_xml(const struct op_report *report, FILE *out);
struct op_error *op_write_json(const struct op_report *report, FILE *out);
struct op_error *op_write_jsonl(const struct op_report *report, FILE *out);
struct op_error *op_write_csv(const struct op_report *report, FILE *out);
struct op_error *op_write_stream(const struct op_report *report, FILE *out);
struct op_error *op_write_folded(const struct op_report *report, FILE *out);
struct op_error *op_write_html(const struct op_report *report, FILE *out);
struct op_error *op_write_pprof(const struct op_report *report, FILE *out);
struct op_error *op_write_callgrind(const struct op_report *report, FILE *out);
struct op_error *op_write_bolt(const struct op_report *report, FILE *out);
struct op_error *op_write_llvm_sample(const struct op_report *report, FILE *out);

unsigned op_pprof_needs(const struct op_report *report);
/** The names from @tree's root down to @node, as a folded line has them. */
OP_ALLOCATES char *op_folded_stack(const struct op_stack_tree *tree, uint32_t node);
