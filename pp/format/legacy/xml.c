/*
 * The body of the XML report. The listing's cells are sorted by where they nest (process, thread,
 * binary, module, symbol), so that each element is a run of them.
 */
#include "pp/format/legacy/xml.h"

#include <inttypes.h>

enum depth {
	PROCESS,
	THREAD,
	BINARY,
	MODULE,
	SYMBOL,
	DEPTH_COUNT,
};

struct leaf {
	uint32_t place[DEPTH_COUNT]; // tgid, tid, and then ranks; 0 at a depth that is not used.
	const struct op_row *row;
	const struct op_cell *cell;
};

struct leaves OP_VEC(struct leaf);

/** Take the leading leaves of @rest that are one element at @depth. False when there are none. */
static bool next_run(struct leaves *rest, enum depth depth, struct leaves *run)
{
	*run = (struct leaves){ .at = rest->at };
	for (; rest->len && rest->at->place[depth] == run->at->place[depth];
	     rest->at++, rest->len--)
		run->len++;
	return run->len;
}

static const char *image_label(const struct op_xml_report *doc, uint32_t function)
{
	struct op_query *query = doc->listing.query;
	return op_query_image_label(query, op_query_function(query, function)->image);
}

static bool in_own_image(const struct op_xml_report *doc, const struct op_row *row)
{
	return op_query_function(doc->listing.query, row->subject.item)->image == row->subject.app;
}

static bool in_thread(const struct op_xml_report *doc, const struct op_cell *cell,
		      const struct leaf *leaf)
{
	const struct op_class *column = &doc->listing.classes.list.at[cell->column];
	return column->tgid == leaf->place[PROCESS] && column->tid == leaf->place[THREAD];
}

static void put_counts(struct op_xml_report *doc, struct leaves run)
{
	op_autofree uint64_t *sums = op_calloc(doc->xml_classes.len, sizeof(uint64_t));
	op_each(leaf, &run)
		sums[doc->xml_class_of.at[leaf->cell->column]] += leaf->cell->amount.samples;
	for (uint32_t i = 0; i < doc->xml_classes.len; i++)
		op_xml_put_count(doc, i, sums[i], false);
}

static void open_named(struct op_xml_report *doc, const char *element, const char *name)
{
	op_xml_open(&doc->xml, element);
	op_xml_attribute(&doc->xml, "name", name);
}

static struct op_xml_details *open_symbol(struct op_xml_report *doc, uint32_t function)
{
	uint32_t id = op_map_intern(&doc->symbols, function);
	op_xml_open(&doc->xml, "symbol");
	op_xml_number(&doc->xml, "idref", id);
	return &doc->symbols.at[id].value;
}

// One end of a call, as far as @entry's thread made it. @call is @entry's own row for "self".
static void put_call(struct op_xml_report *doc, const struct leaf *entry, const struct op_row *call)
{
	bool self = call == entry->row, in_module = entry->place[MODULE];
	uint32_t function = self ? call->subject.item : op_call_other_end(call).item;
	op_autovec struct leaves cells = { 0 };
	for (size_t i = 0; i < call->len; i++)
		if (in_thread(doc, &call->cells[i], entry))
			op_vec_push(&cells, { .cell = &call->cells[i] });
	if (!cells.len)
		return;
	if (in_module)
		open_named(doc, "module", image_label(doc, function));
	open_symbol(doc, function);
	op_xml_attribute(&doc->xml, "self", self ? "true" : NULL);
	put_counts(doc, cells);
	op_xml_close(&doc->xml);
	if (in_module)
		op_xml_close(&doc->xml);
}

static void put_calls(struct op_xml_report *doc, const struct leaf *entry, bool callees)
{
	const struct op_callgraph *graph = &doc->listing.calls;
	struct op_rows calls = op_table_find(callees ? &graph->callees : &graph->callers,
					     entry->row->subject.app, entry->row->subject.item);
	op_xml_open(&doc->xml, callees ? "callees" : "callers");
	op_each(call, &calls)
		put_call(doc, entry, call);
	if (callees)
		put_call(doc, entry, entry->row);
	op_xml_close(&doc->xml);
}

static void add_details(struct op_xml_report *doc, const struct leaf *entry,
			struct op_xml_details *details)
{
	struct op_rows rows = op_table_find(&doc->listing.details, entry->row->subject.app,
					    entry->row->subject.item);
	op_xml_number(&doc->xml, "detaillo", details->len);
	op_each(row, &rows)
		for (const struct op_cell *cell = row->cells; cell < row->cells + row->len; cell++)
			if (in_thread(doc, cell, entry))
				op_vec_push(details, { row->subject.detail, cell->amount.samples,
						       doc->xml_class_of.at[cell->column] });
	op_xml_number(&doc->xml, "detailhi", details->len - 1);
}

static void put_symbol(struct op_xml_report *doc, struct leaves symbol)
{
	struct op_xml_details *details = open_symbol(doc, symbol.at->row->subject.item);
	if (doc->report->details)
		add_details(doc, symbol.at, details);
	if (doc->report->callgraph) {
		put_calls(doc, symbol.at, false);
		put_calls(doc, symbol.at, true);
	}
	put_counts(doc, symbol);
	op_xml_close(&doc->xml);
}

// Module 0 is a binary's own code, which stands directly in it.
static void put_modules(struct op_xml_report *doc, struct leaves rest)
{
	for (struct leaves module; next_run(&rest, MODULE, &module);) {
		bool wrapped = module.at->place[MODULE];
		if (wrapped)
			open_named(doc, "module", image_label(doc, module.at->row->subject.item));
		put_counts(doc, module);
		for (struct leaves symbol; next_run(&module, SYMBOL, &symbol);)
			put_symbol(doc, symbol);
		if (wrapped)
			op_xml_close(&doc->xml);
	}
}

