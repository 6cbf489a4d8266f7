// Parsing a command line with popt, with getopt's abbreviations where OProfile had them.
#include "libop/base/options.h"

#include <limits.h>
#include <stdio.h>

#include "libop/base/text.h"

// Scripts choose features by this number: it is the OProfile release that we stand in for.
#define LEGACY_VERSION "1.4.0"

enum {
	SHOW_VERSION = 1,
	SHOW_HELP,
	SHOW_USAGE,
	FIRST_STRING
};

struct option_list OP_VEC(struct poptOption);

void op_print_version(const char *program)
{
	printf("%s: oprofile " LEGACY_VERSION " compiled on " OP_BUILD_DATE " (" PACKAGE_STRING
	       ")\n",
	       program);
}

static unsigned argument_kind(const struct poptOption *option)
{
	return option->argInfo & POPT_ARG_MASK;
}

static void flatten(const struct poptOption *table, struct option_list *all)
{
	for (; table->longName || table->shortName || table->arg; table++) {
		if (argument_kind(table) == POPT_ARG_INCLUDE_TABLE)
			flatten(table->arg, all);
		else
			op_vec_push(all, *table);
	}
}

static void add_common_options(struct option_list *all, bool getopt)
{
	op_vec_push(all, { "version", 'v', POPT_ARG_NONE, NULL, SHOW_VERSION, "show the version",
			   NULL });
	op_vec_push(all, { "help", getopt ? 'h' : '?', POPT_ARG_NONE, NULL, SHOW_HELP,
			   "show this help", NULL });
	op_vec_push(all, { "usage", getopt ? 'u' : 0, POPT_ARG_NONE, NULL, SHOW_USAGE,
			   "show a short summary", NULL });
}

// The table that popt sees. Strings come back to us, since popt would leak a repeated one.
static void divert_strings(const struct option_list *all, struct option_list *diverted)
{
	for (size_t i = 0; i < all->len; i++) {
		struct poptOption option = all->at[i];
		unsigned kind = argument_kind(&option);
		if (kind == POPT_ARG_STRING || kind == POPT_ARG_ARGV) {
			option.argInfo = (option.argInfo & ~POPT_ARG_MASK) | POPT_ARG_STRING;
			option.arg = NULL;
			option.val = FIRST_STRING + (int)i;
		}
		op_vec_push(diverted, option);
	}
	(void)op_vec_extend(diverted, 1);
}

static struct op_error *check_narrowing(const struct poptOption *option, const char *value,
					const char *const *narrowing)
{
	while (narrowing && *narrowing && !op_streq(*narrowing, option->longName))
		narrowing++;
	if (!narrowing || !*narrowing)
		return NULL;
	const char *earlier = *(const char **)option->arg;
	if (!value || !*value)
		return op_error_new("--%s is empty; give it a value, or leave it out", *narrowing);
	if (earlier && !op_streq(earlier, value))
		return op_error_new("--%s is given twice, as %s and as %s; give it once",
				    *narrowing, earlier, value);
	return NULL;
}

static void store_string(const struct poptOption *option, char *value, struct op_command_line *line)
{
	value = value ? value : op_strdup(""); // An optional argument was left out.
	if (argument_kind(option) == POPT_ARG_ARGV) {
		op_vec_push((struct op_strings *)option->arg, value);
	} else {
		op_vec_push(&line->owned, value);
		*(const char **)option->arg = value;
	}
}

// Which release added @option, from 0. One that is not listed is the newest.
static unsigned release_of(const struct poptOption *option, const char *const *released)
{
	if (option->val) // Help and the version.
		return 0;
	unsigned release = 0;
	for (; *released; released++) {
		if (op_streq(*released, option->longName))
			return release;
		release += !**released;
	}
	return release + 1;
}

// The oldest option that @length bytes of @name spell or abbreviate; NULL if none or several.
static const struct poptOption *find_long(const struct option_list *all,
					  const char *const *released, const char *name,
					  size_t length)
{
	const struct poptOption *found = NULL;
	unsigned oldest = UINT_MAX;
	op_each(option, all) {
		if (!option->longName || strncmp(option->longName, name, length) != 0)
			continue;
		if (!option->longName[length])
			return option;
		unsigned release = release_of(option, released);
		if (release <= oldest)
			found = release < oldest ? option : NULL;
		oldest = OP_MIN(oldest, release);
	}
	return found;
}

