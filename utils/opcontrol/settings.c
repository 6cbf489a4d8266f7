// The table of opcontrol's settings, and their form in daemonrc.
#include "utils/opcontrol/settings.h"

#include <ctype.h>
#include <inttypes.h>

#include "libop/base/buffer.h"
#include "libop/base/text.h"
#include "libop/session/session.h"

#define MAX_EVENTS 256
#define EVENT_KEY "CHOSEN_EVENTS_"
#define EVENT_COUNT_KEY "NR_CHOSEN"

// clang-format off
const struct setting_facts setting_facts[SETTING_COUNT] = {
	[SESSION_DIR] = { "SESSION_DIR", OP_DAEMON_SESSION_DIR, "session-dir", NULL, false, false },
	[SEPARATE_LIB] = { "SEPARATE_LIB", "0", "separate-lib", NULL, true, false },
	[SEPARATE_KERNEL] = { "SEPARATE_KERNEL", "0", "separate-kernel", NULL, true, false },
	[SEPARATE_THREAD] = { "SEPARATE_THREAD", "0", "separate-thread", NULL, true, false },
	[SEPARATE_CPU] = { "SEPARATE_CPU", "0", "separate-cpu", NULL, true, false },
	[VMLINUX] = { "VMLINUX", "", "vmlinux", NULL, false, false },
	[IMAGE_FILTER] = { "IMAGE_FILTER", "", "image", NULL, false, false },
	[BUF_SIZE] = { "BUF_SIZE", "0", NULL, "Buffer size", true, true },
	[BUF_WATERSHED] = { "BUF_WATERSHED", "0", NULL, "CPU buffer watershed", true, true },
	[CPU_BUF_SIZE] = { "CPU_BUF_SIZE", "0", "cpu-buffer-size", "CPU buffer size", true, false },
	[CALLGRAPH] = { "CALLGRAPH", "0", "callgraph", NULL, true, false },
	[KERNEL_RANGE] = { "KERNEL_RANGE", "", NULL, NULL, false, true },
	[XENIMAGE] = { "XENIMAGE", "none", "xen-image", "Xen image", false, false },
	[XEN_RANGE] = { "XEN_RANGE", "", NULL, NULL, false, true },
	[S390_HW_SAMPLER_BUFSIZE] = { "S390_HW_SAMPLER_BUFSIZE", "0", NULL, NULL, true, true },
	[UNWIND] = { "UNWIND", "auto", "unwind", "Unwind method", false, true },
	[STACK_SIZE] = { "STACK_SIZE", "0", "stack-size", "Stack size", false, true },
	[CGROUP] = { "CGROUP", "", "cgroup", "Cgroup", false, true },
	[SLICE] = { "SLICE", "1", "slice", "Time slice", false, true },
	[MAX_SIZE] = { "MAX_SIZE", "", "max-size", "Maximum size", false, true },
	[SAMPLER] = { "SAMPLER", "auto", "sampler", "Sampler", false, true },
	[METRICS] = { "METRICS", "none", "metrics", "Metrics", false, true },
};
// clang-format on

const char *settings_get(const struct settings *settings, enum setting which)
{
	const char *value = settings->values[which];
	return value && *value ? value : setting_facts[which].initial;
}

bool settings_is_set(const struct settings *settings, enum setting which)
{
	return !op_streq(settings_get(settings, which), setting_facts[which].initial);
}

bool settings_value_is_plain(const char *value)
{
	// OProfile's set, and what g++, user@0.service and a cgroup's \x2d need.
	for (; *value; value++)
		if (!isalnum((unsigned char)*value) && !strchr("-_:,./+@", *value) &&
		    !op_text_after(value, "\\x"))
			return false;
	return true;
}

bool settings_set(struct settings *settings, enum setting which, const char *value)
{
	bool numeric = setting_facts[which].number && *value;
	uint64_t number = 0;
	if (numeric ? !op_parse_u64(value, 0, &number) || number > INT32_MAX
		    : !settings_value_is_plain(value))
		return false;
	char *copy = numeric ? op_format("%" PRIu64, number) : op_strdup(value);
	free(settings->values[which]);
	settings->values[which] = copy;
	return true;
}

