/*
 * Decoding x86, in 64-bit and 32-bit mode. An instruction is prefixes, an opcode from one of
 * several maps, perhaps a ModRM byte with an address, and perhaps an immediate (Intel's manual,
 * volume 2, chapter 2 and appendix A).
 */
#include "libop/unwind/instruction.h"

enum {
	REX_B = 1,
	REX_X = 2,
	REX_R = 4,
	REX_W = 8,
};

enum {
	MAP_ONE_BYTE,
	MAP_0F,
	MAP_0F38,
	MAP_0F3A,
	MAP_XOP_8 = 8,
	MAP_XOP_A = 10,
};

/*
 * What follows each opcode, 16 to a row:
 *   .  nothing     b  a byte    z  2 or 4 bytes, by operand size    w  2 bytes    e  3 bytes
 *   m  ModRM       B  and b     Z  and z       t, T  and b or z, if the operation is "test"
 *   v  2, 4 or 8 bytes, by operand size        a  an address        p  it is a prefix
 *   -  no program goes on after it
 */
static const char one_byte_operands[] = "mmmmbz..mmmmbz.." // 0
					"mmmmbz..mmmmbz.." // 1
					"mmmmbzp.mmmmbzp." // 2
					"mmmmbzp.mmmmbzp." // 3
					"................" // 4
					"................" // 5
					"--mmppppzZbB----" // 6
					"bbbbbbbbbbbbbbbb" // 7
					"BZBBmmmmmmmmmmmm" // 8
					"..........-....." // 9
					"aaaa....bz......" // a
					"bbbbbbbbvvvvvvvv" // b
					"BBw.mmBZe.---b--" // c
					"mmmmbb-.mmmmmmmm" // d
					"bbbb----zz-b----" // e
					"p-pp-.tT..--..mm"; // f
static const char two_byte_operands[] = "mmmm-.-------m.B" // 0
					"mmmmmmmmmmmmmmmm" // 1
					"--------mmmmmmmm" // 2
					"-.-..-----------" // 3
					"mmmmmmmmmmmmmmmm" // 4
					"mmmmmmmmmmmmmmmm" // 5
					"mmmmmmmmmmmmmmmm" // 6
					"BBBBmmm.mmmmmmmm" // 7
					"zzzzzzzzzzzzzzzz" // 8
					"mmmmmmmmmmmmmmmm" // 9
					"...mBmmm..-mBmmm" // a
					"mmmmmmmmm-Bmmmmm" // b
					"mmBmBBBm........" // c
					"mmmmmmmmmmmmmmmm" // d
					"mmmmmmmmmmmmmmmm" // e
					"mmmmmmmmmmmmmmm-"; // f

struct decoder {
	const struct op_abi *abi;
	struct op_cursor code;
	uint8_t rex, map, opcode;
	bool short_operand, short_address, is_vector;

	uint8_t modrm;
	uint8_t reg; // ModRM's register operand.
	uint8_t rm; // Its other operand, or if that is in memory its base, unless there is an
		    // index.
	bool in_memory;
	int32_t displacement, immediate;
};

/** The DWARF number of the register whose low bits are @bits, and whose high bit is @rex_bit. */
static uint8_t register_of(const struct decoder *d, uint8_t bits, uint8_t rex_bit)
{
	static const uint8_t in_64_bit[8] = { 0, 2, 1, 3, 7, 6, 4, 5 };
	if (d->rex & rex_bit)
		return 8 + (bits & 7);
	return d->abi->word == 8 ? in_64_bit[bits & 7] : bits & 7;
}

static uint8_t peek(const struct decoder *d)
{
	struct op_cursor ahead = d->code;
	return op_cursor_u8(&ahead);
}

/** VEX, EVEX and XOP reuse opcodes, with a next byte that those could not have. */
static void read_vector_prefix(struct decoder *d)
{
	uint8_t next = peek(d);
	bool is_vex = d->opcode == 0xc4 || d->opcode == 0xc5, is_evex = d->opcode == 0x62;
	d->is_vector = d->opcode == 0x8f
			       ? (next & 0x1f) >= MAP_XOP_8
			       : (is_vex || is_evex) && (d->abi->word == 8 || next >= 0xc0);
	if (!d->is_vector)
		return;
	d->map = d->opcode == 0xc5 ? MAP_0F : next & (is_evex ? 7 : 0x1f);
	op_cursor_bytes(&d->code, is_evex ? 3 : d->opcode == 0xc5 ? 1 : 2);
	d->opcode = op_cursor_u8(&d->code);
}