static void put_binaries(struct op_xml_report *doc, struct leaves rest)
{
	for (struct leaves binary; next_run(&rest, BINARY, &binary);) {
		open_named(doc, "binary",
			   op_query_image_label(doc->listing.query, binary.at->row->subject.app));
		put_modules(doc, binary);
		op_xml_close(&doc->xml);
	}
}

// A process that ran several programs is named after the one with most samples.
static const char *process_name(const struct op_xml_report *doc, struct leaves process)
{
	op_automap struct OP_MAP(uint32_t, uint64_t) apps = { 0 };
	op_each(leaf, &process)
		*op_map_slot(&apps, leaf->row->subject.app) += leaf->cell->amount.samples;
	size_t most = 0;
	for (size_t i = 0; i < apps.len; i++)
		most = apps.at[i].value > apps.at[most].value ? i : most;
	return op_query_image_label(doc->listing.query, apps.at[most].key);
}

static bool has_samples(struct leaves run)
{
	op_each(leaf, &run)
		if (leaf->cell->amount.samples)
			return true;
	return false;
}

// The schema wants a count here, even where -i has left only callers without samples.
static void put_thread_counts(struct op_xml_report *doc, struct leaves thread)
{
	put_counts(doc, thread);
	if (has_samples(thread))
		return;
	op_xml_open(&doc->xml, "count");
	op_xml_content(&doc->xml, "0");
	op_xml_close(&doc->xml);
}

static void put_process(struct op_xml_report *doc, struct leaves process)
{
	uint32_t pid = process.at->place[PROCESS];
	open_named(doc, "process", process_name(doc, process));
	op_xml_printf(&doc->xml, "pid", "%" PRId32, (int32_t)pid);
	for (struct leaves rest = process, thread; next_run(&rest, THREAD, &thread);)
		put_thread_counts(doc, thread);
	for (struct leaves thread; next_run(&process, THREAD, &thread);) {
		uint32_t tid = thread.at->place[THREAD];
		op_xml_open(&doc->xml, "thread");
		op_xml_printf(&doc->xml, "tid", "%" PRId32, (int32_t)(tid == OP_NONE ? pid : tid));
		put_thread_counts(doc, thread);
		put_modules(doc, thread);
		op_xml_close(&doc->xml);
	}
	op_xml_close(&doc->xml);
}

static int compare_leaves(const void *left, const void *right, OP_UNUSED void *context)
{
	const struct leaf *a = left, *b = right;
	int order = 0;
	for (enum depth depth = 0; depth < DEPTH_COUNT && !order; depth++)
		order = OP_COMPARE(a->place[depth], b->place[depth]);
	return order;
}

// The listing is in order already. Ranks keep together an app or an image whose name is not unique.
static void find_leaves(const struct op_xml_report *doc, bool threads, struct leaves *leaves)
{
	const struct op_symbol_listing *listing = &doc->listing;
	op_automap struct OP_MAP(uint64_t, bool) apps = { 0 }, modules = { 0 };
	op_each(row, &listing->rows) {
		uint64_t image = op_query_function(listing->query, row->subject.item)->image;
		uint32_t binary = threads ? 0 : op_map_intern(&apps, row->subject.app);
		uint32_t module = 1 + op_map_intern(&modules, image << 32 | binary);
		for (const struct op_cell *cell = row->cells; cell < row->cells + row->len;
		     cell++) {
			const struct op_class *column = &listing->classes.list.at[cell->column];
			op_vec_push(leaves, { { column->tgid, column->tid, binary,
						!threads && in_own_image(doc, row) ? 0 : module,
						(uint32_t)(row - listing->rows.at) },
					      row,
					      cell });
		}
	}
	op_vec_sort(leaves, compare_leaves, NULL);
}

static void put_body(struct op_xml_report *doc)
{
	bool threads = false;
	op_each(column, &doc->listing.classes.list)
		threads |= column->tgid != OP_NONE || column->tid != OP_NONE;
	struct op_row_order order = doc->report->order;
	order.len = 0; // In a thread, the program is one module among the others.
	if (!threads)
		order.at[order.len++] = OP_SORT_APP;
	order.at[order.len++] = OP_SORT_IMAGE;
	op_order_rows(doc->listing.query, &order, &doc->listing.rows);

	op_autovec struct leaves leaves = { 0 };
	find_leaves(doc, threads, &leaves);
	if (!threads) {
		put_binaries(doc, leaves);
		return;
	}
	for (struct leaves rest = leaves, process; next_run(&rest, PROCESS, &process);)
		put_process(doc, process);
}

static void report_free(struct op_xml_report *doc)
{
	op_symbol_listing_free(&doc->listing);
	op_vec_free(&doc->xml_classes);
	op_vec_free(&doc->xml_class_of);
	op_each(symbol, &doc->symbols)
		op_vec_free(&symbol->value);
	op_map_free(&doc->symbols);
}

struct op_error *op_write_xml(const struct op_report *report, FILE *out)
{
	op_scoped(report_free) struct op_xml_report doc = { .report = report };
	op_symbol_listing_build(report, report->query, report->query->options->threshold,
				&doc.listing);
	if (!doc.listing.rows.len)
		return op_error_new("-i, -e or -t leaves no symbol, and XML must have one");
	doc.xml = op_xml_begin(out);
	op_xml_put_setup(&doc);
	put_body(&doc);
	op_xml_put_tables(&doc);
	return op_xml_finish(&doc.xml);
}
