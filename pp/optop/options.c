// Telling a command from a profile specification, and choosing operf's arguments.
#include "pp/optop/options.h"

#include <inttypes.h>
#include <unistd.h>

#include "libop/base/clock.h"
#include "libop/base/text.h"

#define MAX_DELAY 86400

/*
 * The default rate is about 250 samples a second on each CPU, and less where that would be more
 * than 1,000 on a whole machine. The period is not round, so that it does not keep step with ticks.
 */
#define SHORTEST_PERIOD UINT64_C(4010000)
#define PERIOD_PER_CPU UINT64_C(1002500)
#define LONGEST_PERIOD UINT64_C(101000000)

// As typed.
struct words {
	struct op_strings pids, events;
	const char *cgroup, *duration, *sampler, *unwind, *stack_size;
	int system_wide, children, wall, callgraph, flat;
	const char *keys, *delay, *iterations;
};

static void words_free(struct words *words)
{
	op_strings_free(&words->pids);
	op_strings_free(&words->events);
}

static bool has_tag(const char *word)
{
	for (enum op_tag tag = 0; tag < OP_TAG_NONE; tag++)
		if (op_text_after(word, op_tag_prefix(tag)))
			return true;
	return op_streq(word, "{");
}

// The report tools' options, without the letters that operf has given other meanings.
static struct poptOption *without_clashes(struct poptOption *table)
{
	for (struct poptOption *option = table; option->longName; option++)
		if (option->shortName == 'e' || option->shortName == 'p')
			option->shortName = 0;
	return table;
}

static void pass_on(struct op_strings *arguments, const char *name, const char *value)
{
	if (value)
		op_vec_push(arguments, op_format("--%s=%s", name, value));
}

static void pass_flag(struct op_strings *arguments, const char *name, bool given)
{
	if (given)
		op_vec_push(arguments, op_format("--%s", name));
}

static void pass_typed(const struct words *words, struct op_strings *arguments)
{
	op_each(list, &words->pids)
		pass_on(arguments, "pid", *list);
	op_each(list, &words->events)
		pass_on(arguments, "events", *list);
	pass_on(arguments, "cgroup", words->cgroup);
	pass_on(arguments, "duration", words->duration);
	pass_on(arguments, "sampler", words->sampler);
	pass_on(arguments, "unwind", words->unwind);
	pass_on(arguments, "stack-size", words->stack_size);
	pass_flag(arguments, "system-wide", words->system_wide);
	pass_flag(arguments, "children", words->children);
}

