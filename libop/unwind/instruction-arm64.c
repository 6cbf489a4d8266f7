// Decoding arm64. Every instruction is 4 bytes, little-endian (Arm's A64 manual, chapter C4).
#include "libop/unwind/instruction.h"

#define ZERO_OR_SP 31 // As a base it is the stack pointer, and as data it reads 0.

/** An instruction is of a class if its bits under @mask are @bits. */
struct flow_class {
	uint32_t mask, bits;
	uint8_t flow;
	uint8_t target_shift, target_width; // The target, counted in instructions.
};

static const struct flow_class flow_classes[] = {
	{ 0xfc000000, 0x14000000, OP_FLOW_JUMP, 0, 26 }, // b
	{ 0xfc000000, 0x94000000, OP_FLOW_CALL }, // bl
	{ 0xff000000, 0x54000000, OP_FLOW_BRANCH, 5, 19 }, // b.cond
	{ 0x7e000000, 0x34000000, OP_FLOW_BRANCH, 5, 19 }, // cbz, cbnz
	{ 0x7e000000, 0x36000000, OP_FLOW_BRANCH, 5, 14 }, // tbz, tbnz
	{ 0xffffffff, 0xd65f03c0, OP_FLOW_RETURN }, // ret
	{ 0xfffffbff, 0xd65f0bff, OP_FLOW_RETURN }, // retaa, retab
	{ 0xfeff0000, 0xd63f0000, OP_FLOW_CALL }, // blr, and its forms that check a signature
	{ 0xfe9f0000, 0xd61f0000, OP_FLOW_COMPUTED_JUMP }, // br, and ret by another register
	{ 0xfffff01f, 0xd503201f, OP_FLOW_NOP }, // Hints, bti and paciasp among them.
	{ 0xffe0001f, 0xd4200000, OP_FLOW_STOP }, // brk
	{ 0xffff0000, 0x00000000, OP_FLOW_STOP }, // udf
};

static uint32_t field(uint32_t word, unsigned shift, unsigned width)
{
	return word >> shift & ((1U << width) - 1);
}

static int32_t signed_field(uint32_t word, unsigned shift, unsigned width)
{
	uint32_t sign = 1U << (width - 1);
	return (int32_t)(field(word, shift, width) ^ sign) - (int32_t)sign;
}

static uint8_t base_of(uint32_t word)
{
	return (uint8_t)field(word, 5, 5);
}

/** A load or a store of the register named at @shift. Only whole general registers are followed. */
static void transfer(struct op_decoded *out, uint32_t word, unsigned shift, bool is_whole,
		     int32_t offset)
{
	uint8_t reg = (uint8_t)field(word, shift, 5);
	if (is_whole)
		op_add_effect(out, field(word, 22, 1) ? OP_EFFECT_LOAD : OP_EFFECT_STORE,
			      reg == ZERO_OR_SP ? OP_NO_REGISTER : reg, base_of(word), offset);
}

static void add_pair(struct op_decoded *out, uint32_t word)
{
	bool is_vector = field(word, 26, 1), writes_back = field(word, 23, 1);
	uint32_t width = field(word, 30, 2);
	int32_t offset = signed_field(word, 15, 7) * (4 << (is_vector ? width : width / 2));
	int32_t first = writes_back && !field(word, 24, 1) ? 0 : offset; // Indexed afterwards?
	transfer(out, word, 0, !is_vector && width == 2, first);
	transfer(out, word, 10, !is_vector && width == 2, first + 8);
	if (writes_back)
		op_add_effect(out, OP_EFFECT_SET, base_of(word), base_of(word), offset);
}

static void add_single(struct op_decoded *out, uint32_t word)
{
	bool is_whole = (word & 0xfe800000) == 0xf8000000;
	if (field(word, 24, 1)) {
		transfer(out, word, 0, is_whole, (int32_t)field(word, 10, 12) * 8);
		return;
	}
	if (field(word, 21, 1)) // Indexed by a register, or atomic.
		return;
	int32_t offset = signed_field(word, 12, 9);
	bool writes_back = field(word, 10, 1);
	transfer(out, word, 0, is_whole, writes_back && !field(word, 11, 1) ? 0 : offset);
	if (writes_back)
		op_add_effect(out, OP_EFFECT_SET, base_of(word), base_of(word), offset);
}

static void add_effects(struct op_decoded *out, uint32_t word)
{
	uint8_t result = (uint8_t)field(word, 0, 5);
	if ((word & 0x3a000000) == 0x28000000) {
		add_pair(out, word);
	} else if ((word & 0x3a000000) == 0x38000000) {
		add_single(out, word);
	} else if ((word & 0xbf800000) == 0x91000000) { // add or sub of a constant; mov with sp.
		int32_t constant = (int32_t)(field(word, 10, 12) << 12 * field(word, 22, 1));
		op_add_effect(out, OP_EFFECT_SET, result, base_of(word),
			      field(word, 30, 1) ? -constant : constant);
	} else if ((word & 0xffe0ffe0) == 0xaa0003e0 && result != ZERO_OR_SP) { // mov
		uint8_t source = (uint8_t)field(word, 16, 5);
		op_add_effect(out, OP_EFFECT_SET, result,
			      source == ZERO_OR_SP ? OP_NO_REGISTER : source, 0);
	} else if ((word & 0xbfe00000) == 0x8b200000 || (word & 0xff800000) == 0x92000000 ||
		   (word & 0xffe0f800) == 0x04205000) {
		// The others that can write sp: add or sub of a register, "and", and SVE's addvl.
		op_add_effect(out, OP_EFFECT_SET, result, OP_NO_REGISTER, 0);
	}
}

struct op_decoded op_decode_arm64(const struct op_abi *abi, struct op_cursor code)
{
	code.big_endian = false;
	uint32_t word = op_cursor_u32(&code);
	if (code.overrun)
		return (struct op_decoded){ .flow = OP_FLOW_STOP };
	struct op_decoded out = { .size = 4, .flow = OP_FLOW_NEXT };
	for (size_t i = 0; i < OP_ARRAY_LEN(flow_classes); i++) {
		const struct flow_class *class = &flow_classes[i];
		if ((word & class->mask) != class->bits)
			continue;
		out.flow = class->flow;
		if (class->target_width)
			out.target =
				signed_field(word, class->target_shift, class->target_width) * 4;
		if (out.flow == OP_FLOW_CALL)
			op_add_effect(&out, OP_EFFECT_SET, abi->link, OP_NO_REGISTER, 0);
		return out;
	}
	add_effects(&out, word);
	return out;
}
