// Parses opcontrol's command line into settings and actions.
#include "utils/opcontrol/call.h"

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/event/builtin.h"
#include "libop/model/profile.h"

#define WALL_DEPTH "32768" // As many frames as the unwinder gives.

struct option;

/** An option as it was typed. */
struct use {
	const struct option *option;
	char *word; // Without its value.
	const char *value;
};

struct uses OP_VEC(struct use);

struct option {
	const char *name, *letter;
	const char *value; // For the help; NULL if it needs none.
	const char *help;
	struct op_error *(*take)(struct call *call, const struct use *use);
	enum action action;
	enum setting setting;
};

static struct op_error *refuse_value(const struct use *use, const char *value, bool number)
{
	return op_error_legacy("Argument for %s, %s, is not %s.", use->word, value,
			       number ? "a valid number" : "valid argument");
}

static struct op_error *set(struct call *call, const struct use *use, const char *value)
{
	enum setting which = use->option->setting;
	call->setup |= which != SESSION_DIR;
	if (!settings_set(&call->changes, which, value))
		return refuse_value(use, value, setting_facts[which].number);
	return NULL;
}

static struct op_error *take_value(struct call *call, const struct use *use)
{
	return set(call, use, use->value);
}

/** Later calls are made from other folders. */
static char *absolute(const char *path)
{
	return *path == '/' || op_streq(path, "none") ? op_strdup(path) : op_path_resolve(path);
}

static struct op_error *take_path(struct call *call, const struct use *use)
{
	if (!settings_value_is_plain(use->value))
		return refuse_value(use, use->value, false);
	op_autofree char *path = absolute(use->value);
	return set(call, use, path);
}

static struct op_error *take_no_vmlinux(struct call *call, const struct use *use)
{
	return set(call, use, "none");
}

static struct op_error *take_cgroup(struct call *call, const struct use *use)
{
	const char *path = op_streq(use->value, "all") ? "" : use->value;
	const char *earlier = call->changes.values[CGROUP];
	if (earlier && !op_streq(earlier, path))
		return op_error_new("--cgroup is given twice; give one that holds both");
	return set(call, use, path);
}

// The lists of several --image options add up.
static struct op_error *take_images(struct call *call, const struct use *use)
{
	if (!settings_value_is_plain(use->value))
		return refuse_value(use, use->value, false);
	op_autostrings struct op_strings names = { 0 };
	op_autostrings struct op_strings paths = { 0 };
	bool all = op_streq(use->value, "all");
	op_text_split(all ? "" : use->value, ',', &names);
	op_each(name, &names)
		if (**name)
			op_vec_push(&paths, absolute(*name));
	if (!all && !paths.len)
		return refuse_value(use, use->value, false);
	const char *earlier = call->changes.values[IMAGE_FILTER];
	if (earlier && all != !*earlier)
		return op_error_new(
			"--image=all is given with a list of images; give one or the other");
	if (earlier && !all)
		*op_vec_splice(&paths, 0, 0, 1) = op_strdup(earlier);
	op_autofree char *list = op_text_join(&paths, ",");
	return set(call, use, list);
}

static struct op_error *take_event(struct call *call, const struct use *use)
{
	if (!settings_value_is_plain(use->value))
		return refuse_value(use, use->value, false);
	call->setup = true;
	op_vec_push(&call->changes.events, op_strdup(use->value));
	return NULL;
}

static struct op_error *take_wall(struct call *call, const struct use *use)
{
	call->setup = call->wall = true;
	return call->changes.values[CALLGRAPH] ? NULL : set(call, use, WALL_DEPTH);
}

// An event of the same call may give WALL another period.
static void add_wall_event(struct op_strings *events)
{
	op_each(event, events)
		if (op_text_after(*event, OP_WALL ":"))
			return;
	op_vec_push(events, op_strdup(OP_DEFAULT_WALL));
}

static struct op_error *take_separate(struct call *call, const struct use *use)
{
	static const struct {
		const char *word;
		unsigned flags;
	} kinds[] = {
		{ "none", 0 },
		{ "lib", OP_SEPARATE_LIB },
		{ "library", OP_SEPARATE_LIB },
		{ "kernel", OP_SEPARATE_LIB | OP_SEPARATE_KERNEL },
		{ "thread", OP_SEPARATE_THREAD },
		{ "cpu", OP_SEPARATE_CPU },
		{ "all", OP_SEPARATE_ALL },
	};
	op_autostrings struct op_strings words = { 0 };
	op_text_split(use->value, ',', &words);
	unsigned flags = 0;
	op_each(word, &words) {
		size_t i = 0;
		while (i < OP_ARRAY_LEN(kinds) && !op_streq(*word, kinds[i].word))
			i++;
		if (i < OP_ARRAY_LEN(kinds)) {
			flags = kinds[i].flags ? flags | kinds[i].flags : 0;
		} else if (**word) {
			op_autofree char *safe = op_text_printable(*word, "");
			printf("invalid --separate= argument: %s\n", safe);
			return op_error_legacy("%s", "");
		}
	}
	call->setup = true;
	for (unsigned bit = 0; bit <= SEPARATE_CPU - SEPARATE_LIB; bit++) {
		free(call->changes.values[SEPARATE_LIB + bit]);
		call->changes.values[SEPARATE_LIB + bit] = op_format("%u", flags >> bit & 1);
	}
	return NULL;
}

