// opreport's command line.
#pragma once

#include "pp/format/format.h"

struct opreport {
	struct op_report report; // All but its queries.
	const struct op_format *format;
	const char *output; // NULL for standard output.
	struct op_query_options options;
	struct op_spec spec, baseline_spec;
	bool compares; // There is a baseline.

	struct op_command_line line;
	const char *format_name;
	struct op_strings sort_words, key_lists;
	int xml, reverse;
	char *command;
};

/** Parse and check @argv into the zeroed @asked, which the caller frees even on failure. */
OP_CHECKED struct op_error *opreport_parse(int argc, const char **argv, struct opreport *asked);
void opreport_free(struct opreport *asked);
