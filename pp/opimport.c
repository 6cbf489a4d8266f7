// opimport: recordings made elsewhere into a session; or, as ever, one sample file into our ABI.
#include <stdio.h>
#include <unistd.h>

#include "libop/base/text.h"
#include "libop/legacy/abi.h"
#include "pp/opimport/session.h"
#include "pp/query/options.h"

struct import_options {
	const char *abi, *output, *session_dir, *root;
	struct op_strings image_path;
	int force, verbose, append;
};

static struct op_error *convert(const struct import_options *options, const char *input)
{
	if (op_text_ends_with(input, ".jo"))
		return NULL;
	if (!options->abi || access(options->abi, R_OK) != 0)
		return op_error_legacy("error: cannot open abi file %s",
				       options->abi ? options->abi : "(none given with --abi)");
	// The file tells its own layout. The abi file says only whether there is anything to do.
	op_scoped(op_legacy_file_free) struct op_legacy_file file = { 0 };
	OP_TRY(op_legacy_file_load(input, &file));
	file.layout = op_legacy_native_layout(file.layout.version);
	bool native;
	OP_TRY(op_legacy_abi_matches(options->abi, &file.layout, &native));
	if (native && !options->force)
		return op_error_legacy(
			"input abi is identical to native. no conversion necessary.");
	if (!options->output)
		return op_error_new("give the file to write with --output");
	if (options->verbose)
		fprintf(stderr, "%zu counts, version 0x%x\n", file.nodes.len, file.layout.version);
	op_legacy_file_set_mhz(&file, 0); // Reports on converted files have never shown a speed.
	return op_legacy_file_store(&file, options->output);
}

static struct op_error *import(const struct import_options *options,
			       const struct op_strings *inputs)
{
	if (options->abi || options->output)
		return op_error_new("--session-dir does not go with --abi or --output");
	if (!inputs->len)
		return op_error_new("name a recording to import, or - for standard input");
	const struct op_session_import job = {
		.session_dir = options->session_dir,
		.search = { .root = options->root, .image_path = &options->image_path },
		.append = options->append,
		.verbose = options->verbose,
	};
	return op_import_session(&job, inputs);
}

static struct op_error *run(struct import_options *options, const struct op_strings *inputs)
{
	op_options_split_lists(&options->image_path);
	if (options->session_dir)
		return import(options, inputs);
	if (inputs->len != 1)
		return op_error_legacy("error: must specify exactly 1 input file");
	struct op_error *err = convert(options, inputs->at[0]);
	if (!options->abi)
		return op_error_hint(err, "To import a recording, give --session-dir.");
	return err;
}

int main(int argc, const char **argv)
{
	struct import_options options = { 0 };
	// clang-format off
	const struct poptOption table[] = {
		{ "session-dir", 0, POPT_ARG_STRING, &options.session_dir, 0, "store the inputs as a session here", "DIR" },
		{ "append", 0, POPT_ARG_NONE, &options.append, 0, "add to the current session", NULL },
		{ "root", 0, POPT_ARG_STRING, &options.root, 0, "the recorded machine's files are below this", "DIR" },
		{ "image-path", 0, POPT_ARG_ARGV, &options.image_path, 0, "folders to search for binaries", "LIST" },
		{ "abi", 'a', POPT_ARG_STRING, &options.abi, 0, "convert one sample file, whose session has this abi file", "FILE" },
		{ "output", 'o', POPT_ARG_STRING, &options.output, 0, "the sample file to write", "FILE" },
		{ "force", 'f', POPT_ARG_NONE, &options.force, 0, "convert it even if its ABI is this machine's", NULL },
		{ "verbose", 'V', POPT_ARG_NONE, &options.verbose, 0, "say what was read", NULL },
		POPT_TABLEEND
	};
	// clang-format on
	op_scoped(op_command_line_free) struct op_command_line line = { .table = table,
									.operand_help =
										"INPUT..." };
	struct op_error *err = op_options_parse(argc, argv, &line);
	if (!err && !line.finished)
		err = run(&options, &line.operands);
	op_strings_free(&options.image_path);
	return op_error_finish(err);
}
