// Parses and checks oprofiled's options.
#include "daemon/oprofiled/arguments.h"

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/session/session.h"

struct typed {
	const char *session_dir, *vmlinux, *kernel_range, *xen, *xen_range, *images;
	const char *legacy_events, *feature, *verbose;
	struct op_strings specs, metrics;
	struct op_recording_options recording;
	int no_vmlinux, lib, kernel, thread, cpu, depth, ring_samples;
};

static void typed_free(struct typed *typed)
{
	op_strings_free(&typed->specs);
	op_strings_free(&typed->metrics);
}

static struct op_error *parse_words(int argc, const char **argv, struct typed *typed,
				    struct op_command_line *line)
{
	// clang-format off
	const struct poptOption table[] = {
		{ "session-dir", 0, POPT_ARG_STRING, &typed->session_dir, 0, "where to record (default: " OP_DAEMON_SESSION_DIR ")", "DIR" },
		{ "event", 0, POPT_ARG_ARGV, &typed->specs, 0, "an event as opcontrol takes it, or 'default'", "SPEC" },
		{ "events", 'e', POPT_ARG_STRING, &typed->legacy_events, 0, "events, each NAME:CODE:COUNTER:COUNT:MASK:KERNEL:USER", "LIST" },
		{ "metrics", 0, POPT_ARG_ARGV, &typed->metrics, 0, "sample what these metrics need", "LIST" },
		{ "ext-feature", 'x', POPT_ARG_STRING, &typed->feature, 0, "IBS events", "ibs:ARGS" },
		{ "image", 0, POPT_ARG_STRING, &typed->images, 0, "count only these programs and libraries", "LIST" },
		{ "callgraph", 0, POPT_ARG_INT, &typed->depth, 0, "frames to keep of each stack (default: 0)", "N" },
		{ "separate-lib", 0, POPT_ARG_INT, &typed->lib, 0, "report libraries under each program", "0|1" },
		{ "separate-kernel", 0, POPT_ARG_INT, &typed->kernel, 0, "the kernel too", "0|1" },
		{ "separate-thread", 0, POPT_ARG_INT, &typed->thread, 0, "report each thread apart", "0|1" },
		{ "separate-cpu", 0, POPT_ARG_INT, &typed->cpu, 0, "report each CPU apart", "0|1" },
		{ "vmlinux", 'k', POPT_ARG_STRING, &typed->vmlinux, 0, "the kernel's image", "FILE" },
		{ "no-vmlinux", 0, POPT_ARG_NONE, &typed->no_vmlinux, 0, "there is no kernel image (the default)", NULL },
		{ "kernel-range", 'r', POPT_ARG_STRING, &typed->kernel_range, 0, "accepted; not needed", "START,END" },
		{ "xen-image", 0, POPT_ARG_STRING, &typed->xen, 0, "the hypervisor's image", "FILE" },
		{ "xen-range", 0, POPT_ARG_STRING, &typed->xen_range, 0, "accepted; not needed", "START,END" },
		{ "cpu-buffer-size", 0, POPT_ARG_INT, &typed->ring_samples, 0, "samples that each CPU's ring holds", "N" },
		OP_RECORDING_OPTIONS(&typed->recording),
		{ "verbose", 'V', POPT_ARG_STRING, &typed->verbose, 0, "log each request, and statistics at each dump", "LIST" },
		POPT_TABLEEND
	};
	// clang-format on
	static const char *const narrowing[] = { "image", "cgroup", NULL };
	line->table = table;
	line->narrowing = narrowing;
	struct op_error *err = op_options_parse(argc, argv, line);
	line->table = NULL;
	if (!err && line->operands.len)
		return op_error_new("unexpected argument '%s'", line->operands.at[0]);
	return err;
}

/** NAME:CODE:COUNTER:COUNT:MASK:KERNEL:USER items. The tables give the code and the counter. */
static struct op_error *add_legacy_events(const char *list, struct op_strings *specs)
{
	op_autostrings struct op_strings items = { 0 };
	op_text_split(list, ',', &items);
	op_each(item, &items) {
		if (!**item)
			continue;
		op_autostrings struct op_strings fields = { 0 };
		op_text_split(*item, ':', &fields);
		char **at = fields.at;
		if (fields.len != 7)
			return op_error_hint(
				op_error_new("malformed events passed on the command line"),
				"Expected NAME:CODE:COUNTER:COUNT:MASK:KERNEL:USER, not %s.",
				*item);
		if (!op_streq(at[0], "TIMER") || !op_streq(at[3], "0")) // That is the default tick.
			op_vec_push(specs,
				    op_format("%s:%s:%s:%s:%s", at[0], at[3], at[4], at[5], at[6]));
	}
	return NULL;
}

