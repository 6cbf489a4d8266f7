#include "pp/format/format.h"

#include "libop/base/text.h"
#include "pp/query/stacks.h"

static unsigned legacy_needs(const struct op_report *report)
{
	return OP_NEEDS_CLASSES | (report->symbols ? OP_NEEDS_FUNCTION : 0) |
	       (report->details ? OP_NEEDS_ADDRESS : 0) |
	       (report->callgraph ? OP_NEEDS_CALLERS : 0);
}

static unsigned row_needs(const struct op_report *report)
{
	return op_keys_needs(&report->keys);
}

static unsigned folded_needs(const struct op_report *report)
{
	return op_stack_tree_needs(op_report_stack_keys(report));
}

// Enough to choose the processes that the page will offer.
static unsigned html_needs(OP_UNUSED const struct op_report *report)
{
	return OP_NEEDS_TGID;
}

static unsigned stream_needs(OP_UNUSED const struct op_report *report)
{
	return 0;
}

static const struct op_format formats[] = {
	{ "text", op_write_text, OP_FORMAT_LEGACY | OP_FORMAT_CALLS, op_write_text, legacy_needs },
	{ "xml", op_write_xml, OP_FORMAT_LEGACY | OP_FORMAT_CALLS, NULL, legacy_needs },
	{ "json", op_write_json, 0, op_compare_json, row_needs },
	{ "jsonl", op_write_jsonl, 0, op_compare_jsonl, row_needs },
	{ "csv", op_write_csv, 0, op_compare_csv, row_needs },
	{ "folded", op_write_folded, OP_FORMAT_CALLS, op_write_folded, folded_needs },
	{ "html", op_write_html, OP_FORMAT_CALLS | OP_FORMAT_LOOKS_AGAIN, op_write_html,
	  html_needs },
	{ "pprof", op_write_pprof, OP_FORMAT_CALLS | OP_FORMAT_BINARY, op_write_pprof,
	  op_pprof_needs },
	{ "stream", op_write_stream, OP_FORMAT_BINARY | OP_FORMAT_LOOKS_AGAIN, NULL, stream_needs },
};

static const struct op_format grouped_text = { "text", op_write_columns, 0, op_compare_columns,
					       row_needs };

struct op_error *op_format_find(const char *name, bool grouped, const struct op_format **ret)
{
	op_autostrings struct op_strings known = { 0 };
	for (size_t i = 0; i < OP_ARRAY_LEN(formats); i++) {
		if (op_streq(name, formats[i].name)) {
			*ret = grouped && op_streq(name, "text") ? &grouped_text : &formats[i];
			return NULL;
		}
		op_vec_push(&known, op_strdup(formats[i].name));
	}
	op_autofree char *list = op_text_join(&known, ", ");
	return op_error_hint(op_error_new("--format: unknown format '%s'", name),
			     "The formats are %s.", list);
}

const struct op_keys *op_report_stack_keys(const struct op_report *report)
{
	static const struct op_keys none;
	return report->grouped ? &report->keys : &none;
}

void op_report_groups(const struct op_report *report, struct op_groups *groups,
		      struct op_event_totals *totals)
{
	struct op_query *query = report->query;
	op_query_totals(query, totals);
	op_groups_collect(query, &report->keys, groups);
	size_t kept = 0;
	op_each(group, groups)
		if (op_amount_percent(group->amount, totals->at[group->example.event].amount) >=
		    query->options->threshold)
			groups->at[kept++] = *group;
	groups->len = kept;
	op_order_groups(query, &report->order, &report->keys, groups);
}
