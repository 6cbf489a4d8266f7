/*
 * usage: make-profile DIR <DESCRIPTION   Adds a segment with exactly the described counts to DIR.
 *
 * The description is words of the form KEY=VALUE, in which %XX is a byte. Each value holds until
 * it is set again, and "samples=N" makes a count of the values so far. A stack is frames with ";"
 * between them, outermost first: IMAGE@OFFSET, IMAGE@OFFSET@NAME[@FILE@LINE] to name the 16 bytes
 * there, or "..." where it was cut short. An image that is a file here is recorded with its
 * build-id.
 */
#include <fcntl.h>
#include <unistd.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/image/binary.h"
#include "libop/session/writer.h"

#define START (1700000000 * OP_SECOND) // 2023-11-14T22:13:20Z

static struct op_profile profile;
static struct OP_MAP(const char *, const char *) values;

static const char *text(const char *key, const char *otherwise)
{
	const char **value = op_map_find(&values, key);
	return value && **value ? *value : otherwise;
}

static uint64_t number(const char *key, uint64_t otherwise)
{
	return text(key, NULL) ? strtoull(text(key, NULL), NULL, 0) : otherwise;
}

static uint32_t add_image(const char *name)
{
	struct op_image image = { .name = name,
				  .kind = OP_IMAGE_FILE,
				  .digest = text("build", NULL) };
	if (op_streq(name, "[python]") || op_streq(name, "[java]")) {
		image.kind = OP_IMAGE_LANGUAGE;
	} else if (op_streq(name, "[anon]")) {
		image.kind = OP_IMAGE_ANON;
		image.alias = "anon";
		image.pid = (uint32_t)number("tgid", 100);
		image.start = number("region", 0x10000);
		image.end = image.start + 0x10000;
	} else if (name[0] == '[') {
		bool kernel = op_streq(name, "[kernel]");
		image.kind = kernel ? OP_IMAGE_KERNEL : OP_IMAGE_MODULE;
		image.alias = kernel ? "/no-vmlinux" : NULL;
		image.mode = OP_MODE_KERNEL;
	}
	struct op_binary binary = { 0 };
	op_autoclose int fd = open(name, O_RDONLY | O_CLOEXEC);
	if (fd >= 0) {
		op_warn_error(op_binary_read(fd, name, &binary));
		image.build_id = binary.identity.build_id;
	}
	return op_profile_add_image(&profile, image);
}

static uint32_t add_frame(const char *description, uint32_t caller)
{
	op_autostrings struct op_strings parts = { 0 };
	op_text_split(description, '@', &parts);
	if (parts.len < 2)
		return OP_TRUNCATED;
	struct op_frame frame = { strtoull(parts.at[1], NULL, 0), add_image(parts.at[0]), caller };
	struct op_label label = { frame.offset & ~UINT64_C(15), 16, .image = frame.image };
	if (parts.len > 4) {
		label.file = parts.at[3];
		label.line = (uint32_t)strtoul(parts.at[4], NULL, 10);
	}
	if (parts.len > 2) {
		label.name = parts.at[2];
		op_profile_add_label(&profile, label);
	}
	return op_profile_add_frame(&profile, frame);
}

static uint32_t add_origin(void)
{
	uint32_t separate = (uint32_t)number("separate", OP_SEPARATE_LIB | OP_SEPARATE_KERNEL);
	return op_profile_add_origin(
		&profile, (struct op_origin){ text("host", "alpha"), text("type", "timer"),
					      "Test CPU", NULL, NULL, 2500000, separate });
}

