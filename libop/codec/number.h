/*
 * Numbers whose size is predictable and whose low bits are noise, such as gaps between addresses.
 * Each is split into a class, a byte that zstd codes well, and the bits that place it within the
 * class, which are packed as they are. Classes 0 to 3 are those numbers; then each octave has two.
 */
#pragma once

#include <endian.h>

#include "libop/base/buffer.h"
#include "libop/base/cursor.h"

/** Bits go lowest first into little-endian 32-bit words. */
struct op_bit_writer {
	struct op_buffer *out;
	uint64_t held;
	unsigned count;
};

struct op_bit_reader {
	struct op_cursor *in;
	uint64_t held;
	unsigned count;
};

/** The low @count bits of @value, at most 32. */
static inline __attribute__((always_inline)) void op_bits_put(struct op_bit_writer *bits,
							      uint64_t value, unsigned count)
{
	bits->held |= (value & ((UINT64_C(1) << count) - 1)) << bits->count;
	bits->count += count;
	if (bits->count >= 32) {
		uint32_t word = htole32((uint32_t)bits->held);
		memcpy(op_vec_extend(bits->out, sizeof(word)), &word, sizeof(word));
		bits->held >>= 32;
		bits->count -= 32;
	}
}

static inline void op_bits_finish(struct op_bit_writer *bits)
{
	op_bits_put(bits, 0, -bits->count % 32);
}

static inline __attribute__((always_inline)) uint64_t op_bits_get(struct op_bit_reader *bits,
								  unsigned count)
{
	if (bits->count < count) {
		bits->held |= (uint64_t)op_cursor_u32(bits->in) << bits->count;
		bits->count += 32;
	}
	uint64_t value = bits->held & ((UINT64_C(1) << count) - 1);
	bits->held >>= count;
	bits->count -= count;
	return value;
}

/** Write @value's low bits and return its class: below 64 for 32 bits, and below 128 for any. */
static inline __attribute__((always_inline)) uint8_t op_number_put(struct op_bit_writer *bits,
								   uint64_t value)
{
	unsigned low = 62 - (unsigned)__builtin_clzll(value | 2);
	op_bits_put(bits, value, OP_MIN(low, 32));
	if (low > 32)
		op_bits_put(bits, value >> 32, low - 32);
	return (uint8_t)(2 * low + (value >> low));
}

static inline __attribute__((always_inline)) uint64_t op_number_get(struct op_bit_reader *bits,
								    unsigned class)
{
	class %= 128;
	unsigned low = OP_MAX(class / 2, 1) - 1;
	uint64_t value = op_bits_get(bits, OP_MIN(low, 32));
	if (low > 32)
		value |= op_bits_get(bits, low - 32) << 32;
	return (uint64_t)(class - 2 * low) << low | value;
}

/** A difference modulo 2^64, with 0, -1, 1, -2, ... as 0, 1, 2, 3, ... */
static inline uint64_t op_zigzag(uint64_t difference)
{
	return difference << 1 ^ -(difference >> 63);
}

static inline uint64_t op_unzigzag(uint64_t code)
{
	return code >> 1 ^ -(code & 1);
}
