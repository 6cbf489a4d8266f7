// Running an FDE's instructions, which build the rule for each address from the one before.
#include <dwarf.h>

#include "libop/unwind/fde.h"

#define MAX_REMEMBERED 16 // Compilers remember one row at a time.
#define OPERAND_BITS 0x3f // Of the three instructions that hold their operand.

/** arm64: return addresses are signed from here on, with this instruction's address mixed in. */
#define NEGATE_RA_STATE_WITH_PC 0x2c
/** Vector registers and the like are all written to this column, which is never read. */
#define OTHER OP_MAX_REGISTERS

struct row {
	uint64_t cfa_register, cfa_offset;
	struct op_cfi_place cfa_expression; // It holds instead, unless it is OP_CFI_LOST.
	struct op_cfi_place places[OTHER + 1];
};

struct machine {
	const struct op_frame_table *table;
	const struct op_cie *cie;
	uint64_t address;
	struct row row, initial;
	struct row *remembered;
	size_t depth;
};

static size_t column_of(uint64_t reg)
{
	return reg < OTHER ? (size_t)reg : OTHER;
}

/** Nearly every expression is a register plus a constant. The others stay in the table. */
static struct op_cfi_place read_expression(struct op_cursor *at, bool in_memory)
{
	uint64_t length = op_cursor_varint(at);
	int32_t position = (int32_t)at->pos;
	struct op_cursor code = op_cursor_part(at, length);
	uint8_t first = op_cursor_u8(&code);
	if (code.overrun || length > UINT8_MAX)
		return (struct op_cfi_place){ .how = OP_CFI_LOST };
	uint64_t offset = (uint64_t)op_cursor_sleb(&code);
	if (first >= DW_OP_breg0 && first <= DW_OP_breg31 && !code.overrun && code.pos == length)
		return op_cfi_sum(first - DW_OP_breg0, offset, in_memory);
	return (struct op_cfi_place){ position, OP_CFI_EXPRESSION, 0, (uint8_t)length, in_memory };
}

static uint64_t read_offset(const struct machine *m, struct op_cursor *at, bool is_signed)
{
	return (is_signed ? (uint64_t)op_cursor_sleb(at) : op_cursor_varint(at)) *
	       m->cie->data_factor;
}

/** The instructions that say where the register @reg is. */
static bool move_register(struct machine *m, uint8_t code, uint64_t reg, struct op_cursor *at)
{
	size_t column = column_of(reg);
	struct op_cfi_place *place = &m->row.places[column];
	// clang-format off
	switch (code) {
	case DW_CFA_offset_extended: *place = op_cfi_sum(OP_CFI_CFA, read_offset(m, at, false), true); break;
	case DW_CFA_offset_extended_sf: *place = op_cfi_sum(OP_CFI_CFA, read_offset(m, at, true), true); break;
	case DW_CFA_GNU_negative_offset_extended: *place = op_cfi_sum(OP_CFI_CFA, -read_offset(m, at, false), true); break;
	case DW_CFA_val_offset: *place = op_cfi_sum(OP_CFI_CFA, read_offset(m, at, false), false); break;
	case DW_CFA_val_offset_sf: *place = op_cfi_sum(OP_CFI_CFA, read_offset(m, at, true), false); break;
	case DW_CFA_register: *place = op_cfi_sum(op_cfi_register(op_cursor_varint(at)), 0, false); break;
	case DW_CFA_expression: *place = read_expression(at, true); break;
	case DW_CFA_val_expression: *place = read_expression(at, false); break;
	case DW_CFA_restore_extended: *place = m->initial.places[column]; break;
	case DW_CFA_same_value: *place = (struct op_cfi_place){ .how = OP_CFI_SAME }; break;
	case DW_CFA_undefined: *place = (struct op_cfi_place){ .how = OP_CFI_UNDEFINED }; break;
	default: return false;
	}
	// clang-format on
	return true;
}

