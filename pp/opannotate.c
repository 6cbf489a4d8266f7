// opannotate: source code or assembly, with the samples in the margin.
#include "libop/base/text.h"
#include "pp/opannotate/listing.h"

static struct op_error *check_mode(const struct op_annotate_options *opts)
{
	if (!opts->source && !opts->assembly)
		return op_error_legacy("you must specify at least --source or --assembly");
	if (opts->objdump_params.len && !opts->assembly)
		return op_error_new("--objdump-params needs --assembly");
	if (opts->output_dir && opts->assembly)
		return op_error_new("--output-dir does not work with --assembly");
	if ((opts->include_files.len || opts->exclude_files.len) && opts->assembly)
		return op_error_new(
			"--include-file and --exclude-file do not work with --assembly");
	if (opts->base_dirs.len && !opts->search_dirs.len)
		return op_error_new("--base-dirs needs --search-dirs");
	if (opts->output_dir && !opts->output_dir[0])
		return op_error_new("--output-dir needs the name of a folder");
	return NULL;
}

static void split_words(struct op_strings *values)
{
	op_autostrings struct op_strings whole = *values;
	*values = (struct op_strings){ 0 };
	op_each(rest, &whole) {
		char *at = *rest;
		for (char *word; (word = op_text_word(&at));)
			op_vec_push(values, op_strdup(word));
	}
}

static struct op_error *check(struct op_annotate_options *opts)
{
	struct op_strings *lists[] = { &opts->search_dirs, &opts->base_dirs, &opts->include_files,
				       &opts->exclude_files, &opts->objdump_params };
	for (size_t i = 0; i < OP_ARRAY_LEN(lists); i++)
		op_options_split_lists(lists[i]);
	split_words(&opts->objdump_params);
	OP_TRY(check_mode(opts));
	opts->query.frames = OP_FRAMES_NATIVE;
	OP_TRY(op_query_options_check(&opts->query));
	if (op_strings_contain(&opts->query.merge_words, "lib") ||
	    op_strings_contain(&opts->query.merge_words, "library"))
		return op_error_legacy("unknown merge option: lib (libraries are always merged)");
	opts->query.merge |= OP_MERGE_LIB;
	opts->query.needs = OP_NEEDS_CLASSES | OP_NEEDS_ADDRESS;
	return NULL;
}

static struct op_error *annotate(struct op_annotate_options *opts, const struct op_strings *words)
{
	OP_TRY(check(opts));
	op_scoped(op_spec_free) struct op_spec spec = { 0 };
	OP_TRY(op_spec_parse(words, &spec));
	op_auto(op_query) query = NULL;
	OP_TRY(op_query_open(&opts->query, &spec, &query));
	op_scoped(op_listing_free) struct op_listing listing = { .options = opts, .query = query };
	OP_TRY(op_listing_count(&listing));
	return opts->assembly ? op_list_assembly(&listing, stdout)
			      : op_list_source(&listing, stdout);
}

static void options_free(struct op_annotate_options *opts)
{
	op_query_options_free(&opts->query);
	op_strings_free(&opts->search_dirs);
	op_strings_free(&opts->base_dirs);
	op_strings_free(&opts->include_files);
	op_strings_free(&opts->exclude_files);
	op_strings_free(&opts->objdump_params);
}

int main(int argc, const char **argv)
{
	op_scoped(options_free) struct op_annotate_options opts = { .query.notice = "session-dir",
								    .argv = argv };
	const struct poptOption table[] = {
		{ "source", 's', POPT_ARG_NONE, &opts.source, 0, "list source code", NULL },
		{ "assembly", 'a', POPT_ARG_NONE, &opts.assembly, 0,
		  "list assembly; with --source, a mix of both", NULL },
		{ "output-dir", 'o', POPT_ARG_STRING, &opts.output_dir, 0,
		  "write each source file below DIR", "DIR" },
		{ "search-dirs", 'd', POPT_ARG_ARGV, &opts.search_dirs, 0,
		  "look for source files in these folders", "LIST" },
		{ "base-dirs", 'b', POPT_ARG_ARGV, &opts.base_dirs, 0,
		  "first take these prefixes off their paths", "LIST" },
		{ "include-file", 0, POPT_ARG_ARGV, &opts.include_files, 0,
		  "list only the source files that match", "GLOBS" },
		{ "exclude-file", 0, POPT_ARG_ARGV, &opts.exclude_files, 0,
		  "leave out the source files that match", "GLOBS" },
		{ "objdump-params", 0, POPT_ARG_ARGV, &opts.objdump_params, 0,
		  "more arguments for objdump", "ARGS" },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, op_query_symbol_options(&opts.query), 0,
		  "Choosing symbols:", NULL },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, op_query_source_options(&opts.query), 0,
		  "Finding samples and binaries:", NULL },
		POPT_TABLEEND
	};
	op_scoped(op_command_line_free) struct op_command_line line = {
		.table = table, .operand_help = "[PROFILE SPECIFICATION]"
	};
	struct op_error *err = op_options_parse(argc, argv, &line);
	if (!err && !line.finished)
		err = annotate(&opts, &line.operands);
	return op_error_finish(err);
}
