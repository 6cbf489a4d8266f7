// Parsing opreport's command line, and refusing what does not go together.
#include "pp/opreport-options.h"

#include <math.h>

#include "libop/base/buffer.h"
#include "libop/base/text.h"

// popt would take the word after a bare --tree for its value.
static const char **spell_out_tree(int argc, const char **argv)
{
	const char **words = op_calloc((size_t)argc + 1, sizeof(*words));
	for (int i = 0; i < argc; i++)
		words[i] = op_streq(argv[i], "--tree") ? "--tree=callees" : argv[i];
	return words;
}

static struct op_error *read_options(int argc, const char **argv, struct opreport *asked)
{
	struct op_report *r = &asked->report;
	const struct poptOption table[] = {
		{ "symbols", 'l', POPT_ARG_NONE, &r->symbols, 0, "list each symbol", NULL },
		{ "details", 'd', POPT_ARG_NONE, &r->details, 0, "list each address", NULL },
		{ "callgraph", 'c', POPT_ARG_NONE, &r->callgraph, 0, "list callers and callees",
		  NULL },
		{ "debug-info", 'g', POPT_ARG_NONE, &r->debug_info, 0, "show source file and line",
		  NULL },
		{ "show-address", 'w', POPT_ARG_NONE, &r->show_address, 0,
		  "show each symbol's address", NULL },
		{ "long-filenames", 'f', POPT_ARG_NONE, &r->long_filenames, 0, "show whole paths",
		  NULL },
		{ "no-header", 'n', POPT_ARG_NONE, &r->no_header, 0, "leave out the headings",
		  NULL },
		{ "accumulated", 'a', POPT_ARG_NONE, &r->accumulated, 0, "add running totals",
		  NULL },
		{ "global-percent", '%', POPT_ARG_NONE, &r->global_percent, 0,
		  "give every percentage as one of all samples", NULL },
		{ "sort", 's', POPT_ARG_ARGV, &asked->sort_words, 0,
		  "sort by sample, image, app-name, symbol, debug or vma", "LIST" },
		{ "reverse-sort", 'r', POPT_ARG_NONE, &asked->reverse, 0, "reverse the order",
		  NULL },
		{ "group-by", 0, POPT_ARG_ARGV, &asked->key_lists, 0,
		  "a row for each image, build-id, symbol, function, line, address, app, comm, pid, tid, cpu, "
		  "mode, state, cgroup, container, guest, host, time or timestamp",
		  "KEYS" },
		{ "metrics", 0, POPT_ARG_ARGV, &r->metrics, 0,
		  "a column for each of these; ophelp --metrics lists them",
		  "NAME|GROUP|NAME=FORMULA,..." },
		{ "total", 0, POPT_ARG_NONE, &r->totals, 0,
		  "add each row's cost with all that it calls", NULL },
		{ "tree", 0, POPT_ARG_STRING | POPT_ARGFLAG_OPTIONAL, &asked->tree_word, 0,
		  "the tree of calls, from the top down or from the hottest functions up",
		  "callers" },
		{ "runs", 0, POPT_ARG_NONE, &asked->runs, 0,
		  "in a comparison, take each input or session as one repetition", NULL },
		{ "fail-above", 0, POPT_ARG_STRING, &asked->gate_word, 0,
		  "in a comparison, exit with 3 if a row grew by more than this", "PERCENT" },
		{ "format", 0, POPT_ARG_STRING, &asked->format_name, 0,
		  "text (the default), xml, json, jsonl, csv, folded, html, pprof, callgrind, "
		  "bolt, llvm-sample or stream",
		  "FORMAT" },
		{ "source", 0, POPT_ARG_NONE, &r->source, 0,
		  "put each function's hot source lines in the HTML page", NULL },
		{ "self-contained", 0, POPT_ARG_NONE, &r->self_contained, 0,
		  "put names and lines in the stream, so that reading it needs no binary", NULL },
		{ "xml", 'X', POPT_ARG_NONE, &asked->xml, 0, "the same as --format=xml", NULL },
		{ "output-file", 'o', POPT_ARG_STRING, &asked->output, 0, "write the report there",
		  "FILE" },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, op_query_symbol_options(&asked->options), 0,
		  NULL, NULL },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, op_query_source_options(&asked->options), 0,
		  NULL, NULL },
		POPT_TABLEEND
	};
	asked->line = (struct op_command_line){ table, "[PROFILE SPECIFICATION]" };
	op_autofree const char **words = spell_out_tree(argc, argv);
	struct op_error *err = op_options_parse(argc, words, &asked->line);
	asked->line.table = NULL;
	return err;
}

static struct op_error *choose_tree(struct opreport *asked)
{
	const char *word = asked->tree_word;
	if (word && !op_streq(word, "callees") && !op_streq(word, "callers"))
		return op_error_new("--tree=%s: expected --tree or --tree=callers", word);
	if (word)
		asked->report.tree = op_streq(word, "callers") ? OP_STACKS_CALLERS : OP_STACKS_TREE;
	return NULL;
}

