// Buffered reading of a file or pipe.
#include "libop/base/source.h"

#include <errno.h>
#include <unistd.h>

#define READ_SIZE ((size_t)128 * 1024)

static bool refill(struct op_source *source)
{
	struct op_buffer *window = &source->window;
	if (source->used)
		(void)op_vec_splice(window, 0, source->used, 0);
	source->used = 0;
	op_vec_reserve(window, READ_SIZE);
	ssize_t got;
	do
		got = read(source->fd, window->at + window->len, window->cap - window->len);
	while (got < 0 && errno == EINTR);
	if (got < 0)
		source->failure = errno;
	else
		window->len += (size_t)got;
	return got > 0;
}

void op_source_fill(struct op_source *source, size_t size)
{
	while (source->window.len - source->used < size && refill(source))
		continue;
}

bool op_source_skip_far(struct op_source *source, uint64_t size)
{
	for (;;) {
		size_t step = (size_t)OP_MIN(size, source->window.len - source->used);
		source->used += step;
		source->offset += step;
		size -= step;
		if (!size || !refill(source))
			return !size;
	}
}

struct op_error *op_source_error(const struct op_source *source)
{
	return source->failure ? op_error_errno(source->failure, "%s", source->name) : NULL;
}

void op_source_free(struct op_source *source)
{
	op_vec_free(&source->window);
	source->used = 0;
}
