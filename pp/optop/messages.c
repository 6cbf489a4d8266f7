// A bounded list of lines. It is global because the handler of warnings has no context.
#include "pp/optop/messages.h"

#include <stdio.h>
#include <unistd.h>

#include "libop/base/buffer.h"
#include "libop/base/error.h"
#include "libop/base/text.h"

#define MAX_LINES 200
#define MAX_LENGTH 1000

static struct op_strings lines, warnings;
static struct op_buffer unfinished;

static void keep(struct op_strings *list, const char *text)
{
	if (list->len == MAX_LINES) {
		free(list->at[0]);
		(void)op_vec_splice(list, 0, 1, 0);
	}
	op_vec_push(list, op_strdup(text));
}

static void add_line(const char *text)
{
	bool warns =
		op_text_after(text, "optop: warning: ") || op_text_after(text, "operf: warning: ");
	if (warns && op_strings_contain(&warnings, text))
		return;
	if (warns)
		keep(&warnings, text);
	// How to stop operf is no concern of our user.
	if (*text && !op_text_after(text, "operf: Press Ctl-c"))
		keep(&lines, text);
}

static void add_warning(const char *message)
{
	op_autofree char *text = op_format("optop: warning: %s", message);
	add_line(text);
}

void op_messages_capture(void)
{
	op_warn_redirect(add_warning);
}

bool op_messages_read(int fd)
{
	char bytes[1 << 16];
	ssize_t got = read(fd, bytes, sizeof(bytes));
	for (ssize_t i = 0; i < got; i++) {
		if (bytes[i] == '\n') {
			add_line(op_buffer_text(&unfinished));
			unfinished.len = 0;
		} else if (unfinished.len < MAX_LENGTH) {
			op_vec_push(&unfinished, bytes[i]);
		}
	}
	return got != 0;
}

const struct op_strings *op_messages(void)
{
	return &lines;
}

const char *op_messages_warning(void)
{
	return warnings.len ? *op_vec_last(&warnings) : NULL;
}

void op_messages_release(bool all)
{
	op_warn_redirect(NULL);
	op_each(line, all ? &lines : &warnings) {
		op_autofree char *text = op_text_printable(*line, "\t");
		fprintf(stderr, "%s\n", text);
	}
	op_strings_free(&lines);
	op_strings_free(&warnings);
	op_vec_free(&unfinished);
}
