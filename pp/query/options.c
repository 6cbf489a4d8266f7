// The tables of the shared options, and the checks of their values.
#include "pp/query/options.h"

#include "libop/base/file.h"
#include "libop/base/text.h"

struct word {
	const char *text;
	unsigned value;
};

static const struct word merge_words[] = {
	{ "cpu", OP_MERGE_CPU },
	{ "lib", OP_MERGE_LIB },
	{ "library", OP_MERGE_LIB },
	{ "tid", OP_MERGE_TID },
	{ "tgid", OP_MERGE_TGID | OP_MERGE_TID },
	{ "unitmask", OP_MERGE_UNIT_MASK },
	{ "all", OP_MERGE_ALL },
	{ NULL },
};

static const struct word demangle_words[] = {
	{ "none", OP_DEMANGLE_NONE },
	{ "normal", OP_DEMANGLE_NORMAL },
	{ "smart", OP_DEMANGLE_SMART },
	{ NULL },
};

static const struct word frames_words[] = {
	{ "all", OP_FRAMES_ALL },
	{ "native", OP_FRAMES_NATIVE },
	{ "language", OP_FRAMES_LANGUAGE },
	{ NULL },
};

static const struct word verbose_words[] = {
	{ "all" },   { "debug" }, { "bfd" }, { "level1" },
	{ "sfile" }, { "stats" }, { "xml" }, { NULL },
};

struct poptOption *op_query_source_options(struct op_query_options *o)
{
	const struct poptOption table[OP_ARRAY_LEN(o->source_table)] = {
		{ "session-dir", 0, POPT_ARG_STRING, &o->session_dir, 0,
		  "where the session is (./oprofile_data, else /var/lib/oprofile)", "DIR" },
		{ "root", 'R', POPT_ARG_STRING, &o->root, 0, "look for binaries under this root",
		  "DIR" },
		{ "image-path", 'p', POPT_ARG_ARGV, &o->image_path, 0,
		  "folders to search for missing binaries", "LIST" },
		{ "kallsyms", 0, POPT_ARG_STRING, &o->kallsyms, 0,
		  "a copy of the profiled machine's /proc/kallsyms", "FILE" },
		{ "vmlinux", 0, POPT_ARG_STRING, &o->vmlinux, 0, "the profiled kernel", "FILE" },
		{ "vdso", 0, POPT_ARG_ARGV, &o->vdsos, 0,
		  "a vDSO of the profiled machine (repeatable)", "FILE" },
		{ "guest-kallsyms", 0, POPT_ARG_ARGV, &o->guest_kallsyms, 0,
		  "a guest's /proc/kallsyms (repeatable)", "[PID:]FILE" },
		{ "guestmount", 0, POPT_ARG_STRING, &o->guestmount, 0,
		  "each guest's files, in a folder named by its pid", "DIR" },
		{ "xen", 0, POPT_ARG_STRING, &o->xen, 0, "the Xen hypervisor's symbols", "FILE" },
		{ "verbose", 'V', POPT_ARG_ARGV, &o->verbose, 0,
		  "say what is read: all, debug, bfd, level1, sfile, stats or xml", "LIST" },
	};
	return memcpy(o->source_table, table, sizeof(table));
}

struct poptOption *op_query_symbol_options(struct op_query_options *o)
{
	const struct poptOption table[OP_ARRAY_LEN(o->symbol_table)] = {
		{ "include-symbols", 'i', POPT_ARG_ARGV, &o->include_symbols, 0,
		  "only these symbols", "LIST" },
		{ "exclude-symbols", 'e', POPT_ARG_ARGV, &o->exclude_symbols, 0,
		  "leave out these symbols", "LIST" },
		{ "focus", 0, POPT_ARG_ARGV, &o->focus_words, 0,
		  "only samples with such a function in their stack", "REGEX" },
		{ "ignore", 0, POPT_ARG_ARGV, &o->ignore_words, 0,
		  "leave out samples with such a function in their stack", "REGEX" },
		{ "frames", 0, POPT_ARG_STRING, &o->frames_word, 0,
		  "which frames of a Python or Java stack: all, native or language", "WHICH" },
		{ "exclude-dependent", 'x', POPT_ARG_NONE, &o->exclude_dependent, 0,
		  "leave out the libraries and kernel code under each application", NULL },
		{ "threshold", 't', POPT_ARG_STRING, &o->threshold_word, 0,
		  "hide what is below this percentage", "PERCENT" },
		{ "merge", 'm', POPT_ARG_ARGV, &o->merge_words, 0,
		  "add together: cpu, lib, tid, tgid, unitmask or all", "LIST" },
		{ "demangle", 'D', POPT_ARG_STRING, &o->demangle_word, 0,
		  "none, normal (the default) or smart", "MODE" },
	};
	return memcpy(o->symbol_table, table, sizeof(table));
}