static bool execute(struct machine *m, struct op_cursor *at)
{
	struct row *row = &m->row;
	uint8_t code = op_cursor_u8(at), operand = code & OPERAND_BITS;
	switch (code > OPERAND_BITS ? code - operand : code) {
	case DW_CFA_advance_loc:
		m->address += operand * m->cie->code_factor;
		return true;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		m->address += op_cursor_uint(at, (size_t)1 << (code - DW_CFA_advance_loc1)) *
			      m->cie->code_factor;
		return true;
	case DW_CFA_set_loc:
		m->address = op_fde_address(m->table, at, m->cie->encoding);
		return true;

	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_register:
		row->cfa_expression.how = OP_CFI_LOST;
		row->cfa_register = op_cursor_varint(at);
		if (code != DW_CFA_def_cfa_register)
			row->cfa_offset = code == DW_CFA_def_cfa ? op_cursor_varint(at)
								 : read_offset(m, at, true);
		return true;
	case DW_CFA_def_cfa_offset:
		row->cfa_offset = op_cursor_varint(at);
		return true;
	case DW_CFA_def_cfa_offset_sf:
		row->cfa_offset = read_offset(m, at, true);
		return true;
	case DW_CFA_def_cfa_expression:
		row->cfa_expression = read_expression(at, false);
		return row->cfa_expression.how != OP_CFI_LOST;

	case DW_CFA_remember_state:
		if (m->depth == MAX_REMEMBERED)
			return false;
		m->remembered[m->depth++] = *row;
		return true;
	case DW_CFA_restore_state:
		if (!m->depth)
			return false;
		*row = m->remembered[--m->depth];
		return true;

	case DW_CFA_GNU_args_size:
		op_cursor_varint(at);
		return true;
	case DW_CFA_nop:
	case NEGATE_RA_STATE_WITH_PC:
	case DW_CFA_AARCH64_negate_ra_state: // The unwinder strips any signature that it meets.
		return true;

	case DW_CFA_offset:
		return move_register(m, DW_CFA_offset_extended, operand, at);
	case DW_CFA_restore:
		return move_register(m, DW_CFA_restore_extended, operand, at);
	default:
		return move_register(m, code, op_cursor_varint(at), at);
	}
}

static bool run(struct machine *m, struct op_cursor at, uint64_t address)
{
	while (op_cursor_left(&at) && m->address <= address)
		if (!execute(m, &at))
			return false;
	return !at.overrun;
}

bool op_fde_rule(const struct op_frame_table *table, const struct op_fde *fde,
		 const struct op_abi *abi, uint64_t address, struct op_cfi_rule *ret)
{
	struct row remembered[MAX_REMEMBERED];
	struct machine m = { table, &fde->cie, fde->start, .row.cfa_register = OP_NO_REGISTER,
			     .remembered = remembered };
	for (size_t column = 0; column < OTHER; column++)
		m.row.places[column].how = OP_CFI_SAME;
	if (!run(&m, fde->cie.instructions, address))
		return false;
	m.initial = m.row;
	if (!run(&m, fde->instructions, address))
		return false;

	const struct row *row = &m.row;
	*ret = (struct op_cfi_rule){
		.kind = fde->cie.is_signal ? OP_CFI_SIGNAL : OP_CFI_CALLED,
		.cfa = row->cfa_expression,
		.return_address = row->places[column_of(fde->cie.return_column)],
	};
	if (ret->cfa.how == OP_CFI_LOST)
		ret->cfa = op_cfi_sum(op_cfi_register(row->cfa_register), row->cfa_offset, false);
	if (ret->return_address.how == OP_CFI_UNDEFINED)
		ret->kind = OP_CFI_OUTERMOST;
	else if (ret->return_address.how == OP_CFI_SAME)
		ret->return_address = op_cfi_sum(abi->link, 0, false);
	op_cfi_set_registers(ret, abi, row->places);
	return true;
}
