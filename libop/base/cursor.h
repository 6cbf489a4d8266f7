/*
 * The one way to read binary input. Reads past the end give 0 and are remembered, so a parser
 * lists its fields and asks once, at the end, whether they were all there.
 */
#pragma once

#include <string.h>

#include "libop/base/error.h"

#define OP_HOST_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

struct op_cursor {
	const uint8_t *data; // Borrowed.
	size_t size, pos;
	const char *name; // The file, for messages; may be NULL.
	bool big_endian;
	bool overrun;
};

static inline struct op_cursor op_cursor_over(const void *data, size_t size, bool big_endian)
{
	return (struct op_cursor){ .data = data, .size = size, .big_endian = big_endian };
}

static inline size_t op_cursor_left(const struct op_cursor *c)
{
	return c->overrun ? 0 : c->size - c->pos;
}

/** Step over @size bytes and point at them; NULL if there are not so many. */
static inline const uint8_t *op_cursor_bytes(struct op_cursor *c, uint64_t size)
{
	c->overrun |= size > c->size - c->pos; // Subtract: pos + size could wrap.
	if (c->overrun || !c->data)
		return NULL;
	c->pos += size;
	return c->data + c->pos - size;
}

/** Step over @count items of @size bytes each. */
static inline const uint8_t *op_cursor_array(struct op_cursor *c, uint64_t count, size_t size)
{
	uint64_t total;
	return op_cursor_bytes(c, __builtin_mul_overflow(count, size, &total) ? UINT64_MAX : total);
}

static inline void op_cursor_seek(struct op_cursor *c, uint64_t pos)
{
	c->overrun |= pos > c->size;
	if (!c->overrun)
		c->pos = pos;
}

/** Step over @size bytes and return a cursor for them alone. */
static inline struct op_cursor op_cursor_part(struct op_cursor *c, uint64_t size)
{
	const uint8_t *data = op_cursor_bytes(c, size);
	return (struct op_cursor){ data, data ? size : 0, 0, c->name, c->big_endian, c->overrun };
}

/** An unsigned integer of 1 to 8 bytes. With a constant @width this is one load. */
static inline uint64_t op_cursor_uint(struct op_cursor *c, size_t width)
{
	const uint8_t *bytes = op_cursor_bytes(c, width);
	uint64_t value = 0;
	if (!bytes)
		return 0;
	memcpy(&value, bytes, width);
	if (c->big_endian != OP_HOST_BIG_ENDIAN)
		value = __builtin_bswap64(value);
	return c->big_endian ? value >> (64 - 8 * width) : value;
}

static inline uint8_t op_cursor_u8(struct op_cursor *c)
{
	return (uint8_t)op_cursor_uint(c, 1);
}

static inline uint16_t op_cursor_u16(struct op_cursor *c)
{
	return (uint16_t)op_cursor_uint(c, 2);
}

static inline uint32_t op_cursor_u32(struct op_cursor *c)
{
	return (uint32_t)op_cursor_uint(c, 4);
}

static inline uint64_t op_cursor_u64(struct op_cursor *c)
{
	return op_cursor_uint(c, 8);
}

/** Unsigned LEB128: seven bits a byte, lowest first. More than ten bytes is an overrun. */
static inline uint64_t op_cursor_varint(struct op_cursor *c)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64 && op_cursor_left(c); shift += 7) {
		uint8_t byte = c->data[c->pos++];
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	c->overrun = true;
	return 0;
}

/** Signed LEB128: the same, with the last byte's highest bit as the sign. */
static inline int64_t op_cursor_sleb(struct op_cursor *c)
{
	size_t start = c->pos;
	uint64_t value = op_cursor_varint(c);
	size_t bits = 7 * (c->pos - start);
	if (bits && bits < 64 && value >> (bits - 1))
		value |= UINT64_MAX << bits;
	return (int64_t)value;
}

/** A NUL-terminated string, borrowed from the data; "" and an overrun if there is no NUL. */
const char *op_cursor_string(struct op_cursor *c);

/** NULL if every read so far was in bounds, else "FILE: @what is cut short at byte N". */
OP_CHECKED struct op_error *op_cursor_error(const struct op_cursor *c, const char *what);
