// A vector of bytes, and the writing half of the cursor.
#pragma once

#include "libop/base/vec.h"

/** Zeroed means empty. Release it with op_vec_free() or op_autovec. */
struct op_buffer OP_VEC(uint8_t);

void op_buffer_add(struct op_buffer *out, const void *data, size_t size);
/** An unsigned integer of 1 to 8 bytes. */
void op_buffer_uint(struct op_buffer *out, uint64_t value, size_t width, bool big_endian);
/** @text and its NUL. */
void op_buffer_string(struct op_buffer *out, const char *text);
/** @value in decimal, without a NUL. */
void op_buffer_decimal(struct op_buffer *out, uint64_t value);
/** @count spaces. */
void op_buffer_blanks(struct op_buffer *out, size_t count);
/** Text, without a NUL. */
OP_PRINTF(2, 3) void op_buffer_printf(struct op_buffer *out, const char *format, ...);
/** The content as a string, borrowed until the next change. The NUL is not counted in len. */
char *op_buffer_text(struct op_buffer *out);
/** The content as a string that the caller owns; @out is left empty. */
OP_ALLOCATES char *op_buffer_steal_text(struct op_buffer *out);

static inline void op_buffer_varint(struct op_buffer *out, uint64_t value)
{
	op_vec_reserve(out, 10);
	for (; value >= 0x80; value >>= 7)
		out->at[out->len++] = (uint8_t)(value | 0x80);
	out->at[out->len++] = (uint8_t)value;
}
