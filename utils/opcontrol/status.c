// Prints the daemon's state and its settings, in OProfile's layout.
#include "utils/opcontrol/status.h"

#include "libop/base/file.h"
#include "libop/base/text.h"

static void print_state(struct daemon *daemon)
{
	if (!daemon->lock.held) {
		printf("Daemon not running\n");
		return;
	}
	daemon->was_sampling = true;
	op_warn_error(daemon_ask(daemon, OP_CONTROL_STATUS, NULL));
	printf("Daemon %s: pid %d\n", daemon->was_sampling ? "running" : "paused",
	       (int)daemon->lock.pid);
}

static void print_separation(const struct settings *settings)
{
	// The odd spacing is OProfile's.
	op_autofree char *list =
		op_format("%s%s%s%s", settings_is_set(settings, SEPARATE_LIB) ? "library" : "",
			  settings_is_set(settings, SEPARATE_KERNEL) ? " kernel" : "",
			  settings_is_set(settings, SEPARATE_THREAD) ? " thread" : "",
			  settings_is_set(settings, SEPARATE_CPU) ? " cpu" : "");
	printf("Separate options: %s\n", *list ? list : "none");
}

static void print_line(const char *title, const char *text)
{
	op_autofree char *safe = text ? op_text_printable(text, "") : NULL;
	if (safe)
		printf("%s: %s\n", title, safe);
}

void status_print(const struct settings *settings, struct daemon *daemon, const char *sysfs)
{
	print_state(daemon);
	print_line("Session-dir", settings_get(settings, SESSION_DIR));
	for (size_t i = 0; i < settings->events.len; i++)
		printf("Event %zu: %s\n", i, settings->events.at[i]);
	print_separation(settings);
	print_line("vmlinux file", settings_get(settings, VMLINUX));
	print_line("Image filter", settings_is_set(settings, IMAGE_FILTER)
					   ? settings_get(settings, IMAGE_FILTER)
					   : "none");
	print_line("Call-graph depth", settings_get(settings, CALLGRAPH));
	for (enum setting which = 0; which < SETTING_COUNT; which++)
		if (setting_facts[which].title && settings_is_set(settings, which))
			print_line(setting_facts[which].title, settings_get(settings, which));

	op_autofree char *mode_path = op_path_join(sysfs, "hypervisor/pmu/pmu_mode");
	op_autofree char *mode = op_file_line(mode_path);
	print_line("Xen PMU mode",
		   mode || !settings_is_set(settings, XENIMAGE) ? mode : "unavailable");
	print_line("Write failure", daemon->write_failure);
}
