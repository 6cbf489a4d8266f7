#include "pp/format/format.h"

#include "libop/base/text.h"

static const struct op_format formats[] = {
	{ "text", op_write_text, OP_FORMAT_LEGACY | OP_FORMAT_CALLS, op_write_text },
	{ "xml", op_write_xml, OP_FORMAT_LEGACY | OP_FORMAT_CALLS },
	{ "json", op_write_json, 0, op_compare_json },
	{ "jsonl", op_write_jsonl, 0, op_compare_jsonl },
	{ "csv", op_write_csv, 0, op_compare_csv },
	{ "folded", op_write_folded, OP_FORMAT_CALLS, op_write_folded },
	{ "html", op_write_html, OP_FORMAT_CALLS | OP_FORMAT_SLICES, op_write_html },
	{ "pprof", op_write_pprof, OP_FORMAT_CALLS | OP_FORMAT_BINARY | OP_FORMAT_TASKS,
	  op_write_pprof },
	{ "stream", op_write_stream, OP_FORMAT_BINARY | OP_FORMAT_SLICES },
};

static const struct op_format grouped_text = { "text", op_write_columns, 0, op_compare_columns };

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
