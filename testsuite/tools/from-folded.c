/*
 * usage: from-folded <TEXT >STREAM
 *
 * Makes a profile whose counts a test knows exactly. A line is "outer;inner;leaf COUNT", or sets
 * what the lines after it get: "@host NAME", "@comm NAME", "@pid N", "@time SECONDS", "@event NAME"
 * or "@period N". "@lost N" adds to the event's lost samples. In a name, \n is a line break and \:
 * a semicolon.
 */
#include <unistd.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/profile/writer.h"

static struct op_profile profile;
static struct OP_MAP(const char *, bool) functions;

static struct OP_MAP(const char *, const char *) settings;

static const char *text_of(const char *name, const char *usual)
{
	const char **value = op_map_find(&settings, name);
	return value ? *value : usual;
}

static uint64_t number_of(const char *name, const char *usual)
{
	return strtoull(text_of(name, usual), NULL, 10);
}

static uint32_t current_origin(void)
{
	return op_profile_add_origin(&profile,
				     (struct op_origin){ text_of("host", "host"), "timer" });
}

static uint32_t current_event(void)
{
	struct op_event event = { number_of("period", "1000000"),
				  .name = text_of("event", "TIMER") };
	event.flags = OP_EVENT_USER | (op_streq(event.name, "TIMER") ? OP_EVENT_CLOCK : 0);
	event.origin = current_origin();
	return op_profile_add_event(&profile, event);
}

static void unescape(char *name)
{
	for (char *at = name; (at = strchr(at, '\\')) && at[1]; at++) {
		if (at[1] != 'n' && at[1] != ':')
			continue;
		*at = at[1] == 'n' ? '\n' : ';';
		memmove(at + 1, at + 2, strlen(at + 1));
	}
}

/** Each function is a byte of one anonymous region. */
static uint32_t add_stack(char *names)
{
	uint32_t image =
		op_profile_add_image(&profile, (struct op_image){ .end = UINT32_MAX,
								  .name = "[anon]",
								  .kind = OP_IMAGE_ANON,
								  .pid = (uint32_t)getpid() });
	uint32_t frame = OP_NONE;
	for (char *name; (name = strsep(&names, ";"));) {
		if (op_streq(name, "[truncated]")) {
			frame = OP_TRUNCATED;
			continue;
		}
		unescape(name);
		uint64_t offset = op_map_intern(&functions, name);
		op_profile_add_label(&profile,
				     (struct op_label){ offset, 1, name, .image = image });
		frame = op_profile_add_frame(&profile, (struct op_frame){ offset, image, frame });
	}
	return frame;
}

static void add_count(char *stack, uint64_t samples)
{
	const char *comm = text_of("comm", "app");
	uint32_t pid = (uint32_t)number_of("pid", "100");
	struct op_task task = { .comm = comm,
				.process = comm,
				.tgid = pid,
				.tid = pid,
				.app = OP_NONE,
				.origin = current_origin() };
	uint64_t start = number_of("time", "1700000000") * OP_SECOND;
	op_vec_push(&profile.counts,
		    (struct op_count){
			    .samples = samples,
			    .stack = add_stack(stack),
			    .task = op_profile_add_task(&profile, task),
			    .slice = op_profile_add_slice(
				    &profile, (struct op_slice){ start, start + OP_SECOND }),
			    .event = current_event(),
		    });
}

static struct op_error *add_line(char *line)
{
	char *value = *line == '@' ? strchr(line, ' ') : strrchr(line, ' ');
	if (!value)
		return op_error_new("'%s': expected a stack and a count, or a setting", line);
	*value++ = '\0';
	if (op_streq(line, "@lost")) {
		uint32_t event = current_event();
		op_profile_tally(&profile, event)->lost += strtoull(value, NULL, 10);
	} else if (*line == '@') {
		*op_map_slot(&settings, line + 1) = value;
	} else {
		add_count(line, strtoull(value, NULL, 10));
	}
	return NULL;
}

static struct op_error *convert(void)
{
	op_autovec struct op_buffer text = { 0 };
	OP_TRY(op_fd_read(STDIN_FILENO, "standard input", SIZE_MAX, &text));
	struct op_lines lines = op_lines_of(op_buffer_text(&text));
	for (char *line; (line = op_lines_next(&lines));)
		OP_TRY(add_line(line));
	current_event();

	op_auto(op_writer) writer = NULL;
	OP_TRY(op_writer_open_stream(STDOUT_FILENO, "standard output", &writer));
	OP_TRY(op_writer_sync(writer, &profile));
	return op_writer_seal(writer, &profile);
}

int main(void)
{
	return op_error_finish(convert());
}
