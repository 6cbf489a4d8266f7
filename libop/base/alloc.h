// Allocation that cannot fail, and scopes that clean up after themselves.
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define OP_CHECKED __attribute__((warn_unused_result))
#define OP_PRINTF(format_arg, first_arg) __attribute__((format(printf, format_arg, first_arg)))
#define OP_UNUSED __attribute__((unused))
#define OP_ALLOCATES __attribute__((returns_nonnull, warn_unused_result))

#define OP_ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))
#define OP_MIN(a, b) ((a) < (b) ? (a) : (b))
#define OP_MAX(a, b) ((a) > (b) ? (a) : (b))
/** -1, 0 or 1, for comparison functions; subtracting would overflow. */
#define OP_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* These end the process when memory runs out, so nobody checks them. Release with free(). */
OP_ALLOCATES void *op_malloc(size_t size);
OP_ALLOCATES void *op_calloc(size_t count, size_t size);
OP_ALLOCATES void *op_realloc(void *old, size_t count, size_t size);
OP_ALLOCATES void *op_memdup(const void *data, size_t size);
OP_ALLOCATES char *op_strdup(const char *text);
OP_ALLOCATES char *op_strndup(const char *text, size_t max);
OP_ALLOCATES OP_PRINTF(1, 2) char *op_format(const char *format, ...);
OP_ALLOCATES OP_PRINTF(1, 0) char *op_vformat(const char *format, va_list args);

/** For a program that runs briefly: spend some memory to take fewer page faults. */
void op_heap_favour_speed(void);
/** For a program that runs for long, with many threads. Call it before it has any. */
void op_heap_favour_size(void);

/** op_format() for the calling function's variable arguments, which follow @format. */
#define OP_FORMAT_ARGS(format)                           \
	({                                               \
		va_list args_;                           \
		va_start(args_, format);                 \
		char *text_ = op_vformat(format, args_); \
		va_end(args_);                           \
		text_;                                   \
	})

/** One zeroed object. */
#define op_new(type) ((type *)op_calloc(1, sizeof(type)))

/** Take the pointer at @where out of its scope's care, leaving NULL there. */
#define op_steal(where)                                  \
	({                                               \
		__typeof__(*(where)) stolen_ = *(where); \
		*(where) = NULL;                         \
		stolen_;                                 \
	})

/** The same for a descriptor, leaving -1. */
static inline int op_steal_fd(int *fd)
{
	int stolen = *fd;
	*fd = -1;
	return stolen;
}

/** Close *@fd, if it is open, and leave -1 there. */
void op_close(int *fd);

static inline void op_autofree_cleanup(void *where)
{
	free(*(void **)where);
}

#define op_autofree __attribute__((cleanup(op_autofree_cleanup)))
#define op_autoclose __attribute__((cleanup(op_close)))
/** For a struct held by value: op_scoped(op_buffer_free) struct op_buffer out = { 0 }; */
#define op_scoped(function) __attribute__((cleanup(function)))

/** After OP_DEFINE_AUTO(x), op_auto(x) declares a `struct x *` that x_free() releases. */
#define OP_DEFINE_AUTO(name)                                             \
	static inline OP_UNUSED void name##_cleanup(struct name **where) \
	{                                                                \
		if (*where)                                              \
			name##_free(*where);                             \
	}                                                                \
	struct name
#define op_auto(name) __attribute__((cleanup(name##_cleanup))) struct name *
