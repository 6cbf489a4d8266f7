// The table of output formats, and the views that they share.
#include "pp/format/format.h"

#include "libop/base/text.h"
#include "pp/query/fields.h"
#include "pp/query/hot-code.h"
#include "pp/query/overview.h"
#include "pp/query/tree.h"

static unsigned legacy_needs(const struct op_report *report)
{
	return OP_NEEDS_CLASSES | (report->symbols ? OP_NEEDS_FUNCTION : 0) |
	       (report->details ? OP_NEEDS_ADDRESS : 0) |
	       (report->callgraph ? OP_NEEDS_CALLERS : 0);
}

static unsigned row_needs(const struct op_report *report)
{
	struct op_view_request request = op_report_lines(report);
	return op_view_needs(&request);
}

static unsigned folded_needs(const struct op_report *report)
{
	struct op_view_request request = op_report_stacks(report);
	return op_view_needs(&request);
}

static unsigned html_needs(OP_UNUSED const struct op_report *report)
{
	return OP_OVERVIEW_NEEDS;
}

static unsigned callgrind_needs(OP_UNUSED const struct op_report *report)
{
	return op_view_needs(&(struct op_view_request){ .stacks = OP_STACKS_RAW });
}

static unsigned compiler_needs(OP_UNUSED const struct op_report *report)
{
	return OP_HOT_CODE_NEEDS;
}

static unsigned stream_needs(OP_UNUSED const struct op_report *report)
{
	return 0;
}

static struct op_error *write_plain_text(const struct op_report *report, FILE *out)
{
	return report->tree ? op_write_tree(report, out) : op_write_columns(report, out);
}

#define LINES_COMPARED (OP_FORMAT_LINES | OP_FORMAT_COMPARES)
#define CALLS_COMPARED (OP_FORMAT_CALLS | OP_FORMAT_COMPARES)

static const struct op_format formats[] = {
	{ "text", op_write_text, OP_FORMAT_LEGACY | CALLS_COMPARED, legacy_needs },
	{ "xml", op_write_xml, OP_FORMAT_LEGACY | OP_FORMAT_CALLS, legacy_needs },
	{ "json", op_write_json, LINES_COMPARED, row_needs },
	{ "jsonl", op_write_jsonl, LINES_COMPARED, row_needs },
	{ "csv", op_write_csv, LINES_COMPARED, row_needs },
	{ "folded", op_write_folded, CALLS_COMPARED, folded_needs },
	{ "html", op_write_html, CALLS_COMPARED | OP_FORMAT_LOOKS_AGAIN, html_needs },
	{ "pprof", op_write_pprof, CALLS_COMPARED | OP_FORMAT_BINARY, op_pprof_needs },
	{ "callgrind", op_write_callgrind, OP_FORMAT_CALLS, callgrind_needs },
	{ "bolt", op_write_bolt, 0, compiler_needs },
	{ "llvm-sample", op_write_llvm_sample, 0, compiler_needs },
	{ "stream", op_write_stream, OP_FORMAT_BINARY | OP_FORMAT_LOOKS_AGAIN, stream_needs },
};

static const struct op_format plain_text = { "text", write_plain_text, LINES_COMPARED, row_needs };

struct op_error *op_format_find(const char *name, bool legacy, const struct op_format **ret)
{
	op_autostrings struct op_strings known = { 0 };
	for (size_t i = 0; i < OP_ARRAY_LEN(formats); i++) {
		if (op_streq(name, formats[i].name)) {
			*ret = !legacy && op_streq(name, "text") ? &plain_text : &formats[i];
			return NULL;
		}
		op_vec_push(&known, op_strdup(formats[i].name));
	}
	op_autofree char *list = op_text_join(&known, ", ");
	return op_error_hint(op_error_new("--format: unknown format '%s'", name),
			     "The formats are %s.", list);
}

struct op_view_request op_report_rows(const struct op_report *report)
{
	return (struct op_view_request){ report->baseline, report->query, report->keys,
					 .totals = report->totals,
					 .metrics = report->metrics.len ? &report->metrics : NULL };
}

struct op_view_request op_report_stacks(const struct op_report *report)
{
	return (struct op_view_request){
		.baseline = report->baseline,
		.query = report->query,
		.stacks = OP_STACKS_NAMED,
		.stack_keys = report->grouped ? report->keys : (struct op_keys){ .len = 0 },
	};
}

struct op_view_request op_report_lines(const struct op_report *report)
{
	if (!report->tree)
		return op_report_rows(report);
	struct op_view_request request = op_report_stacks(report);
	request.stacks = report->tree;
	op_keys_add(&request.stack_keys, OP_KEY_FUNCTION);
	if (report->debug_info)
		op_keys_add(&request.stack_keys, OP_KEY_LINE);
	return request;
}

struct op_error *op_report_build_rows(const struct op_report *report, struct op_view *view)
{
	OP_TRY(op_view_build(view, op_report_lines(report)));
	OP_TRY(op_view_check_fields(view));
	if (report->tree)
		op_order_tree(view, report->query->options->threshold);
	else
		op_order_view(view, &report->order, report->query->options->threshold);
	return NULL;
}