/** ibs:fetch:EVENT,EVENT:COUNT:MASK|op:EVENT,EVENT:COUNT:MASK, or either half. */
static struct op_error *add_ibs_events(const char *feature, struct op_strings *specs)
{
	op_autostrings struct op_strings units = { 0 };
	const char *arguments = op_text_after(feature, "ibs:");
	if (!arguments)
		return op_error_new("--ext-feature=%s: the only feature is ibs:ARGS", feature);
	op_text_split(arguments, '|', &units);
	op_each(unit, &units) {
		if (!**unit)
			continue;
		op_autostrings struct op_strings fields = { 0 };
		op_autostrings struct op_strings names = { 0 };
		op_text_split(*unit, ':', &fields);
		if (fields.len != 4 ||
		    !(op_streq(fields.at[0], "fetch") || op_streq(fields.at[0], "op")))
			return op_error_new("--ext-feature: expected fetch:EVENTS:COUNT:MASK or "
					    "op:EVENTS:COUNT:MASK, not %s",
					    *unit);
		op_text_split(fields.at[1], ',', &names);
		op_each(name, &names)
			op_vec_push(specs,
				    op_format("%s:%s:%s", *name, fields.at[2], fields.at[3]));
	}
	return NULL;
}

static struct op_error *plan_events(struct typed *typed, struct oprofiled_arguments *arguments)
{
	if (!typed->specs.len && !typed->metrics.len && !typed->legacy_events && !typed->feature)
		return op_error_hint(op_error_new("no events specified."),
				     "Give --event=default, or use opcontrol --start.");
	if (typed->legacy_events)
		OP_TRY(add_legacy_events(typed->legacy_events, &typed->specs));
	if (typed->feature)
		OP_TRY(add_ibs_events(typed->feature, &typed->specs));
	struct op_plan_request request = { .specs = &typed->specs,
					   .metrics = &typed->metrics,
					   .whole_machine = !typed->recording.cgroup,
					   .callgraph = typed->depth > 0,
					   .stack_copies = op_copies_stacks(&arguments->config),
					   .warn_of_cost = true,
					   .warnings = &op_program_warnings };
	arguments->config.plan = &arguments->plan;
	return op_plan_make(&request, &arguments->plan);
}

static void resolve_paths(const struct typed *typed, struct oprofiled_arguments *arguments)
{
	struct op_sampler_config *config = &arguments->config;
	const char *dir = typed->session_dir ? typed->session_dir : OP_DAEMON_SESSION_DIR;
	arguments->session_dir = *dir == '/' ? op_strdup(dir) : op_path_resolve(dir);
	config->kernel_alias = "/no-vmlinux";
	if (typed->vmlinux && !typed->no_vmlinux)
		config->kernel_alias = arguments->vmlinux = op_path_resolve(typed->vmlinux);
	if (typed->xen && !op_streq(typed->xen, "none"))
		config->xen = arguments->xen = op_path_resolve(typed->xen);
	if (!typed->images)
		return;

	op_autostrings struct op_strings images = { 0 };
	op_text_split(typed->images, ',', &images);
	op_each(image, &images)
		if (**image)
			op_vec_push(&arguments->images, op_path_resolve(*image));
	config->images = &arguments->images;
}

struct op_error *oprofiled_arguments_parse(int argc, const char **argv,
					   struct oprofiled_arguments *arguments)
{
	op_scoped(typed_free) struct typed typed = { 0 };
	OP_TRY(parse_words(argc, argv, &typed, &arguments->line));
	if (arguments->line.finished)
		return NULL;
	if (typed.depth < 0 || typed.ring_samples < 0)
		return op_error_new("--callgraph and --cpu-buffer-size cannot be negative");

	arguments->verbose = typed.verbose;
	arguments->config = (struct op_sampler_config){
		.target = OP_TARGET_SYSTEM,
		.depth = (uint32_t)typed.depth,
		.ring_samples = (uint64_t)typed.ring_samples,
		.separate = (typed.lib || typed.kernel ? OP_SEPARATE_LIB : 0) |
			    (typed.kernel ? OP_SEPARATE_KERNEL : 0) |
			    (typed.thread ? OP_SEPARATE_THREAD : 0) |
			    (typed.cpu ? OP_SEPARATE_CPU : 0),
	};
	arguments->max_size = OP_DEFAULT_MAX_SIZE;
	OP_TRY(op_recording_options_apply(&typed.recording, &arguments->config,
					  &arguments->max_size));
	resolve_paths(&typed, arguments);
	return plan_events(&typed, arguments);
}

void oprofiled_arguments_free(struct oprofiled_arguments *arguments)
{
	free(arguments->session_dir);
	free(arguments->vmlinux);
	free(arguments->xen);
	op_strings_free(&arguments->images);
	op_plan_free(&arguments->plan);
	op_command_line_free(&arguments->line);
}