static struct op_error *choose_gate(struct opreport *asked)
{
	const char *word = asked->gate_word;
	if (!word)
		return NULL;
	char *end;
	asked->gate.percent = strtod(word, &end);
	asked->gate.floor = asked->options.threshold_word ? asked->options.threshold : 1;
	if (end == word || (*end && !op_streq(end, "%")) || !isfinite(asked->gate.percent) ||
	    asked->gate.percent < 0)
		return op_error_new("--fail-above: expected a percentage, found '%s'", word);
	return NULL;
}

// The first option that was given and that OProfile's layouts have no place for, or NULL.
static const char *newer_option(const struct opreport *asked)
{
	return asked->report.tree	   ? "--tree"
	       : asked->report.totals	   ? "--total"
	       : asked->runs		   ? "--runs"
	       : asked->gate_word	   ? "--fail-above"
	       : asked->key_lists.len	   ? "--group-by"
	       : asked->report.metrics.len ? "--metrics"
					   : NULL;
}

static struct op_error *choose_format(struct opreport *asked)
{
	const char *name = asked->format_name ?: asked->xml ? "xml" : "text";
	if (asked->xml && !op_streq(name, "xml"))
		return op_error_new("--xml is incompatible with --format=%s", name);
	asked->xml = op_streq(name, "xml");
	asked->report.grouped = asked->key_lists.len;
	if (op_streq(asked->output, "-") && !op_streq(name, "text") && !asked->xml)
		asked->output = NULL;
	return op_format_find(name, !newer_option(asked), &asked->format);
}

static struct op_error *choose_order(struct opreport *asked)
{
	struct op_report *report = &asked->report;
	report->order.reverse = asked->reverse;
	report->order.full_paths = report->long_filenames;
	report->order.locations = report->debug_info;
	op_options_split_lists(&asked->sort_words);
	op_each(word, &asked->sort_words)
		OP_TRY(op_row_order_add(&report->order, *word));
	if (asked->xml && report->order.len)
		op_warn("--sort is ignored with --xml");
	return NULL;
}

static bool lists_functions(const struct opreport *asked)
{
	return asked->report.tree || (op_streq(asked->format->name, "text") &&
				      (asked->report.totals || asked->runs || asked->gate_word));
}

// -l, -g and -d add their keys to whatever --group-by gave.
static struct op_error *choose_keys(struct opreport *asked)
{
	struct op_report *report = &asked->report;
	op_each(list, &asked->key_lists)
		OP_TRY(op_keys_parse(*list, &report->keys));
	if (!report->grouped)
		op_keys_add(&report->keys, OP_KEY_IMAGE);
	if (report->symbols)
		op_keys_add(&report->keys, OP_KEY_SYMBOL);
	else if (!report->grouped && lists_functions(asked))
		op_keys_add(&report->keys, OP_KEY_FUNCTION);
	if (report->debug_info)
		op_keys_add(&report->keys, OP_KEY_LINE);
	if (report->details)
		op_keys_add(&report->keys, OP_KEY_ADDRESS);
	return NULL;
}

// What OProfile refused, in its words.
static struct op_error *check_legacy(const struct opreport *asked)
{
	const struct op_report *r = &asked->report;
	const struct op_query_options *options = &asked->options;
	bool picks_symbols = options->include_symbols.len || options->exclude_symbols.len;
	const struct {
		bool refused;
		const char *message;
	} rules[] = {
		{ r->callgraph && r->details, "--callgraph is incompatible with --details" },
		{ asked->compares && r->callgraph,
		  "differential profiles are incompatible with --callgraph" },
		{ asked->compares && r->details,
		  "differential profiles are incompatible with --details" },
		{ asked->compares && asked->xml,
		  "differential profiles are incompatible with --xml" },
		{ asked->compares && !r->symbols,
		  "differential profiles are meaningless without --symbols" },
		{ asked->xml && r->accumulated, "--accumulated is incompatible with --xml" },
		{ asked->xml && r->global_percent, "--global-percent is incompatible with --xml" },
		{ !r->symbols && r->show_address,
		  "--show-address is meaningless without --symbols" },
		{ !r->symbols && (r->debug_info || r->accumulated),
		  "--debug-info and --accumulated are meaningless without --symbols" },
		{ !r->symbols && picks_symbols,
		  "--exclude-symbols and --include-symbols are meaningless without --symbols" },
		{ !r->symbols && op_row_order_has(&r->order, OP_SORT_VMA),
		  "--sort=vma is meaningless without --symbols" },
		{ r->global_percent && r->symbols && !r->details && !r->callgraph,
		  "--global-percent is meaningless with --symbols and without --details or "
		  "--callgraph" },
	};
	for (size_t i = 0; i < OP_ARRAY_LEN(rules); i++)
		if (rules[i].refused)
			return op_error_legacy("%s", rules[i].message);
	return NULL;
}

