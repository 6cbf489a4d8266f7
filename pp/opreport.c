// opreport: what a profile's samples fell in.
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/base/output.h"
#include "pp/opreport-options.h"
#include "pp/query/event-pairs.h"
#include "pp/query/fold.h"
#include "pp/query/gaps.h"
#include "pp/query/hints.h"

static bool shows_stacks(const struct opreport *asked)
{
	return asked->report.callgraph || asked->report.tree || asked->report.totals ||
	       (asked->format->flags & (OP_FORMAT_CALLS | OP_FORMAT_LEGACY)) == OP_FORMAT_CALLS;
}

static struct op_error *open_query(const struct opreport *asked, const struct op_spec *spec,
				   struct op_query **ret)
{
	OP_TRY(op_query_open(&asked->options, spec, ret));
	unsigned flags = asked->format->flags;
	struct op_view_request rows = op_report_rows(&asked->report);
	if (!(flags & OP_FORMAT_LEGACY) && (asked->report.tree || !op_view_filters_rows(&rows)))
		op_query_filter_symbols(*ret);
	if (asked->xml)
		op_query_resample_wall(*ret);
	if (shows_stacks(asked))
		op_query_warn_of_stacks(*ret);
	return NULL;
}

// Scripts that were written for the older reports may take anything on stderr for an error.
static void advise(const struct opreport *asked)
{
	const struct op_report *report = &asked->report;
	bool for_a_person = isatty(STDERR_FILENO) || report->tree || report->totals ||
			    op_keys_have(&report->keys, OP_KEY_FUNCTION);
	if (op_needs_names(asked->options.needs) && !asked->xml)
		op_query_hint_at_names(report->query, !for_a_person);
	if (!report->baseline || (asked->format->flags & OP_FORMAT_LEGACY))
		return;
	op_warn_of_unlike_events(report->baseline, report->query, shows_stacks(asked));
	size_t before = op_query_sources(report->baseline), after = op_query_sources(report->query);
	if (before != after && !asked->runs)
		op_warn("this compares the sum of %zu recordings with that of %zu; --runs would compare their means",
			before, after);
}

static struct op_error *check_gate(const struct opreport *asked)
{
	op_scoped(op_view_free) struct op_view view = { 0 };
	OP_TRY(op_view_build(&view, opreport_gated_rows(asked)));
	op_order_view(&view, &asked->report.order, 0);
	return op_gate_check(&view, asked->gate);
}

static struct op_error *write_report(struct opreport *asked)
{
	if (!asked->output)
		asked->report.terminal = op_terminal_at(STDOUT_FILENO);
	FILE *out;
	OP_TRY(op_draft_open(asked->output, &out));
	static char buffer[1 << 16]; // The default takes a system call for every 4 KiB.
	if (!isatty(fileno(out)))
		setvbuf(out, buffer, _IOFBF, sizeof(buffer));
	struct op_error *err = asked->format->write(&asked->report, out);
	return op_draft_finish(out, asked->output, err);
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
	advise(asked);

	// The gate comes first, since a format may add the counts up anew.
	struct op_error *verdict = asked->gate_word ? check_gate(asked) : NULL;
	return op_error_first(write_report(asked), verdict);
}

int main(int argc, const char **argv)
{
	op_heap_favour_speed();
	struct opreport asked = { 0 };
	struct op_error *err = opreport_parse(argc, argv, &asked);
	if (!err && !asked.line.finished)
		err = run(&asked);
	opreport_free(&asked);
	return op_error_finish(err);
}
