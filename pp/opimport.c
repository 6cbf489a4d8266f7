// opimport: recordings made elsewhere into a session; or, as ever, one sample file into our ABI.
#include <unistd.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/legacy/abi.h"
#include "libop/profile/lock.h"
#include "pp/query/input.h"
#include "pp/query/options.h"

#define ERASE_LINE "\033[K"
#define DRAFT ".import"
#define PROGRESS_INTERVAL (250 * OP_MILLISECOND)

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

static void show_progress(const char *name, uint64_t done, uint64_t total)
{
	static uint64_t next;
	uint64_t now = op_clock_now(CLOCK_MONOTONIC);
	if (now < next)
		return;
	next = now + PROGRESS_INTERVAL;
	op_autofree char *safe = op_text_printable(op_path_base(name), "");
	fprintf(stderr, ERASE_LINE "%.30s: %.0f MB", safe, (double)done / 1e6);
	if (total)
		fprintf(stderr, " (%.0f%%)", 100 * (double)done / (double)total);
	fputc('\r', stderr); // A warning will write over it.
}

/** With a @writer, the counts are handed to it as they mount up. */
static struct op_error *read_inputs(const struct import_options *options,
				    const struct op_strings *inputs, struct op_writer *writer,
				    struct op_profile *profile)
{
	struct op_search_path search = { .root = options->root,
					 .image_path = &options->image_path };
	struct op_import import = { .search = &search,
				    .detail = OP_READ_SLICES,
				    .writer = writer,
				    .progress = isatty(STDERR_FILENO) ? show_progress : NULL };
	op_each(input, inputs) {
		struct op_error *err = op_input_read(*input, &import, profile);
		if (import.progress)
			fputs(ERASE_LINE, stderr);
		OP_TRY(err);
		if (options->verbose)
			fprintf(stderr, "%zu stack frames in %zu images so far\n",
				profile->frames.len, profile->images.len);
	}
	if (!profile->frames.len)
		op_warn("there are no samples in the input");
	return NULL;
}

static struct op_error *write_draft(const struct import_options *options,
				    const struct op_strings *inputs, const char *draft)
{
	op_scoped(op_profile_free) struct op_profile profile = { 0 };
	op_auto(op_writer) writer = NULL;
	OP_TRY(op_writer_open_dir(draft, UINT64_MAX, &writer));
	OP_TRY(read_inputs(options, inputs, writer, &profile));
	OP_TRY(op_writer_sync(writer, &profile));
	return op_writer_seal(writer, &profile);
}

static struct op_error *import(const struct import_options *options,
			       const struct op_strings *inputs)
{
	if (options->abi || options->output)
		return op_error_new("--session-dir does not go with --abi or --output");
	if (!inputs->len)
		return op_error_new("name a recording to import, or - for standard input");
	op_auto(op_session) session = NULL;
	op_auto(op_lock) lock = NULL;
	OP_TRY(op_session_open(options->session_dir, true, &session));
	OP_TRY(op_lock_take(session, &lock));
	OP_TRY(op_lock_announce(lock));
	if (options->append) { // Whole or not at all, so that a second try cannot count twice.
		op_scoped(op_profile_free) struct op_profile profile = { 0 };
		OP_TRY(read_inputs(options, inputs, NULL, &profile));
		return op_profile_write_dir(&profile, session->current);
	}

	// As with operf, the last session becomes "previous"; but only once the new one is whole.
	op_autofree char *draft = op_path_join(session->samples, DRAFT);
	OP_TRY(op_session_discard(session, DRAFT));
	struct op_error *err = write_draft(options, inputs, draft);
	if (err)
		return op_error_first(err, op_session_discard(session, DRAFT));
	if (op_samples_exist(session->current))
		OP_TRY(op_session_replace(session, "current", "previous"));
	return op_session_replace(session, DRAFT, "current");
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
