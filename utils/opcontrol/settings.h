// opcontrol's settings, and daemonrc, the file that keeps them between calls.
#pragma once

#include "libop/base/error.h"
#include "libop/base/vec.h"

/** In the order of the file. */
enum setting {
	SESSION_DIR,
	SEPARATE_LIB,
	SEPARATE_KERNEL,
	SEPARATE_THREAD,
	SEPARATE_CPU,
	VMLINUX,
	IMAGE_FILTER,
	BUF_SIZE,
	BUF_WATERSHED,
	CPU_BUF_SIZE,
	CALLGRAPH,
	KERNEL_RANGE,
	XENIMAGE,
	XEN_RANGE,
	S390_HW_SAMPLER_BUFSIZE,
	UNWIND,
	STACK_SIZE,
	CGROUP,
	SLICE,
	MAX_SIZE,
	SAMPLER,
	METRICS,
	SETTING_COUNT,
};

struct setting_facts {
	const char *key;
	const char *initial;
	const char *daemon_option; // How oprofiled is told, if it is.
	const char *title; // In --status, for those that are shown only when set.
	bool number; // Kept in decimal.
	bool optional; // Left out of the file while it has its initial value.
};

extern const struct setting_facts setting_facts[SETTING_COUNT];

/** Zeroed means that nothing is set. */
struct settings {
	char *values[SETTING_COUNT];
	struct op_strings events;
};

/** Never NULL. Borrowed until the setting changes. */
const char *settings_get(const struct settings *settings, enum setting which);
/** Whether it differs from its initial value. */
bool settings_is_set(const struct settings *settings, enum setting which);
/** Keep a copy of @value. False if it has a forbidden character, or should be a number. */
OP_CHECKED bool settings_set(struct settings *settings, enum setting which, const char *value);
/** Move all that is set in @changes over @settings. */
void settings_merge(struct settings *settings, struct settings *changes);
void settings_free(struct settings *settings);

/** Whether @value is safe without quotes in daemonrc, which scripts may hand to a shell. */
bool settings_value_is_plain(const char *value);

/** Parse daemonrc's @text, cutting it up, into the empty @settings. @path is for messages. */
OP_CHECKED struct op_error *settings_parse(char *text, const char *path, struct settings *settings);
OP_ALLOCATES char *settings_format(const struct settings *settings);
