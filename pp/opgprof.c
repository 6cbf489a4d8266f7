// opgprof: one image's samples and calls, as a gmon.out file for gprof.
#include "libop/base/file.h"
#include "libop/base/output.h"
#include "pp/opgprof/gmon.h"
#include "pp/query/fold.h"

static struct op_error *convert(struct op_query_options *options, const struct op_strings *words,
				const char *path)
{
	OP_TRY(op_query_options_check(options));
	options->frames = OP_FRAMES_NATIVE;
	options->merge |= OP_MERGE_ALL & ~OP_MERGE_LIB;
	options->needs = OP_NEEDS_CLASSES | OP_NEEDS_ADDRESS | OP_NEEDS_CALLERS;
	op_scoped(op_spec_free) struct op_spec spec = { 0 };
	OP_TRY(op_spec_parse(words, &spec));
	op_auto(op_query) query = NULL;
	OP_TRY(op_query_open(options, &spec, &query));
	op_query_resample_wall(query);
	op_autovec struct op_buffer gmon = { 0 };
	OP_TRY(op_gmon_build(query, &gmon));

	FILE *out;
	OP_TRY(op_output_open(path, &out));
	fwrite(gmon.at, 1, gmon.len, out);
	return op_output_close(out, path);
}

int main(int argc, const char **argv)
{
	op_scoped(op_query_options_free) struct op_query_options options = { 0 };
	const char *path = "gmon.out";
	const struct poptOption table[] = {
		{ "output-filename", 'o', POPT_ARG_STRING, &path, 0,
		  "write to FILE, not to gmon.out", "FILE" },
		{ "threshold", 't', POPT_ARG_STRING, &options.threshold_word, 0,
		  "leave out functions below this share of the samples", "PERCENT" },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, op_query_source_options(&options), 0,
		  "Finding samples and binaries:", NULL },
		POPT_TABLEEND
	};
	op_scoped(op_command_line_free) struct op_command_line line = {
		.table = table, .operand_help = "[PROFILE SPECIFICATION]"
	};
	struct op_error *err = op_options_parse(argc, argv, &line);
	if (!err && !line.finished)
		err = convert(&options, &line.operands, path);
	return op_error_finish(err);
}
