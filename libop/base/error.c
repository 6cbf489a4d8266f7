// Making, rewording and printing errors and warnings.
#include "libop/base/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "libop/base/text.h"

struct op_error {
	char *message;
	int code;
	int status;
	bool legacy;
};

static void (*warn_handler)(const char *message);

static struct op_error *error_of(char *message, int code, bool legacy)
{
	struct op_error *err = op_new(struct op_error);
	err->message = message;
	err->code = code;
	err->status = EXIT_FAILURE;
	err->legacy = legacy;
	return err;
}

static struct op_error *reword(struct op_error *err, char *message)
{
	free(err->message);
	err->message = message;
	return err;
}

struct op_error *op_error_new(const char *format, ...)
{
	return error_of(OP_FORMAT_ARGS(format), 0, false);
}

struct op_error *op_error_errno(int errnum, const char *format, ...)
{
	op_autofree char *text = OP_FORMAT_ARGS(format);
	return error_of(op_format("%s: %s", text, strerror(errnum)), errnum, false);
}

struct op_error *op_error_legacy(const char *format, ...)
{
	return error_of(OP_FORMAT_ARGS(format), 0, true);
}

struct op_error *op_error_wrap(struct op_error *err, const char *format, ...)
{
	if (!err)
		return NULL;
	op_autofree char *text = OP_FORMAT_ARGS(format);
	return reword(err, op_format("%s: %s", text, err->message));
}

struct op_error *op_error_hint(struct op_error *err, const char *format, ...)
{
	if (!err)
		return NULL;
	op_autofree char *text = OP_FORMAT_ARGS(format);
	return reword(err, op_format("%s\n%s", err->message, text));
}

struct op_error *op_error_status(struct op_error *err, int status)
{
	if (err)
		err->status = status;
	return err;
}

struct op_error *op_error_first(struct op_error *first, struct op_error *second)
{
	if (!first)
		return second;
	op_error_free(second);
	return first;
}

const char *op_error_message(const struct op_error *err)
{
	return err->message;
}

int op_error_code(const struct op_error *err)
{
	return err ? err->code : 0;
}

void op_error_free(struct op_error *err)
{
	if (err)
		free(err->message);
	free(err);
}

// Messages quote file and task names, which must not reach a terminal as control sequences.
static void print_message(const char *label, bool named, const char *message)
{
	op_autofree char *safe = op_text_printable(message, "\n\t");
	if (named)
		fprintf(stderr, "%s: %s%s\n", program_invocation_short_name, label, safe);
	else
		fprintf(stderr, "%s\n", safe);
}

int op_error_finish(struct op_error *err)
{
	errno = 0;
	if ((fflush(stdout) != 0 || ferror(stdout)) && !err)
		err = op_error_errno(errno ? errno : EIO, "writing to standard output");
	if (!err)
		return EXIT_SUCCESS;
	if (*err->message)
		print_message("", !err->legacy, err->message);
	int status = err->status;
	op_error_free(err);
	return status;
}

void op_warnings_add(const struct op_warnings *warnings, const char *format, ...)
{
	op_autofree char *text = OP_FORMAT_ARGS(format);
	if (warnings)
		warnings->handle(warnings->context, text);
}

void op_warnings_add_error(const struct op_warnings *warnings, struct op_error *err)
{
	if (err)
		op_warnings_add(warnings, "%s", err->message);
	op_error_free(err);
}

static void warn_as_program(OP_UNUSED void *context, const char *message)
{
	op_warn("%s", message);
}

const struct op_warnings op_program_warnings = { warn_as_program };

void op_warn(const char *format, ...)
{
	op_autofree char *text = OP_FORMAT_ARGS(format);
	if (warn_handler)
		warn_handler(text);
	else
		print_message("warning: ", true, text);
}

void op_warn_error(struct op_error *err)
{
	if (err)
		op_warn("%s", err->message);
	op_error_free(err);
}

void op_warn_redirect(void (*handler)(const char *message))
{
	warn_handler = handler;
}
