// Command lines, through popt. A program's options are a popt table whose entries have val 0.
#pragma once

#include <popt.h>

#include "libop/base/error.h"
#include "libop/base/vec.h"

struct op_command_line {
	/* What the program says. */
	const struct poptOption *table;
	const char *operand_help; // For --help, such as "[PROFILE SPECIFICATION]".
	/**
	 * For the programs that took getopt's syntax: options end at the first operand, long names
	 * may be abbreviated, and -h and -u give help. NULL-terminated: the names that earlier
	 * releases had, oldest first, with "" between one release's and the next's. An abbreviation
	 * keeps the meaning that it had when it first fitted a name.
	 */
	const char *const *getopt_names;
	/**
	 * The options that choose what is recorded, NULL-terminated. An empty value for one of them
	 * is an error, and so is a second value, since either would silently record something else.
	 */
	const char *const *narrowing;
	bool ends_at_operand; // Options end at the first operand, as they do with @getopt_names.

	/* What op_options_parse() found. */
	struct op_strings operands;
	bool finished; // Help or the version was printed: there is nothing more to do.

	struct op_strings owned; // The table's string values.
};

/**
 * Parse @argv into the table's variables, adding --version, --help and --usage.
 *
 * A POPT_ARG_STRING variable is a `const char *` that lives until op_command_line_free(). A
 * POPT_ARG_ARGV variable is a struct op_strings, which gets each value and is the caller's to free.
 */
OP_CHECKED struct op_error *op_options_parse(int argc, const char **argv,
					     struct op_command_line *line);
void op_command_line_free(struct op_command_line *line);

/** "@program: oprofile VERSION compiled on DATE", the line that scripts parse. */
void op_print_version(const char *program);
