// Parsing CIEs and FDEs: DWARF 5, section 6.4.1, with the LSB's changes for .eh_frame.
#include "libop/unwind/fde.h"

#include <dwarf.h>

/** Each new address in a function runs its instructions again. Compilers stay far below this. */
#define MAX_ENTRY_SIZE ((size_t)256 * 1024)
#define MAX_AUGMENTATION 8

/** Like op_cursor_part(), but positions stay those of the table. */
static struct op_cursor take(struct op_cursor *at, uint64_t size)
{
	struct op_cursor part = *at;
	op_cursor_bytes(at, size);
	part.size = at->pos;
	part.overrun = at->overrun;
	return part;
}

static uint64_t read_number(const struct op_frame_table *table, struct op_cursor *at,
			    uint8_t encoding)
{
	// clang-format off
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr: return op_cursor_uint(at, table->word);
	case DW_EH_PE_uleb128: return op_cursor_varint(at);
	case DW_EH_PE_udata2: return op_cursor_u16(at);
	case DW_EH_PE_udata4: return op_cursor_u32(at);
	case DW_EH_PE_udata8: case DW_EH_PE_sdata8: return op_cursor_u64(at);
	case DW_EH_PE_sleb128: return (uint64_t)op_cursor_sleb(at);
	case DW_EH_PE_sdata2: return (uint64_t)(int16_t)op_cursor_u16(at);
	case DW_EH_PE_sdata4: return (uint64_t)(int32_t)op_cursor_u32(at);
	default: at->overrun = true; return 0;
	}
	// clang-format on
}

uint64_t op_fde_address(const struct op_frame_table *table, struct op_cursor *at, uint8_t encoding)
{
	uint64_t here = table->address + (at->pos - table->bytes.pos);
	uint64_t address = read_number(table, at, encoding);
	if ((encoding & 0xf0) == DW_EH_PE_pcrel)
		address += here;
	else if (encoding & 0xf0)
		at->overrun = true;
	return table->word == 8 ? address : (uint32_t)address;
}

struct entry {
	struct op_cursor body;
	bool is_cie;
	uint64_t cie_position; // For an FDE.
};

static struct entry read_entry(const struct op_frame_table *table, struct op_cursor *at)
{
	uint64_t length = op_cursor_u32(at);
	bool is_wide = length == UINT32_MAX;
	struct entry entry = { take(at, is_wide ? op_cursor_u64(at) : length) };
	entry.body.overrun |= op_cursor_left(&entry.body) > MAX_ENTRY_SIZE;

	size_t here = entry.body.pos;
	uint64_t id = op_cursor_uint(&entry.body, is_wide ? 8 : 4);
	if (table->is_debug_frame) {
		entry.is_cie = id == (is_wide ? UINT64_MAX : UINT32_MAX);
		entry.cie_position = table->bytes.pos + id;
	} else {
		entry.is_cie = id == 0;
		entry.cie_position = here - id;
	}
	return entry;
}

static bool read_augmentation(const struct op_frame_table *table, const char *letters,
			      struct op_cursor *at, struct op_cie *cie)
{
	cie->is_augmented = *letters == 'z';
	struct op_cursor data = take(at, cie->is_augmented ? op_cursor_varint(at) : 0);
	for (letters += cie->is_augmented; *letters; letters++) {
		if (*letters == 'R')
			cie->encoding = op_cursor_u8(&data);
		else if (*letters == 'S')
			cie->is_signal = true;
		else if (*letters == 'L') // How C++ finds its handlers,
			op_cursor_u8(&data);
		else if (*letters == 'P') // and the routine that runs them.
			read_number(table, &data, op_cursor_u8(&data));
		else if (*letters != 'B' && *letters != 'G') // arm64's signing key and memory tags.
			return false;
	}
	return !data.overrun;
}

static bool read_cie(const struct op_frame_table *table, uint64_t position, struct op_cie *ret)
{
	struct op_cursor at = table->bytes;
	op_cursor_seek(&at, position);
	struct entry entry = read_entry(table, &at);
	struct op_cursor *body = &entry.body;
	uint8_t version = op_cursor_u8(body);
	struct op_cursor letters = *body;
	letters.size = OP_MIN(letters.size, letters.pos + MAX_AUGMENTATION);
	const char *augmentation = op_cursor_string(&letters);
	op_cursor_seek(body, letters.pos);
	if (position < table->bytes.pos || !entry.is_cie || letters.overrun || version > 4)
		return false;
	if (version == 4 && (op_cursor_u8(body) != table->word || op_cursor_u8(body) != 0))
		return false; // The sizes of an address and of a segment.

	struct op_cie cie = { .position = (size_t)position, .code_factor = op_cursor_varint(body) };
	cie.data_factor = (uint64_t)op_cursor_sleb(body);
	cie.return_column = version == 1 ? op_cursor_u8(body) : op_cursor_varint(body);
	if (!read_augmentation(table, augmentation, body, &cie))
		return false;
	cie.instructions = *body;
	*ret = cie;
	return true;
}

bool op_fde_read(const struct op_frame_table *table, struct op_cursor *at, struct op_fde *fde)
{
	struct entry entry = read_entry(table, at);
	struct op_cursor *body = &entry.body;
	if (body->overrun || entry.is_cie)
		return false;
	bool has_cie = fde->cie.instructions.data && fde->cie.position == entry.cie_position;
	if (!has_cie && !read_cie(table, entry.cie_position, &fde->cie))
		return false;
	fde->start = op_fde_address(table, body, fde->cie.encoding);
	fde->size = read_number(table, body, fde->cie.encoding);
	if (fde->cie.is_augmented)
		op_cursor_bytes(body, op_cursor_varint(body));
	fde->instructions = *body;
	return !body->overrun;
}
