// Allocators that end the process when memory runs out.
#include "libop/base/alloc.h"

#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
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

// Freed memory is used again and not unmapped, and the heap's first part gets huge pages.
void op_heap_favour_speed(void)
{
#ifdef M_TOP_PAD
	const int step = 64 << 20, own_mapping = 16 << 20;
	const uintptr_t huge_page = 2 << 20;
	mallopt(M_MMAP_THRESHOLD, own_mapping);
	mallopt(M_TRIM_THRESHOLD, 2 * step);
	mallopt(M_TOP_PAD, step);
	char *start = sbrk(0);
	void *volatile growth = malloc(huge_page); // Volatile, or the compiler leaves it out.
	free(growth);
	char *end = sbrk(0);
	start += -(uintptr_t)start % huge_page;
	if (start < end)
		madvise(start, (size_t)(end - start), MADV_HUGEPAGE);
#endif
}

void op_close(int *fd)
{
	int saved = errno; // Runs at the end of scopes, between a failure and its report.
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

// With an arena of its own, each thread would keep the most memory that it had ever used.
void op_heap_favour_size(void)
{
#ifdef M_ARENA_MAX
	mallopt(M_ARENA_MAX, 2);
#endif
}
