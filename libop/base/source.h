// A file or pipe read once from front to back, with as much look-ahead as a parser asks for.
#pragma once

#include "libop/base/buffer.h"
#include "libop/base/cursor.h"

struct op_source {
	const char *name; // Borrowed; for messages.
	int fd; // Borrowed.
	uint64_t offset; // Of the next byte, from where reading began.
	int failure; // The errno of a failed read, which otherwise looks like the end.

	struct op_buffer window;
	size_t used;
};

static inline struct op_source op_source_of(int fd, const char *name)
{
	return (struct op_source){ .name = name, .fd = fd };
}

/** Behind op_source_peek(). */
void op_source_fill(struct op_source *source, size_t size);

/**
 * A little-endian cursor over at least the next @size bytes, or all that is left if that is less.
 * It lasts until the next peek. Memory grows with the bytes that arrive, not with @size.
 */
static inline struct op_cursor op_source_peek(struct op_source *source, size_t size)
{
	if (source->window.len - source->used < OP_MAX(size, 1))
		op_source_fill(source, OP_MAX(size, 1));
	struct op_cursor c = op_cursor_over(source->window.at + source->used,
					    source->window.len - source->used, false);
	c.name = source->name;
	return c;
}

/** Behind op_source_skip(). */
bool op_source_skip_far(struct op_source *source, uint64_t size);

/** Step over @size bytes, peeked or not. False if the input ended first. */
static inline bool op_source_skip(struct op_source *source, uint64_t size)
{
	if (size > source->window.len - source->used)
		return op_source_skip_far(source, size);
	source->used += size;
	source->offset += size;
	return true;
}

/** The read error that ended the input, if one did. */
OP_CHECKED struct op_error *op_source_error(const struct op_source *source);
void op_source_free(struct op_source *source);