void op_options_split_lists(struct op_strings *values)
{
	struct op_strings items = { 0 };
	op_each(value, values)
		if (**value)
			op_text_split(*value, ',', &items);
	op_strings_free(values);
	*values = items;
}

static struct op_error *look_up(const struct word *words, const char *option, const char *text,
				unsigned *bits)
{
	op_autostrings struct op_strings known = { 0 };
	for (; words->text; words++) {
		if (op_streq(words->text, text)) {
			*bits |= words->value;
			return NULL;
		}
		op_vec_push(&known, op_strdup(words->text));
	}
	op_autofree char *list = op_text_join(&known, ", ");
	return op_error_hint(op_error_legacy("unknown %s option: %s", option, text),
			     "Choose from: %s.", list);
}

static struct op_error *parse_threshold(const char *text, double *ret)
{
	char *end;
	*ret = strtod(text, &end);
	if (end != text && (!*end || op_streq(end, "%")) && *ret >= 0 && *ret <= 100)
		return NULL;
	return op_error_legacy("illegal threshold value: %s allowed range: [0-100]", text);
}

static struct op_error *check_words(struct op_query_options *options)
{
	unsigned demangle = 0, frames = 0, unused = 0;
	op_each(word, &options->merge_words)
		OP_TRY(look_up(merge_words, "merge", *word, &options->merge));
	op_each(word, &options->verbose)
		OP_TRY(look_up(verbose_words, "verbose", *word, &unused));
	OP_TRY(look_up(demangle_words, "demangle",
		       options->demangle_word ? options->demangle_word : "normal", &demangle));
	options->demangle = demangle;
	if (options->frames_word) {
		OP_TRY(look_up(frames_words, "frames", options->frames_word, &frames));
		options->frames = frames;
	}
	return NULL;
}

struct op_error *op_query_options_check(struct op_query_options *options)
{
	op_options_split_lists(&options->image_path);
	op_options_split_lists(&options->verbose);
	op_options_split_lists(&options->include_symbols);
	op_options_split_lists(&options->exclude_symbols);
	op_options_split_lists(&options->merge_words);
	OP_TRY(check_words(options));
	OP_TRY(op_patterns_compile("--focus", &options->focus_words, &options->focus));
	OP_TRY(op_patterns_compile("--ignore", &options->ignore_words, &options->ignore));
	if (options->threshold_word)
		OP_TRY(parse_threshold(options->threshold_word, &options->threshold));
	if (options->exclude_dependent && (options->merge & OP_MERGE_LIB) &&
	    !op_strings_contain(&options->merge_words, "all"))
		return op_error_legacy("--merge=lib is meaningless with --exclude-dependent");
	if (options->root && *options->root && !op_path_is_dir(options->root))
		return op_error_new("--root: %s is not a directory", options->root);
	return NULL;
}

unsigned op_query_options_needs(const struct op_query_options *options)
{
	bool by_symbol = options->include_symbols.len || options->exclude_symbols.len;
	return options->needs | (by_symbol ? OP_NEEDS_FUNCTION : 0);
}

void op_query_options_free(struct op_query_options *options)
{
	op_patterns_free(&options->focus);
	op_patterns_free(&options->ignore);
	op_strings_free(&options->focus_words);
	op_strings_free(&options->ignore_words);
	op_strings_free(&options->vdsos);
	op_strings_free(&options->guest_kallsyms);
	op_strings_free(&options->image_path);
	op_strings_free(&options->verbose);
	op_strings_free(&options->include_symbols);
	op_strings_free(&options->exclude_symbols);
	op_strings_free(&options->merge_words);
}
