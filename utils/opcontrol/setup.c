// Refuses settings that the daemon could not start with.
#include "utils/opcontrol/setup.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/event/plan.h"
#include "libop/record/options.h"

static const char *if_set(const struct settings *settings, enum setting which)
{
	const char *value = settings_get(settings, which);
	return settings_is_set(settings, which) && !op_streq(value, "none") ? value : NULL;
}

/** The daemon will do the same; here a mistake is found before it is saved. */
static struct op_error *make_plan(const struct settings *settings, struct op_plan *plan)
{
	struct op_recording_options options = {
		.sampler = settings_get(settings, SAMPLER),
		.unwind = settings_get(settings, UNWIND),
		.stack_size = if_set(settings, STACK_SIZE),
		.slice = settings_get(settings, SLICE),
		.max_size = if_set(settings, MAX_SIZE),
	};
	struct op_sampler_config config = { .depth = settings_is_set(settings, CALLGRAPH) };
	uint64_t max_size;
	OP_TRY(op_recording_options_apply(&options, &config, &max_size));

	struct op_plan_request request = { .specs = &settings->events,
					   .callgraph = config.depth,
					   .stack_copies = op_copies_stacks(&config),
					   .allocate_counters = true,
					   .warn_of_cost = true,
					   .warnings = &op_program_warnings };
	op_auto(op_error) err = op_plan_make(&request, plan);
	const char *message = err ? op_error_message(err) : "";
	if (!op_text_after(message, "ERROR: ") && !op_text_after(message, "All IBS"))
		return op_steal(&err);
	puts(message); // Scripts find the refusals of IBS events on stdout.
	return op_error_legacy("%s", "");
}

// Their events may take turns at the counters, so they are planned apart from those that must fit.
static struct op_error *check_metrics(const struct settings *settings)
{
	if (!settings_is_set(settings, METRICS))
		return NULL;
	op_autofree char *list = op_strdup(settings_get(settings, METRICS));
	const struct op_plan_request request = { .metrics = &(struct op_strings){ &list, 1 },
						 .warnings = &op_program_warnings };
	op_scoped(op_plan_free) struct op_plan plan = { 0 };
	return op_plan_make(&request, &plan);
}

static struct op_error *check_vmlinux_exists(const struct settings *settings)
{
	const char *vmlinux = if_set(settings, VMLINUX);
	if (vmlinux && !op_path_exists(vmlinux))
		return op_error_hint(
			op_error_legacy("The specified vmlinux file \"%s\" doesn't exist.",
					vmlinux),
			"Kernel functions are named without one, too: use --no-vmlinux.");
	return NULL;
}

struct op_error *setup_check(struct settings *settings)
{
	OP_TRY(check_vmlinux_exists(settings));
	op_scoped(op_plan_free) struct op_plan plan = { 0 };
	OP_TRY(make_plan(settings, &plan));
	OP_TRY(check_metrics(settings));
	if (!settings->events.len)
		return NULL;
	op_strings_free(&settings->events);
	op_each(event, &plan.events)
		op_vec_push(&settings->events, op_strdup(event->spec));
	return NULL;
}

static struct op_error *check_is_elf(const char *path)
{
	if (!path)
		return NULL;
	op_autoclose int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char magic[SELFMAG];
	if (fd >= 0 && read(fd, magic, SELFMAG) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0)
		return NULL;
	return op_error_hint(
		op_error_legacy("The specified file %s does not seem to be valid", path),
		"It must be a readable ELF image, not a compressed one such as vmlinuz.");
}

struct op_error *setup_announce(const struct settings *settings)
{
	OP_TRY(check_vmlinux_exists(settings));
	OP_TRY(check_is_elf(if_set(settings, VMLINUX)));
	OP_TRY(check_is_elf(if_set(settings, XENIMAGE)));
	if (!settings->events.len && !settings_is_set(settings, METRICS)) {
		op_scoped(op_plan_free) struct op_plan plan = { 0 };
		OP_TRY(make_plan(settings, &plan));
		printf("Using default event: %s\n", plan.events.at[0].spec);
	}
	printf("Using 2.6+ OProfile kernel interface.\n");
	if (if_set(settings, VMLINUX))
		printf("Reading module info.\n");
	printf("Using log file %s/samples/oprofiled.log\n", settings_get(settings, SESSION_DIR));
	return NULL;
}
