// opreport's command line.
#pragma once

#include "pp/format/format.h"
#include "pp/query/gate.h"

struct opreport {
	struct op_report report; // All but its queries.
	const struct op_format *format;
	const char *output; // NULL for standard output.
	struct op_query_options options;
	struct op_spec spec, baseline_spec;
	bool compares; // There is a baseline.
	const char *gate_word; // NULL without --fail-above.
	struct op_gate gate;

	struct op_command_line line;
	const char *format_name, *tree_word;
	struct op_strings sort_words, key_lists;
	int xml, reverse, runs;
	char *command;
};

/** Parse and check @argv into the zeroed @asked, which the caller frees even on failure. */
OP_CHECKED struct op_error *opreport_parse(int argc, const char **argv, struct opreport *asked);
void opreport_free(struct opreport *asked);
/** The rows that --fail-above judges: the report's own, or functions where it shows stacks. */
struct op_view_request opreport_gated_rows(const struct opreport *asked);
