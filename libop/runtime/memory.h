/*
 * Another process's memory. It is untrusted, and changes while it is read: whatever cannot be read
 * is zero, and a reader checks what it got rather than whether it got it.
 */
#pragma once

#include "libop/base/buffer.h"
#include "libop/base/cursor.h"

struct op_memory {
	/** Copy as many of the @size bytes at @address as there are, and say how many. */
	size_t (*read)(void *context, uint64_t address, void *out, size_t size);
	void *context;
	uint64_t (*now)(void); // By the samples' clock.
	uint64_t address_space; // See op_address_space().
	uint32_t reads_left; // Every read fails once these are used up, so every loop ends.
};

/** Fill @out, with zeros where the memory ends. Returns whether it was all there. */
bool op_memory_read(struct op_memory *memory, uint64_t address, void *out, size_t size);
/** An unsigned integer of 1 to 8 bytes, in this machine's byte order. */
uint64_t op_memory_uint(struct op_memory *memory, uint64_t address, size_t width);
/** The C string at @address, cut to fit @out. Returns @out. */
char *op_memory_string(struct op_memory *memory, uint64_t address, char *out, size_t size);
/** Replace @out's content by the @size bytes at @address; by nothing if they are not all there. */
bool op_memory_copy(struct op_memory *memory, uint64_t address, size_t size, struct op_buffer *out);

static inline uint64_t op_memory_word(struct op_memory *memory, uint64_t address)
{
	return op_memory_uint(memory, address, sizeof(uint64_t));
}

/** The integer of @width bytes at @offset in a copy of a structure; 0 if it lies outside. */
static inline uint64_t op_member(const void *copy, size_t size, uint64_t offset, size_t width)
{
	struct op_cursor cursor = op_cursor_over(copy, size, OP_HOST_BIG_ENDIAN);
	op_cursor_seek(&cursor, offset);
	return op_cursor_uint(&cursor, width);
}