// Whether a bundle of short options ends with one whose value is the next word.
static bool bundle_takes_next_word(const struct option_list *all, const char *letters)
{
	for (; *letters; letters++)
		op_each(option, all)
			if (option->shortName == *letters && argument_kind(option) != POPT_ARG_NONE)
				return !letters[1];
	return false;
}

// Spell out abbreviated long options, up to the first operand.
static void expand_abbreviations(const struct option_list *all, const char *const *released,
				 struct op_strings *words)
{
	for (size_t i = 1; i < words->len && words->at[i][0] == '-'; i++) {
		char *word = words->at[i];
		if (op_streq(word, "--") || op_streq(word, "-"))
			return;
		if (word[1] != '-') {
			i += bundle_takes_next_word(all, word + 1);
			continue;
		}
		const char *value = strchrnul(word, '=');
		const struct poptOption *option =
			find_long(all, released, word + 2, (size_t)(value - word - 2));
		if (!option)
			continue;
		words->at[i] = op_format("--%s%s", option->longName, value);
		i += !*value && argument_kind(option) != POPT_ARG_NONE;
		free(word);
	}
}

static struct op_error *show(poptContext context, int what, const char *program,
			     struct op_command_line *line)
{
	line->finished = true;
	if (what == SHOW_VERSION) {
		op_print_version(program);
		return NULL;
	}
	FILE *out = line->getopt_names ? stderr : stdout;
	if (what == SHOW_HELP)
		poptPrintHelp(context, out, 0);
	else
		poptPrintUsage(context, out, 0);
	return line->getopt_names ? op_error_legacy("%s", "") : NULL; // These exit 1, silently.
}

static struct op_error *run_popt(poptContext context, const struct option_list *all,
				 const char *program, struct op_command_line *line)
{
	int got;
	while ((got = poptGetNextOpt(context)) > 0) {
		if (got < FIRST_STRING)
			return show(context, got, program, line);
		const struct poptOption *option = &all->at[got - FIRST_STRING];
		op_autofree char *value = poptGetOptArg(context);
		OP_TRY(check_narrowing(option, value, line->narrowing));
		store_string(option, op_steal(&value), line);
	}
	if (got < -1) {
		const char *word = poptBadOption(context, POPT_BADOPTION_NOALIAS);
		return op_error_hint(op_error_new("%s: %s", word, poptStrerror(got)),
				     "Run '%s --help' for the options.", program);
	}
	for (const char *operand; (operand = poptGetArg(context));)
		op_vec_push(&line->operands, op_strdup(operand));
	return NULL;
}

struct op_error *op_options_parse(int argc, const char **argv, struct op_command_line *line)
{
	op_autovec struct option_list all = { 0 };
	op_autovec struct option_list diverted = { 0 };
	flatten(line->table, &all);
	add_common_options(&all, line->getopt_names);
	divert_strings(&all, &diverted);

	op_autostrings struct op_strings words = { 0 };
	for (int i = 0; i < argc; i++)
		op_vec_push(&words, op_strdup(argv[i]));
	if (line->getopt_names)
		expand_abbreviations(&all, line->getopt_names, &words);
	op_vec_push(&words, NULL);

	bool ends_at_operand = line->ends_at_operand || line->getopt_names;
	unsigned flags = POPT_CONTEXT_NO_EXEC | (ends_at_operand ? POPT_CONTEXT_POSIXMEHARDER : 0);
	poptContext context =
		poptGetContext(NULL, argc, (const char **)words.at, diverted.at, flags);
	op_autofree char *help =
		op_format("[OPTION...] %s", line->operand_help ? line->operand_help : "");
	poptSetOtherOptionHelp(context, op_text_trim(help));
	struct op_error *err = run_popt(context, &all, argv[0], line);
	poptFreeContext(context);
	return err;
}

void op_command_line_free(struct op_command_line *line)
{
	op_strings_free(&line->operands);
	op_strings_free(&line->owned);
}
