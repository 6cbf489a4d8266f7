// Allocators that end the process when memory runs out.
#include "libop/base/alloc.h"

#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE ((size_t)2 << 20)

static bool favours_speed;

static void *or_die(void *memory)
{
	if (memory)
		return memory;
	fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
	_exit(EXIT_FAILURE);
}

// The advice covers whole pages: a mapping that it split could no longer grow in place.
static void *in_huge_pages(void *memory, size_t size)
{
	if (favours_speed && size >= HUGE_PAGE) {
		size_t before = (uintptr_t)memory % (size_t)getpagesize();
		madvise((char *)memory - before, before + malloc_usable_size(memory),
			MADV_HUGEPAGE);
	}
	return memory;
}

void *op_malloc(size_t size)
{
	return in_huge_pages(or_die(malloc(size ? size : 1)), size);
}

void *op_calloc(size_t count, size_t size)
{
	return in_huge_pages(or_die(calloc(count ? count : 1, size ? size : 1)), count * size);
}

void *op_realloc(void *old, size_t count, size_t size)
{
	return in_huge_pages(or_die(reallocarray(old, count ? count : 1, size ? size : 1)),
			     count * size);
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

// Freed memory is used again and not unmapped. The heap's first part, and large blocks, get huge
// pages.
void op_heap_favour_speed(void)
{
	favours_speed = true;
#ifdef M_TOP_PAD
	const int step = 64 << 20, own_mapping = 16 << 20;
	mallopt(M_MMAP_THRESHOLD, own_mapping);
	mallopt(M_TRIM_THRESHOLD, 2 * step);
	mallopt(M_TOP_PAD, step);
	char *start = sbrk(0);
	void *volatile growth = malloc(HUGE_PAGE); // Volatile, or the compiler leaves it out.
	free(growth);
	char *end = sbrk(0);
	start += -(uintptr_t)start % HUGE_PAGE;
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