static struct op_error *take_domains(struct call *call, const struct use *use)
{
	op_autovec struct op_u32s ids = { 0 };
	call->setup = true;
	call->active_domains = use->value;
	return op_parse_ranges(use->value, UINT16_MAX, &ids) ? NULL
							     : refuse_value(use, use->value, false);
}

static struct op_error *take_save_name(struct call *call, const struct use *use)
{
	call->save_name = use->value;
	bool valid = settings_value_is_plain(use->value) && !strchr(use->value, '/');
	return valid ? NULL : refuse_value(use, use->value, false);
}

static struct op_error *take_verbose(struct call *call, const struct use *use)
{
	call->verbose = *use->value ? use->value : "all";
	return settings_value_is_plain(use->value) ? NULL : refuse_value(use, use->value, false);
}

// clang-format off
#define ACTION(action, name, letter, help) { name, letter, NULL, help, NULL, action, 0 }
#define SETTING(setting, take, name, letter, value, help) { name, letter, value, help, take, ACTION_NONE, setting }

static const struct option options[] = {
	ACTION(ACTION_START, "--start", "-s", "start sampling, and the daemon if need be"),
	ACTION(ACTION_START_DAEMON, "--start-daemon", NULL, "start the daemon, paused"),
	ACTION(ACTION_DUMP, "--dump", "-d", "return when all samples so far are on disk"),
	ACTION(ACTION_STOP, "--stop", "-t", "stop sampling; the daemon stays"),
	ACTION(ACTION_SHUTDOWN, "--shutdown", "-h", "stop sampling and end the daemon"),
	ACTION(ACTION_RESET, "--reset", NULL, "discard the current session"),
	{ "--save", NULL, "NAME", "keep the current session under this name", take_save_name, ACTION_SAVE, 0 },
	ACTION(ACTION_STATUS, "--status", NULL, "show the daemon's state and the settings"),
	ACTION(ACTION_LIST_EVENTS, "--list-events", "-l", "list this machine's events"),
	ACTION(ACTION_INIT, "--init", NULL, "accepted; there is no driver to load"),
	ACTION(ACTION_DEINIT, "--deinit", NULL, "end the daemon, if there is one"),
	ACTION(ACTION_HELP, "--help", "-?", "show this help"),
	ACTION(ACTION_VERSION, "--version", "-v", "show the version"),
	SETTING(0, take_verbose, "--verbose", "-V", NULL, "with a start: echo the settings, and log more"),
	SETTING(0, NULL, "--setup", NULL, NULL, "save settings; any of those below implies it"),
	SETTING(SESSION_DIR, take_path, "--session-dir", NULL, "DIR", "where to record (default: /var/lib/oprofile)"),
	SETTING(0, take_event, "--event", "-e", "SPEC", "NAME:COUNT[:MASK[:KERNEL[:USER]]], or default"),
	SETTING(0, take_separate, "--separate", "-p", "LIST", "of none, lib, kernel, thread, cpu, all"),
	SETTING(CALLGRAPH, take_value, "--callgraph", "-c", "N", "frames to keep of each stack; 0 for none"),
	SETTING(CALLGRAPH, take_wall, "--wall", NULL, NULL, "record waiting too: --event=" OP_DEFAULT_WALL ", with stacks"),
	SETTING(SAMPLER, take_value, "--sampler", NULL, "auto|bpf|rings", "what takes the samples"),
	SETTING(UNWIND, take_value, "--unwind", NULL, "auto|fp|dwarf", "how stacks are walked"),
	SETTING(STACK_SIZE, take_value, "--stack-size", NULL, "SIZE", "stack to copy for unwinding; 0 for the default"),
	SETTING(IMAGE_FILTER, take_images, "--image", "-i", "LIST", "count only these binaries, or all"),
	SETTING(CGROUP, take_cgroup, "--cgroup", NULL, "PATH", "sample only this cgroup, or all"),
	SETTING(METRICS, take_value, "--metrics", NULL, "LIST", "sample what these metrics need, or none"),
	SETTING(SLICE, take_value, "--slice", NULL, "SECONDS", "time resolution (default: 1)"),
	SETTING(MAX_SIZE, take_value, "--max-size", NULL, "SIZE", "disk budget of the session (default: 64M)"),
	SETTING(VMLINUX, take_path, "--vmlinux", NULL, "FILE", "the kernel's image"),
	SETTING(VMLINUX, take_no_vmlinux, "--no-vmlinux", NULL, NULL, "there is no kernel image"),
	SETTING(XENIMAGE, take_path, "--xen", NULL, "FILE", "the hypervisor's image, or none"),
	SETTING(CPU_BUF_SIZE, take_value, "--cpu-buffer-size", NULL, "N", "samples that each CPU's ring holds"),
	SETTING(BUF_SIZE, take_value, "--buffer-size", NULL, "N", "saved; no effect"),
	SETTING(BUF_WATERSHED, take_value, "--buffer-watershed", NULL, "N", "saved; no effect"),
	SETTING(KERNEL_RANGE, take_value, "--kernel-range", NULL, "START,END", "saved; no effect"),
	SETTING(S390_HW_SAMPLER_BUFSIZE, take_value, "--s390hwsampbufsize", NULL, "N", "saved; no effect"),
	SETTING(0, take_domains, "--active-domains", NULL, "IDS", "accepted; no effect"),
};
// clang-format on