void settings_merge(struct settings *settings, struct settings *changes)
{
	for (enum setting which = 0; which < SETTING_COUNT; which++) {
		if (changes->values[which]) {
			free(settings->values[which]);
			settings->values[which] = op_steal(&changes->values[which]);
		}
	}
	if (changes->events.len) {
		op_strings_free(&settings->events);
		settings->events = changes->events;
		changes->events = (struct op_strings){ 0 };
	}
}

void settings_free(struct settings *settings)
{
	for (enum setting which = 0; which < SETTING_COUNT; which++)
		free(op_steal(&settings->values[which]));
	op_strings_free(&settings->events);
}

struct parser {
	struct settings *settings;
	const char *events[MAX_EVENTS];
	uint64_t event_count;
};

static bool assign(struct parser *parser, const char *key, const char *value)
{
	for (enum setting which = 0; which < SETTING_COUNT; which++)
		if (op_streq(key, setting_facts[which].key))
			return settings_set(parser->settings, which, value);
	if (op_streq(key, EVENT_COUNT_KEY))
		return !*value || op_parse_u64(value, 10, &parser->event_count);

	const char *digits = op_text_after(key, EVENT_KEY);
	uint64_t index;
	if (digits && op_parse_u64(digits, 10, &index)) {
		if (index >= MAX_EVENTS)
			return false;
		parser->events[index] = value;
	}
	return settings_value_is_plain(value);
}

static bool is_key(const char *key)
{
	const char *end = key;
	while (isalnum((unsigned char)*end) || *end == '_')
		end++;
	return end > key && !*end;
}

/** People edit the file as the shell script that it once was: take comments and quotes. */
static char *bare_line(char *line)
{
	for (char *mark = line; (mark = strchr(mark, '#')); mark++) {
		if (mark == line || isblank((unsigned char)mark[-1])) {
			*mark = '\0';
			break;
		}
	}
	return op_text_trim(line);
}

static char *unquoted(char *value)
{
	size_t length = strlen(value);
	if (length < 2 || !strchr("\"'", *value) || value[length - 1] != *value)
		return value;
	value[length - 1] = '\0';
	return value + 1;
}

static struct op_error *parse_line(struct parser *parser, char *line, const char *path)
{
	char *equals = strchr(line, '=');
	if (equals)
		*equals = '\0';
	const char *key = op_text_trim(line);
	if (!equals || !is_key(key))
		return op_error_legacy("Invalid variable \"%s\" in %s.", key, path);
	const char *value = unquoted(op_text_trim(equals + 1));
	if (!assign(parser, key, value))
		return op_error_legacy("Invalid value \"%s\" for %s in %s.", value, key, path);
	return NULL;
}

struct op_error *settings_parse(char *text, const char *path, struct settings *settings)
{
	struct parser parser = { .settings = settings, .event_count = MAX_EVENTS };
	struct op_lines lines = op_lines_of(text);
	for (char *line; (line = op_lines_next(&lines));) {
		line = bare_line(line);
		if (*line)
			OP_TRY(op_error_hint(
				parse_line(&parser, line, path),
				"Correct line %u, or delete the file to get the defaults.",
				lines.number));
	}
	for (size_t i = 0; i < OP_MIN(parser.event_count, MAX_EVENTS); i++)
		if (parser.events[i] && *parser.events[i])
			op_vec_push(&settings->events, op_strdup(parser.events[i]));
	return NULL;
}

char *settings_format(const struct settings *settings)
{
	struct op_buffer out = { 0 };
	for (enum setting which = 0; which < SETTING_COUNT; which++) {
		if (!setting_facts[which].optional || settings_is_set(settings, which))
			op_buffer_printf(&out, "%s=%s\n", setting_facts[which].key,
					 settings_get(settings, which));
		if (which != SESSION_DIR)
			continue;
		for (size_t i = 0; i < settings->events.len; i++)
			op_buffer_printf(&out, EVENT_KEY "%zu=%s\n", i, settings->events.at[i]);
		op_buffer_printf(&out, EVENT_COUNT_KEY "=%zu\n", settings->events.len);
	}
	return op_buffer_steal_text(&out);
}