static void read_opcode(struct decoder *d)
{
	for (;;) {
		d->opcode = op_cursor_u8(&d->code);
		bool is_rex = d->abi->word == 8 && (d->opcode & 0xf0) == 0x40;
		if (!is_rex && one_byte_operands[d->opcode] != 'p')
			break;
		d->rex = is_rex ? d->opcode : 0;
		d->short_operand |= d->opcode == 0x66;
		d->short_address |= d->opcode == 0x67;
	}
	if (d->opcode != 0x0f) {
		read_vector_prefix(d);
		return;
	}
	d->map = MAP_0F;
	d->opcode = op_cursor_u8(&d->code);
	if (d->opcode == 0x38 || d->opcode == 0x3a) {
		d->map = d->opcode == 0x38 ? MAP_0F38 : MAP_0F3A;
		d->opcode = op_cursor_u8(&d->code);
	}
}

static char operands_of(const struct decoder *d)
{
	// clang-format off
	switch (d->map) {
	case MAP_ONE_BYTE: return d->is_vector ? '-' : one_byte_operands[d->opcode];
	case MAP_0F: return two_byte_operands[d->opcode];
	case MAP_0F3A: case MAP_XOP_8: return 'B';
	case MAP_XOP_A: return 'Z';
	default: return 'm';
	}
	// clang-format on
}

static int32_t read_signed(struct op_cursor *code, size_t size)
{
	if (!size)
		return 0;
	uint64_t value = op_cursor_uint(code, size);
	return size == 1 ? (int8_t)value : (int32_t)value;
}

static void read_modrm(struct decoder *d)
{
	d->modrm = op_cursor_u8(&d->code);
	uint8_t mode = d->modrm >> 6, base = d->modrm & 7;
	d->reg = register_of(d, d->modrm >> 3, REX_R);
	d->in_memory = mode != 3;
	bool has_index = false;
	if (d->in_memory && base == 4) {
		uint8_t sib = op_cursor_u8(&d->code);
		base = sib & 7;
		has_index = (sib >> 3 & 7) != 4 || d->rex & REX_X;
	}
	bool has_base = mode != 0 || base != 5;
	d->rm = has_base && !has_index ? register_of(d, base, REX_B) : OP_NO_REGISTER;
	d->displacement = read_signed(&d->code, mode == 2 || !has_base ? 4 : mode == 1);
}

static uint8_t operation_of(const struct decoder *d)
{
	return d->modrm >> 3 & 7;
}

/** False if there is no going on from this instruction. */
static bool read_operands(struct decoder *d)
{
	char operands = operands_of(d);
	if (operands == 'm' || operands == 'B' || operands == 'Z' || operands == 't' ||
	    operands == 'T')
		read_modrm(d);
	size_t size = 0, sized = d->short_operand && !(d->rex & REX_W) ? 2 : 4;
	// clang-format off
	switch (operands) {
	case 'b': case 'B': size = 1; break;
	case 'z': case 'Z': size = sized; break;
	case 'w': size = 2; break;
	case 'e': size = 3; break;
	case 't': size = operation_of(d) < 2; break;
	case 'T': size = operation_of(d) < 2 ? sized : 0; break;
	case 'v': size = d->rex & REX_W ? 8 : sized; break;
	case 'a': size = d->abi->word >> d->short_address; break;
	default: break;
	}
	// clang-format on
	d->immediate = read_signed(&d->code, size);
	bool is_zeroed_memory = d->map == MAP_ONE_BYTE && d->opcode == 0 && d->modrm == 0;
	return operands != '-' && !d->code.overrun && !is_zeroed_memory;
}

static enum op_flow flow_of(const struct decoder *d)
{
	uint8_t opcode = d->opcode;
	if (d->map == MAP_0F && (opcode & 0xf0) == 0x80)
		return OP_FLOW_BRANCH;
	if (d->map != MAP_ONE_BYTE)
		return d->map == MAP_0F && (opcode == 0x1e || opcode == 0x1f) ? OP_FLOW_NOP
									      : OP_FLOW_NEXT;
	// clang-format off
	switch (opcode) {
	case 0x70 ... 0x7f: case 0xe0 ... 0xe3: return OP_FLOW_BRANCH;
	case 0x90: return d->rex & REX_B ? OP_FLOW_NEXT : OP_FLOW_NOP;
	case 0xc2: case 0xc3: return OP_FLOW_RETURN;
	case 0xc8: return OP_FLOW_STOP; // "enter", which is not followed.
	case 0xe8: return d->immediate ? OP_FLOW_CALL : OP_FLOW_NEXT;
	case 0xe9: case 0xeb: return OP_FLOW_JUMP;
	case 0xff: break;
	default: return OP_FLOW_NEXT;
	}
	switch (operation_of(d)) {
	case 2: return OP_FLOW_CALL;
	case 4: return OP_FLOW_COMPUTED_JUMP;
	case 3: case 5: case 7: return OP_FLOW_STOP;
	default: return OP_FLOW_NEXT;
	}
	// clang-format on
}

