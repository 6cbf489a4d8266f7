// optop's command line: what to record or read, and what to show first.
#pragma once

#include "pp/query/key.h"

/** Zero it and parse. It must not move, and the caller frees it either way. */
struct op_top_options {
	struct op_command_line line;
	struct op_query_options query;
	struct op_spec spec;
	struct op_strings recorder; // operf's arguments. Empty if a stored profile is read.
	char *subject; // What is recorded or read, in words.

	struct op_keys keys; // Of the first list.
	const char *function; // Start on this function's callers and callees instead.
	int batch, total;
	uint64_t delay; // Nanoseconds.
	uint64_t iterations; // 0 for no limit.
};

OP_CHECKED struct op_error *op_top_options_parse(int argc, const char **argv,
						 struct op_top_options *options);
void op_top_options_free(struct op_top_options *options);
