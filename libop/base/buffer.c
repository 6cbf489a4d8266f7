// Appending bytes, integers and text to a buffer.
#include "libop/base/buffer.h"

void op_buffer_add(struct op_buffer *out, const void *data, size_t size)
{
	if (!size)
		return;
	op_vec_reserve(out, size);
	memcpy(out->at + out->len, data, size);
	out->len += size;
}

void op_buffer_uint(struct op_buffer *out, uint64_t value, size_t width, bool big_endian)
{
	uint8_t *bytes = op_vec_extend(out, width);
	for (size_t i = 0; i < width; i++, value >>= 8)
		bytes[big_endian ? width - 1 - i : i] = (uint8_t)value;
}

void op_buffer_string(struct op_buffer *out, const char *text)
{
	op_buffer_add(out, text, strlen(text) + 1);
}

void op_buffer_decimal(struct op_buffer *out, uint64_t value)
{
	char digits[20];
	size_t first = sizeof(digits);
	do
		digits[--first] = (char)('0' + value % 10);
	while (value /= 10);
	op_buffer_add(out, digits + first, sizeof(digits) - first);
}

void op_buffer_blanks(struct op_buffer *out, size_t count)
{
	op_vec_reserve(out, count);
	memset(out->at + out->len, ' ', count);
	out->len += count;
}

void op_buffer_printf(struct op_buffer *out, const char *format, ...)
{
	op_autofree char *text = OP_FORMAT_ARGS(format);
	op_buffer_add(out, text, strlen(text));
}

char *op_buffer_text(struct op_buffer *out)
{
	op_vec_reserve(out, 1);
	out->at[out->len] = '\0';
	return (char *)out->at;
}

char *op_buffer_steal_text(struct op_buffer *out)
{
	char *text = op_buffer_text(out);
	*out = (struct op_buffer){ 0 };
	return text;
}
