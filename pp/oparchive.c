// oparchive: a folder with a selection of samples and all that naming them takes.
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "pp/oparchive/images.h"
#include "pp/oparchive/samples.h"

static struct op_error *add(struct archive *archive, struct op_query *query, const char *source)
{
	op_autofree struct op_legacy_binary *binaries =
		op_calloc(query->profile.images.len, sizeof(*binaries));
	OP_TRY(archive_images(archive, query, binaries));
	return archive_samples(archive, query, binaries, source,
			       source ? op_path_base(source) : "current");
}

/** A query merges its sessions, and an archive keeps them apart. */
static struct op_error *add_one_of_several(struct archive *archive, const struct op_query *whole,
					   char *source)
{
	struct op_query_options options = *whole->options;
	options.notice = NULL;
	options.allow_empty = options.filters_checked = true;
	struct op_spec spec = *whole->spec;
	spec.items[OP_TAG_SESSION] = (struct op_strings){ .at = &source, .len = 1 };
	op_auto(op_query) query = NULL;
	OP_TRY(op_query_open(&options, &spec, &query));
	return query->counts.len ? add(archive, query, source) : NULL;
}

static struct op_error *check_destination(const struct archive *archive,
					  const struct op_query *query)
{
	op_autofree char *samples = op_path_resolve(archive->session->samples);
	op_automap struct OP_MAP(const char *, const char *) names = { 0 };
	op_each(source, &query->sessions) {
		op_autofree char *parent = op_path_dir(*source);
		if (op_streq(parent, samples))
			return op_error_new("%s would be overwritten by its own copy; give another "
					    "--output-directory",
					    *source);
		const char **same_name = op_map_slot(&names, op_path_base(*source));
		if (*same_name)
			return op_error_new("%s and %s would have one name; archive them apart",
					    *same_name, *source);
		*same_name = *source;
	}
	return NULL;
}

static void note_move(const struct op_query *query)
{
	const char *dir = query->options->session_dir ?: query->session_dir;
	if (!query->session_dir || op_spec_archive(query->spec) ||
	    op_streq(query->session_dir, OP_DAEMON_SESSION_DIR))
		return;
	op_autofree char *safe = op_text_printable(dir, "");
	fprintf(stderr,
		"NOTE: The sample data in this archive is located at %s\n"
		"and is being moved to the standard location of " OP_DAEMON_SESSION_DIR "/.\n",
		safe);
}

static struct op_error *oparchive(struct archive *archive, struct op_query_options *options,
				  const struct op_strings *words)
{
	op_scoped(op_spec_free) struct op_spec spec = { 0 };
	op_auto(op_query) query = NULL;
	OP_TRY(op_query_options_check(options));
	options->frames = archive->legacy ? OP_FRAMES_NATIVE : OP_FRAMES_RECORDED;
	OP_TRY(op_spec_parse(words, &spec));
	OP_TRY(op_query_open(options, &spec, &query));
	OP_TRY(archive_open(archive));
	if (archive->dir)
		OP_TRY(check_destination(archive, query));
	note_move(query);

	if (spec.items[OP_TAG_INPUT].len)
		OP_TRY(add(archive, query, NULL));
	else if (query->sessions.len == 1)
		OP_TRY(add(archive, query, query->sessions.at[0]));
	else
		op_each(source, &query->sessions)
			OP_TRY(add_one_of_several(archive, query, *source));
	return archive_logs(archive, query->session_dir);
}

static struct op_error *run(int argc, const char **argv)
{
	op_scoped(op_query_options_free) struct op_query_options options = {
		.notice = "session-dir",
		.needs = OP_NEEDS_CLASSES | OP_NEEDS_ADDRESS | OP_NEEDS_CALLERS,
		.looks_again = true,
	};
	const char *output = NULL;
	int list = 0, legacy = 0;
	// clang-format off
	const struct poptOption table[] = {
		{ "output-directory", 'o', POPT_ARG_STRING, &output, 0, "the folder to fill", "DIR" },
		{ "list-files", 'l', POPT_ARG_NONE, &list, 0, "print what would be copied, and copy nothing", NULL },
		{ "exclude-dependent", 'x', POPT_ARG_NONE, &options.exclude_dependent, 0, "leave out the libraries and kernel under each program", NULL },
		{ "legacy", 0, POPT_ARG_NONE, &legacy, 0, "write sample files that OProfile 1.x reads", NULL },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, op_query_source_options(&options), 0, NULL, NULL },
		POPT_TABLEEND
	};
	// clang-format on
	op_scoped(op_command_line_free) struct op_command_line line = {
		.table = table,
		.operand_help = "[PROFILE SPECIFICATION]",
	};
	OP_TRY(op_options_parse(argc, argv, &line));
	if (line.finished)
		return NULL;
	if (!output && !list)
		return op_error_legacy("Requires --output-directory option.");
	op_scoped(archive_free) struct archive archive = { .dir = list ? NULL : output,
							   .legacy = legacy };
	return oparchive(&archive, &options, &line.operands);
}

int main(int argc, const char **argv)
{
	return op_error_finish(run(argc, argv));
}