void call_print_help(void)
{
	fprintf(stderr, "opcontrol: usage: one action, or settings, or settings and a start\n");
	for (const struct option *option = options; option < options + OP_ARRAY_LEN(options);
	     option++) {
		op_autofree char *name = op_format("%s%s%s", option->name, option->value ? "=" : "",
						   option->value ? option->value : "");
		fprintf(stderr, "  %2s%c %-25s %s\n", option->letter ? option->letter : "",
			option->letter ? ',' : ' ', name, option->help);
	}
}

static void uses_free(struct uses *uses)
{
	op_each(use, uses)
		free(use->word);
	op_vec_free(uses);
}

static void split_words(int argc, const char **argv, struct uses *uses)
{
	for (int i = 1; i < argc; i++) {
		const char *equals = strchrnul(argv[i], '=');
		struct use use = { .word = op_strndup(argv[i], (size_t)(equals - argv[i])),
				   .value = *equals ? equals + 1 : "" };
		if (!*equals && i + 1 < argc && *argv[i + 1] != '-')
			use.value = argv[++i];
		for (size_t j = 0; j < OP_ARRAY_LEN(options); j++)
			if (op_streq(use.word, options[j].name) ||
			    op_streq(use.word, options[j].letter))
				use.option = &options[j];
		op_vec_push(uses, use);
	}
}

static bool has_action(const struct uses *uses, enum action action)
{
	op_each(use, uses)
		if (use->option && use->option->action == action)
			return true;
	return false;
}

static struct op_error *take(struct call *call, const struct use *use)
{
	const struct option *option = use->option;
	if (!option)
		return op_error_legacy("Unknown option \"%s\". See opcontrol --help", use->word);
	if (option->value && !*use->value)
		return op_error_legacy("No value given for option %s", use->word);
	if (option->action && call->action)
		return op_error_legacy("Option \"%s\" not valid with other options.", use->word);
	if (option->action)
		call->action = option->action;
	return option->take ? option->take(call, use) : NULL;
}

static struct op_error *check_combination(struct call *call, const struct uses *uses)
{
	const char *action_word = NULL;
	bool says_setup = false;
	op_each(use, uses) {
		if (use->option->action)
			action_word = use->word;
		says_setup |= op_streq(use->word, "--setup");
	}
	if (call->verbose && !call_starts(call))
		return op_error_legacy(
			"Option \"--verbose\" may only be used with --start or --start-daemon");
	if (call->action && !call_starts(call)) {
		if (call->setup || says_setup)
			return op_error_legacy("Option \"--setup\" not valid with \"%s\".",
					       action_word);
		return NULL;
	}
	call->setup |= call->changes.values[SESSION_DIR] != NULL;
	if (!call->action && !call->setup)
		return op_error_legacy("No options specified for --setup.");
	return NULL;
}

struct op_error *call_parse(int argc, const char **argv, struct call *call)
{
	op_scoped(uses_free) struct uses uses = { 0 };
	split_words(argc, argv, &uses);
	if (!uses.len || has_action(&uses, ACTION_HELP)) {
		call->action = ACTION_HELP;
	} else if (has_action(&uses, ACTION_VERSION)) {
		call->action = ACTION_VERSION;
	} else if (has_action(&uses, ACTION_STATUS)) {
		call->action = ACTION_STATUS;
		op_each(use, &uses)
			if (op_streq(use->word, "--session-dir"))
				OP_TRY(take(call, use));
	} else {
		op_each(use, &uses)
			OP_TRY(take(call, use));
		if (call->wall)
			add_wall_event(&call->changes.events);
		return check_combination(call, &uses);
	}
	return NULL;
}

void call_free(struct call *call)
{
	settings_free(&call->changes);
}
