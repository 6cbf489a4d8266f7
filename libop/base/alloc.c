// Allocators that end the process when memory runs out.
#include "libop/base/alloc.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void *or_die(void *memory)
{
	if (memory)
		return memory;
	fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
	_exit(EXIT_FAILURE);
}

void *op_malloc(size_t size)
{
	return or_die(malloc(size ? size : 1));
}

void *op_calloc(size_t count, size_t size)
{
	return or_die(calloc(count ? count : 1, size ? size : 1));
}

void *op_realloc(void *old, size_t count, size_t size)
{
	return or_die(reallocarray(old, count ? count : 1, size ? size : 1));
}

void *op_memdup(const void *data, size_t size)
{
	void *copy = op_malloc(size);
	return size ? memcpy(copy, data, size) : copy;
}

char *op_strdup(const char *text)
{
	return or_die(strdup(text));
}

char *op_strndup(const char *text, size_t max)
{
	return or_die(strndup(text, max));
}

char *op_vformat(const char *format, va_list args)
{
	char *text = NULL;
	return or_die(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *op_format(const char *format, ...)
{
	return OP_FORMAT_ARGS(format);
}

void op_close(int *fd)
{
	int saved = errno; // Runs at the end of scopes, between a failure and its report.
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}