static struct op_error *check_format(const struct opreport *asked)
{
	const struct op_format *format = asked->format;
	if (asked->report.source && !op_streq(format->name, "html"))
		return op_error_hint(op_error_new("--source is meaningless without --format=html"),
				     "opannotate --source lists source in a terminal.");
	if (asked->report.self_contained && !op_streq(format->name, "stream"))
		return op_error_new("--self-contained is meaningless without --format=stream");
	if (!asked->compares && (asked->runs || asked->gate_word))
		return op_error_hint(op_error_new("%s is meaningless without a comparison",
						  asked->runs ? "--runs" : "--fail-above"),
				     "A comparison is { FIRST } { SECOND }, each brace a word.");
	if (asked->xml && newer_option(asked))
		return op_error_legacy("%s is incompatible with --xml", newer_option(asked));
	if (asked->report.metrics.len && !(format->flags & OP_FORMAT_LINES))
		return op_error_new("--metrics is incompatible with --format=%s", format->name);
	if (asked->report.metrics.len && asked->report.tree)
		return op_error_new("--metrics is incompatible with --tree");
	if (format->flags & OP_FORMAT_LEGACY)
		return check_legacy(asked);
	op_autofree char *option = op_streq(format->name, "text")
					   ? op_strdup(newer_option(asked))
					   : op_format("--format=%s", format->name);
	if (asked->report.callgraph && !(format->flags & OP_FORMAT_CALLS))
		return op_error_new("--callgraph is incompatible with %s", option);
	if (asked->report.tree && !(format->flags & OP_FORMAT_LINES))
		return op_error_new("--tree is incompatible with %s", option);
	if (asked->compares && !(format->flags & OP_FORMAT_COMPARES))
		return op_error_new("differential profiles are incompatible with %s", option);
	return NULL;
}

static struct op_error *read_operands(struct opreport *asked)
{
	const struct op_strings *words = &asked->line.operands;
	asked->compares = op_spec_is_pair(words);
	asked->options.runs = asked->spec.sources_add_up = asked->baseline_spec.sources_add_up =
		asked->runs;
	return asked->compares ? op_spec_parse_pair(words, &asked->baseline_spec, &asked->spec)
			       : op_spec_parse(words, &asked->spec);
}

struct op_view_request opreport_gated_rows(const struct opreport *asked)
{
	struct op_view_request request = op_report_rows(&asked->report);
	request.totals |= asked->report.tree != OP_STACKS_NONE;
	if (!asked->report.grouped && !(asked->format->flags & OP_FORMAT_LINES))
		op_keys_add(&request.keys, OP_KEY_FUNCTION);
	return request;
}

static void prepare_query(struct opreport *asked)
{
	struct op_query_options *options = &asked->options;
	unsigned flags = asked->format->flags;
	if (!options->frames_word && (flags & OP_FORMAT_LEGACY))
		options->frames = OP_FRAMES_NATIVE;
	if (options->frames == OP_FRAMES_ALL && asked->format->write == op_write_stream)
		options->frames = OP_FRAMES_RECORDED;
	options->notice = "samples directory.";
	options->allow_empty = !(flags & OP_FORMAT_LEGACY);
	options->looks_again = flags & OP_FORMAT_LOOKS_AGAIN;

	options->needs = asked->format->needs(&asked->report);
	// Renamed files are matched by the functions on their stacks.
	if (asked->compares && !(flags & (OP_FORMAT_LEGACY | OP_FORMAT_LOOKS_AGAIN)))
		options->needs |= OP_NEEDS_FUNCTION | OP_NEEDS_CALLERS;
	if (asked->gate_word) {
		struct op_view_request request = opreport_gated_rows(asked);
		options->needs |= op_view_needs(&request);
	}
	if (op_needs_names(options->needs) || asked->report.totals)
		options->needs |= OP_NEEDS_PROGRAM; // For the hints and the summary.
}

struct op_error *opreport_parse(int argc, const char **argv, struct opreport *asked)
{
	struct op_report *report = &asked->report;
	OP_TRY(read_options(argc, argv, asked));
	if (asked->line.finished)
		return NULL;
	OP_TRY(op_query_options_check(&asked->options));
	OP_TRY(read_operands(asked));
	OP_TRY(choose_tree(asked));
	OP_TRY(choose_gate(asked));
	OP_TRY(choose_format(asked));
	report->symbols |= report->details | report->callgraph | asked->xml;
	report->show_address |= report->details;
	OP_TRY(choose_order(asked));
	OP_TRY(choose_keys(asked));

	struct op_buffer command = { 0 };
	for (int i = 0; i < argc; i++)
		op_buffer_printf(&command, "%s%s", i ? " " : "", argv[i]);
	report->command = asked->command = op_buffer_steal_text(&command);
	prepare_query(asked);
	return check_format(asked);
}

void opreport_free(struct opreport *asked)
{
	op_query_options_free(&asked->options);
	op_spec_free(&asked->spec);
	op_spec_free(&asked->baseline_spec);
	op_command_line_free(&asked->line);
	op_strings_free(&asked->sort_words);
	op_strings_free(&asked->key_lists);
	op_strings_free(&asked->report.metrics);
	free(asked->command);
}