static uint16_t add_event(void)
{
	struct op_event event = { .name = text("event", "TIMER"),
				  .count = number("count", 1000000),
				  .unit_mask = (uint32_t)number("mask", 0),
				  .asked_name = text("asked", NULL),
				  .asked_count = number("asked-count", 0),
				  .description = "Test event",
				  .flags = number("weight", 0) ? OP_EVENT_FREQUENCY : 0,
				  .origin = add_origin() };
	event.flags |= number("clock", 0) ? OP_EVENT_CLOCK : 0;
	event.flags |= (uint32_t)number("modes", 0); // 1 for the kernel, 2 for user mode.
	if (op_streq(event.name, "WALL"))
		event.flags = OP_EVENT_WALL;
	return (uint16_t)op_profile_add_event(&profile, event);
}

static uint32_t add_task(void)
{
	uint32_t tgid = (uint32_t)number("tgid", 100);
	struct op_task task = { .comm = text("comm", NULL),
				.cgroup = text("cgroup", NULL),
				.container = text("container", NULL),
				.tgid = tgid,
				.tid = (uint32_t)number("tid", tgid),
				.app = text("app", NULL) ? add_image(text("app", NULL)) : OP_NONE,
				.origin = add_origin() };
	return op_profile_add_task(&profile, task);
}

static void add_tally(struct op_tally more)
{
	uint16_t event = add_event();
	op_tally_add(op_profile_tally(&profile, event), &more);
}

static enum op_state state(void)
{
	enum op_state found = OP_STATE_COUNT - 1;
	while (found && !op_streq(op_state_name(found), text("state", NULL)))
		found--;
	return found;
}

static void add_count(void)
{
	uint64_t start = START + number("second", 0) * OP_SECOND;
	struct op_count count = {
		.samples = number("samples", 0),
		.weight = number("weight", 0),
		.stack = OP_NONE,
		.task = add_task(),
		.slice = op_profile_add_slice(&profile,
					      (struct op_slice){ start, start + OP_SECOND }),
		.event = add_event(),
		.cpu = (uint16_t)number("cpu", 0),
		.attributes.state = state(),
	};
	count.weight =
		count.weight
			?: count.samples * op_event_period(op_profile_event(&profile, count.event));
	op_autostrings struct op_strings frames = { 0 };
	op_text_split(text("stack", "/bin/nothing@0"), ';', &frames);
	op_each(frame, &frames)
		count.stack = add_frame(*frame, count.stack);
	if (count.samples)
		op_vec_push(&profile.counts, count);
}

static char *decode(char *value)
{
	char *out = value;
	for (const char *in = value; *in; in++) {
		*out++ = *in;
		if (*in == '%' && in[1] && in[2]) {
			out[-1] = (char)strtoul((char[]){ in[1], in[2], '\0' }, NULL, 16);
			in += 2;
		}
	}
	*out = '\0';
	return value;
}

static struct op_error *apply(char *word)
{
	char *value = strchr(word, '=');
	if (!value)
		return op_error_new("expected KEY=VALUE, found '%s'", word);
	*value++ = '\0';
	*op_map_slot(&values, word) = decode(value);
	if (op_streq(word, "samples"))
		add_count();
	if (op_streq(word, "lost"))
		add_tally((struct op_tally){ .lost = number(word, 0) });
	if (op_streq(word, "throttled_ns"))
		add_tally((struct op_tally){ .throttles = 1, .throttled_ns = number(word, 0) });
	return NULL;
}

static struct op_error *make(const char *dir)
{
	op_autovec struct op_buffer description = { 0 };
	OP_TRY(op_fd_read(STDIN_FILENO, "standard input", SIZE_MAX, &description));
	char *rest = op_buffer_text(&description);
	for (char *word; (word = op_text_word(&rest));)
		OP_TRY(apply(word));
	op_auto(op_writer) writer = NULL;
	OP_TRY(op_writer_open_dir(dir, UINT64_MAX, &op_program_warnings, &writer));
	return op_writer_seal(writer, &profile);
}

int main(int argc, char **argv)
{
	struct op_error *err = argc == 2 ? make(argv[1]) : op_error_new("usage: make-profile DIR");
	op_map_free(&values);
	op_profile_free(&profile);
	return op_error_finish(err);
}