static void pass_defaults(const struct words *words, bool has_command, struct op_strings *arguments)
{
	bool few_processes = has_command || words->pids.len;
	uint64_t cpus = few_processes ? 1 : (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
	uint64_t period = OP_MIN(OP_MAX(cpus * PERIOD_PER_CPU, SHORTEST_PERIOD), LONGEST_PERIOD);
	if (words->wall || !words->events.len)
		op_vec_push(arguments, op_format("--events=%s:%" PRIu64,
						 words->wall ? "WALL" : "TIMER", period));
	pass_flag(arguments, "system-wide",
		  !few_processes && !words->cgroup && !words->system_wide);
	pass_flag(arguments, "callgraph", !words->flat);
}

static char *describe(const struct words *words, const struct op_top_options *options)
{
	op_autofree char *pids = op_text_join(&words->pids, ",");
	op_autofree char *operands = op_text_join(&options->line.operands, " ");
	op_autofree char *text =
		words->pids.len ? op_format("pid %s%s %s", pids,
					    words->children ? " and children" : "", operands)
		: words->cgroup ? op_format("cgroup %s %s", words->cgroup, operands)
		: options->query.session_dir
			? op_format("%s %s", options->query.session_dir, operands)
			: op_strdup(*operands ? operands : "all processes");
	return op_strdup(op_text_trim(text));
}

static struct op_error *choose_source(const struct words *words, bool has_command,
				      struct op_top_options *options)
{
	const struct op_strings *operands = &options->line.operands, *items = options->spec.items;
	struct op_strings *arguments = &options->recorder;
	pass_typed(words, arguments);
	bool records = arguments->len || has_command || words->wall || words->flat;
	if (!has_command && op_spec_is_pair(operands))
		return op_error_new(
			"two profiles cannot be browsed at once; opreport compares them");
	if (!has_command)
		OP_TRY(op_spec_parse(operands, &options->spec));
	bool stored = options->query.session_dir || items[OP_TAG_INPUT].len ||
		      items[OP_TAG_SESSION].len || items[OP_TAG_ARCHIVE].len ||
		      items[OP_TAG_TIME].len;
	if (records && stored)
		return op_error_new(
			"give either something to record or a stored profile, not both");
	if (!records && (stored || operands->len))
		return NULL;

	pass_defaults(words, has_command, arguments);
	pass_on(arguments, "vmlinux", options->query.vmlinux);
	op_vec_push(arguments, op_strdup("--"));
	for (size_t i = 0; has_command && i < operands->len; i++)
		op_vec_push(arguments, op_strdup(operands->at[i]));
	return NULL;
}

static struct op_error *check_display(const struct words *words, struct op_top_options *options)
{
	options->delay = OP_SECOND;
	if (words->delay && !op_parse_seconds(words->delay, MAX_DELAY, &options->delay))
		return op_error_new("--delay=%s: expected 0.001 to %d seconds", words->delay,
				    MAX_DELAY);
	if (words->iterations &&
	    (!op_parse_u64(words->iterations, 10, &options->iterations) || !options->iterations))
		return op_error_new("--iterations=%s: expected a whole number, from 1",
				    words->iterations);
	if (words->keys)
		OP_TRY(op_keys_parse(words->keys, &options->keys));
	if (op_keys_needs(&options->keys) & OP_NEEDS_TIME)
		return op_error_new("--group-by=%s: only opreport lists by time", words->keys);
	options->query.looks_again = true;
	return op_query_options_check(&options->query);
}

// A command's options are its own, but ours may follow a profile specification.
static struct op_error *parse_operands(const char *program, struct op_command_line *line)
{
	op_autostrings struct op_strings rest = line->operands;
	op_autovec struct OP_VEC(const char *) argv = { 0 };
	op_vec_push(&argv, program);
	op_each(word, &rest)
		op_vec_push(&argv, *word);
	line->operands = (struct op_strings){ 0 };
	line->ends_at_operand = false;
	return op_options_parse((int)argv.len, argv.at, line);
}

struct op_error *op_top_options_parse(int argc, const char **argv, struct op_top_options *options)
{
	op_scoped(words_free) struct words w = { 0 };
	const struct poptOption table[] = {
		{ "system-wide", 's', POPT_ARG_NONE, &w.system_wide, 0,
		  "watch every process (the default)", NULL },
		{ "pid", 'p', POPT_ARG_ARGV, &w.pids, 0, "watch running processes", "PID,..." },
		{ "children", 0, POPT_ARG_NONE, &w.children, 0,
		  "with --pid: their running descendants too", NULL },
		{ "cgroup", 0, POPT_ARG_STRING, &w.cgroup, 0,
		  "watch this cgroup and those below it", "PATH" },
		{ "events", 'e', POPT_ARG_ARGV, &w.events, 0, "events to sample (see ophelp)",
		  "NAME:COUNT,..." },
		{ "wall", 0, POPT_ARG_NONE, &w.wall, 0, "sample threads while they wait, too",
		  NULL },
		{ "callgraph", 'g', POPT_ARG_NONE, &w.callgraph, 0,
		  "take whole stacks (the default)", NULL },
		{ "flat", 0, POPT_ARG_NONE, &w.flat, 0, "take no stacks", NULL },
		{ "duration", 0, POPT_ARG_STRING, &w.duration, 0, "stop recording after this long",
		  "SECONDS" },
		{ "sampler", 0, POPT_ARG_STRING, &w.sampler, 0, "as in operf", "auto|bpf|rings" },
		{ "unwind", 0, POPT_ARG_STRING, &w.unwind, 0, "as in operf", "auto|fp|dwarf" },
		{ "stack-size", 0, POPT_ARG_STRING, &w.stack_size, 0, "as in operf", "SIZE" },
		{ "batch", 'b', POPT_ARG_NONE, &options->batch, 0,
		  "print each update as plain text, and read no keys", NULL },
		{ "iterations", 'n', POPT_ARG_STRING, &w.iterations, 0,
		  "end after this many updates", "N" },
		{ "delay", 'd', POPT_ARG_STRING, &w.delay, 0, "time between updates (default: 1)",
		  "SECONDS" },
		{ "group-by", 0, POPT_ARG_STRING, &w.keys, 0,
		  "what to list first, as in opreport (default: function)", "KEYS" },
		{ "total", 0, POPT_ARG_NONE, &options->total, 0, "sort functions by total cost",
		  NULL },
		{ "function", 0, POPT_ARG_STRING, &options->function, 0,
		  "start on this function's callers and callees", "NAME" },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE,
		  without_clashes(op_query_symbol_options(&options->query)) },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE,
		  without_clashes(op_query_source_options(&options->query)) },
		POPT_TABLEEND,
	};
	struct op_command_line *line = &options->line;
	*line = (struct op_command_line){
		.table = table,
		.operand_help = "[COMMAND [ARG...] | PROFILE SPECIFICATION]",
		.narrowing = (const char *const[]){ "cgroup", "duration", NULL },
		.ends_at_operand = true,
	};
	OP_TRY(op_options_parse(argc, argv, line));
	bool has_command =
		line->operands.len && !has_tag(line->operands.at[0]) && !options->query.session_dir;
	if (!has_command && !line->finished)
		OP_TRY(parse_operands(argv[0], line));
	if (line->finished)
		return NULL;
	OP_TRY(check_display(&w, options));
	options->subject = describe(&w, options);
	return choose_source(&w, has_command, options);
}

void op_top_options_free(struct op_top_options *options)
{
	op_strings_free(&options->recorder);
	free(options->subject);
	op_spec_free(&options->spec);
	op_query_options_free(&options->query);
	op_command_line_free(&options->line);
}
