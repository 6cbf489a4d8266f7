// As much of the Protocol Buffers encoding as a pprof profile needs.
#pragma once

#include "libop/base/buffer.h"

/** An integer or a boolean. Zero is the default, and so is left out. */
static inline void op_protobuf_number(struct op_buffer *out, unsigned field, uint64_t value)
{
	if (value == 0)
		return;
	op_buffer_varint(out, field << 3);
	op_buffer_varint(out, value);
}

static inline void op_protobuf_bytes(struct op_buffer *out, unsigned field, const void *data,
				     size_t size)
{
	op_buffer_varint(out, field << 3 | 2);
	op_buffer_varint(out, size);
	op_buffer_add(out, data, size);
}

/** A message or a packed list, taken from @part, which is left empty for the next. */
static inline void op_protobuf_move(struct op_buffer *out, unsigned field, struct op_buffer *part)
{
	op_protobuf_bytes(out, field, part->at, part->len);
	part->len = 0;
}

/** A message whose fields 1, 2, ... are the integers given. */
#define op_protobuf_record(out, field, ...)                                \
	op_protobuf_numbers(out, field, (const uint64_t[]){ __VA_ARGS__ }, \
			    OP_ARRAY_LEN(((const uint64_t[]){ __VA_ARGS__ })))

static inline void op_protobuf_numbers(struct op_buffer *out, unsigned field,
				       const uint64_t *values, size_t count)
{
	op_autovec struct op_buffer message = { 0 };
	for (unsigned i = 0; i < count; i++)
		op_protobuf_number(&message, i + 1, values[i]);
	op_protobuf_move(out, field, &message);
}
