// opevents: check event tables, or make them from a vendor's lists.
#include <stdio.h>

#include "libop/base/options.h"
#include "libop/base/text.h"
#include "utils/opevents/import.h"
#include "utils/opevents/lint.h"

struct options {
	const char *output, *cpu_type;
};

static void print_lines(const struct op_strings *lines)
{
	op_each(line, lines) {
		op_autofree char *printable = op_text_printable(*line, "");
		puts(printable);
	}
}

static struct op_error *lint(const struct op_strings *dirs)
{
	op_autostrings struct op_strings faults = { 0 };
	struct op_error *err = NULL;
	op_each(dir, dirs)
		err = op_error_first(err, lint_folder(*dir, &faults));
	print_lines(&faults);
	if (!err && faults.len)
		err = op_error_new("%zu %s", faults.len, faults.len == 1 ? "fault" : "faults");
	return err;
}

static struct op_error *import(const struct op_strings *sources, const struct options *opts)
{
	op_autostrings struct op_strings written = { 0 };
	struct op_error *err = import_sources(sources, opts->output ? opts->output : ".",
					      opts->cpu_type, &written);
	print_lines(&written);
	return err;
}

static struct op_error *run(const struct op_strings *words, const struct options *opts)
{
	if (words->len > 1) {
		const struct op_strings operands = { words->at + 1, words->len - 1 };
		if (op_streq(words->at[0], "import"))
			return import(&operands, opts);
		if (op_streq(words->at[0], "lint") && !opts->output && !opts->cpu_type)
			return lint(&operands);
	}
	return op_error_new("expected 'lint DIR...' or 'import [OPTION...] SOURCE...'");
}

int main(int argc, const char **argv)
{
	struct options opts = { 0 };
	const struct poptOption table[] = {
		{ "output", 'o', POPT_ARG_STRING, &opts.output, 0,
		  "import: write below DIR (default: the current folder)", "DIR" },
		{ "cpu-type", 'c', POPT_ARG_STRING, &opts.cpu_type, 0,
		  "import: call the one CPU type so", "ARCH/NAME" },
		POPT_TABLEEND
	};
	op_scoped(op_command_line_free) struct op_command_line line = {
		.table = table,
		.operand_help = "lint DIR... | import {libpfm4|FOLDER|TARBALL|FILE.json}...",
	};
	struct op_error *err = op_options_parse(argc, argv, &line);
	if (!err && !line.finished)
		err = run(&line.operands, &opts);
	return op_error_finish(err);
}
