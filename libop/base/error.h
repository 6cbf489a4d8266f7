// Errors are values: NULL is success, callers add what they were doing, and only main prints.
#pragma once

#include "libop/base/alloc.h"

struct op_error;

OP_ALLOCATES OP_PRINTF(1, 2) struct op_error *op_error_new(const char *format, ...);
/** "TEXT: strerror(@errnum)". op_error_code() gives @errnum back. */
OP_ALLOCATES OP_PRINTF(2, 3) struct op_error *op_error_errno(int errnum, const char *format, ...);
/** A message that scripts match word for word: it is printed without the program's name. */
OP_ALLOCATES OP_PRINTF(1, 2) struct op_error *op_error_legacy(const char *format, ...);

/* These three change @err and return it. They pass NULL through. */
/** Put "TEXT: " in front. */
OP_CHECKED OP_PRINTF(2, 3) struct op_error *op_error_wrap(struct op_error *err, const char *format,
							  ...);
/** Add a line, usually the remedy. */
OP_CHECKED OP_PRINTF(2, 3) struct op_error *op_error_hint(struct op_error *err, const char *format,
							  ...);
/** Exit with @status rather than 1. */
OP_CHECKED struct op_error *op_error_status(struct op_error *err, int status);

/** The first of two errors that is not NULL; the other is freed. */
OP_CHECKED struct op_error *op_error_first(struct op_error *first, struct op_error *second);

/** Borrowed: it lives as long as @err. */
const char *op_error_message(const struct op_error *err);
/** The errno behind @err, or 0. */
int op_error_code(const struct op_error *err);
void op_error_free(struct op_error *err);
OP_DEFINE_AUTO(op_error);

/** For main: print and free @err, check that stdout was written, and return the exit status. */
int op_error_finish(struct op_error *err);

/**
 * Where libop sends what its user should know, but that is no failure. libop never prints: whoever
 * calls it says where warnings go. NULL drops them, for input that is read a second time.
 */
struct op_warnings {
	void (*handle)(void *context, const char *message);
	void *context;
};

OP_PRINTF(2, 3) void op_warnings_add(const struct op_warnings *warnings, const char *format, ...);
/** Add @err's message and free it. Does nothing for NULL. */
void op_warnings_add_error(const struct op_warnings *warnings, struct op_error *err);

/* The rest is for programs. */

/** Warnings that go to op_warn(). */
extern const struct op_warnings op_program_warnings;

/** Say "PROGRAM: warning: TEXT" on stderr and go on. Control characters in it are escaped. */
OP_PRINTF(1, 2) void op_warn(const char *format, ...);
/** Warn with @err's message and free it. Does nothing for NULL. */
void op_warn_error(struct op_error *err);
/** Send warnings to @handler instead (a daemon's log, a test); NULL restores stderr. */
void op_warn_redirect(void (*handler)(const char *message));

/** Return from the calling function if @call fails. */
#define OP_TRY(call)                              \
	do {                                      \
		struct op_error *tried_ = (call); \
		if (tried_)                       \
			return tried_;            \
	} while (0)
