// opreport: what a profile's samples fell in.
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/base/output.h"
#include "pp/opreport-options.h"
#include "pp/query/gaps.h"

static struct op_error *open_query(const struct opreport *asked, const struct op_spec *spec,
				   struct op_query **ret)
{
	OP_TRY(op_query_open(&asked->options, spec, ret));
	unsigned flags = asked->format->flags;
	if (!(flags & OP_FORMAT_LEGACY))
		op_query_filter_symbols(*ret);
	if (asked->report.callgraph ||
	    (flags & (OP_FORMAT_CALLS | OP_FORMAT_LEGACY)) == OP_FORMAT_CALLS)
		op_query_warn_of_truncation(*ret);
	return NULL;
}

static struct op_error *run(struct opreport *asked)
{
	if ((asked->format->flags & OP_FORMAT_BINARY) && !asked->output && isatty(STDOUT_FILENO))
		return op_error_hint(op_error_new("--format=%s is binary, and this is a terminal",
						  asked->format->name),
				     "Give -o FILE, or send it to a pipe.");
	op_auto(op_query) baseline = NULL;
	op_auto(op_query) query = NULL;
	if (asked->compares)
		OP_TRY(open_query(asked, &asked->baseline_spec, &baseline));
	OP_TRY(open_query(asked, &asked->spec, &query));
	asked->report.baseline = baseline;
	asked->report.query = query;

	FILE *out;
	OP_TRY(op_draft_open(asked->output, &out));
	struct op_error *err = asked->format->write(&asked->report, out);
	return op_draft_finish(out, asked->output, err);
}

int main(int argc, const char **argv)
{
	struct opreport asked = { 0 };
	struct op_error *err = opreport_parse(argc, argv, &asked);
	if (!err && !asked.line.finished)
		err = run(&asked);
	opreport_free(&asked);
	return op_error_finish(err);
}