static void push(const struct decoder *d, struct op_decoded *out, uint8_t reg)
{
	op_add_effect(out, OP_EFFECT_STORE, reg, d->abi->sp, -d->abi->word);
	op_add_effect(out, OP_EFFECT_SET, d->abi->sp, d->abi->sp, -d->abi->word);
}

static void pop(const struct decoder *d, struct op_decoded *out, uint8_t reg)
{
	op_add_effect(out, OP_EFFECT_SET, d->abi->sp, d->abi->sp, d->abi->word);
	op_add_effect(out, OP_EFFECT_LOAD, reg, d->abi->sp, -d->abi->word);
}

static void overwrite(struct op_decoded *out, uint8_t reg)
{
	op_add_effect(out, OP_EFFECT_SET, reg, OP_NO_REGISTER, 0);
}

/** mov, lea, and arithmetic with a constant, on whole registers. False for anything else. */
static bool add_move(const struct decoder *d, struct op_decoded *out)
{
	enum {
		ADD = 0,
		SUB = 5
	};
	if (d->abi->word == 8 ? !(d->rex & REX_W) : d->short_operand)
		return false;
	bool has_constant = (d->opcode == 0x81 || d->opcode == 0x83) && !d->in_memory;
	if (d->opcode == 0x89 && d->in_memory)
		op_add_effect(out, OP_EFFECT_STORE, d->reg, d->rm, d->displacement);
	else if (d->opcode == 0x89)
		op_add_effect(out, OP_EFFECT_SET, d->rm, d->reg, 0);
	else if (d->opcode == 0x8b && d->in_memory)
		op_add_effect(out, OP_EFFECT_LOAD, d->reg, d->rm, d->displacement);
	else if (d->opcode == 0x8b || d->opcode == 0x8d)
		op_add_effect(out, OP_EFFECT_SET, d->reg, d->rm, d->displacement);
	else if (has_constant && operation_of(d) == ADD)
		op_add_effect(out, OP_EFFECT_SET, d->rm, d->rm, d->immediate);
	else if (has_constant && operation_of(d) == SUB && d->immediate != INT32_MIN)
		op_add_effect(out, OP_EFFECT_SET, d->rm, d->rm, -d->immediate);
	return out->effect_count;
}

/** The other common ways to write a register, which are all that move a stack pointer. */
static void add_arithmetic(const struct decoder *d, struct op_decoded *out)
{
	enum {
		CMP = 7
	};
	uint8_t opcode = d->opcode;
	bool is_basic =
		opcode < CMP * 8; // add, or, adc, sbb, and, sub and xor have 8 opcodes each.
	bool has_constant = (opcode == 0x81 || opcode == 0x83) && operation_of(d) != CMP;
	if ((is_basic && opcode % 8 == 3) || opcode == 0x87 || opcode == 0x8b || opcode == 0x8d)
		overwrite(out, d->reg);
	if (!d->in_memory &&
	    ((is_basic && opcode % 8 == 1) || has_constant || opcode == 0x87 || opcode == 0x89))
		overwrite(out, d->rm);
}

static void add_effects(const struct decoder *d, struct op_decoded *out)
{
	switch (d->opcode) {
	case 0x50 ... 0x57:
		push(d, out, register_of(d, d->opcode, REX_B));
		break;
	case 0x58 ... 0x5f:
		pop(d, out, register_of(d, d->opcode, REX_B));
		break;
	case 0x68: // Constants,
	case 0x6a:
	case 0x9c: // and the flags.
		push(d, out, OP_NO_REGISTER);
		break;
	case 0x8f:
	case 0x9d:
		pop(d, out, OP_NO_REGISTER);
		break;
	case 0xc9: // leave
		op_add_effect(out, OP_EFFECT_SET, d->abi->sp, d->abi->fp, 0);
		pop(d, out, d->abi->fp);
		break;
	case 0xe8: // A call to the next instruction is how 32-bit code learns its address.
		if (!d->immediate)
			push(d, out, OP_NO_REGISTER);
		break;
	case 0xff:
		if (operation_of(d) == 6)
			push(d, out, OP_NO_REGISTER);
		break;
	default:
		if (!add_move(d, out))
			add_arithmetic(d, out);
	}
}

struct op_decoded op_decode_x86(const struct op_abi *abi, struct op_cursor code)
{
	struct decoder d = { abi, op_cursor_part(&code, OP_MIN(op_cursor_left(&code),
							       OP_MAX_INSTRUCTION_SIZE)) };
	d.code.big_endian = false;
	read_opcode(&d);
	if (!read_operands(&d))
		return (struct op_decoded){ .flow = OP_FLOW_STOP };
	struct op_decoded out = {
		.target = (int32_t)((uint32_t)d.immediate + (uint32_t)d.code.pos),
		.size = (uint8_t)d.code.pos,
		.flow = flow_of(&d),
	};
	if (d.map == MAP_ONE_BYTE)
		add_effects(&d, &out);
	return out;
}
