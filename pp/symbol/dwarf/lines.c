/*
 * .debug_line, versions 2 to 5. A table is a program whose output is rows of address, file and
 * line, in sequences that each cover one run of code.
 *
 * A linker that discards a function leaves its sequence behind, at address 0, from where it may
 * reach over live code. libdw sorts all sequences into one list, in which the rows of dead and
 * live code cannot be told apart. So the program is run here, and sequences stay separate.
 */
#include "pp/symbol/dwarf/lines.h"

#include <dwarf.h>

#include "libop/base/file.h"
#include "libop/base/text.h"

struct line_header {
	const struct op_dwarf_file *file;
	uint16_t version;
	uint8_t offset_size;
	uint8_t instruction_size;
	int8_t line_base;
	uint8_t line_range, opcode_base;
	const uint8_t *operand_counts; // Of opcodes 1 and up.
};

struct field_value {
	const char *text;
	uint64_t number;
};

static struct field_value read_field(const struct line_header *header, struct op_cursor *c,
				     uint64_t form)
{
	static const uint8_t widths[] = {
		[DW_FORM_data1] = 1, [DW_FORM_data2] = 2, [DW_FORM_data4] = 4, [DW_FORM_data8] = 8
	};
	struct field_value value = { 0 };
	if (form == DW_FORM_string) {
		value.text = op_cursor_string(c);
	} else if (form == DW_FORM_strp || form == DW_FORM_line_strp) {
		struct op_cursor text = op_dwarf_file_at(
			header->file, form == DW_FORM_strp ? OP_DEBUG_STR : OP_DEBUG_LINE_STR,
			op_cursor_uint(c, header->offset_size));
		value.text = op_cursor_string(&text);
		c->overrun |= text.overrun;
	} else if (form == DW_FORM_udata) {
		value.number = op_cursor_varint(c);
	} else if (form == DW_FORM_data16 || form == DW_FORM_block) {
		op_cursor_bytes(c, form == DW_FORM_block ? op_cursor_varint(c) : 16);
	} else if (form < OP_ARRAY_LEN(widths) && widths[form]) {
		value.number = op_cursor_uint(c, widths[form]);
	} else {
		c->overrun = true;
	}
	return value;
}

// From version 5, the lists of folders and files each start by describing their own fields.
static void read_described_list(struct op_line_table *table, const struct line_header *header,
				struct op_cursor *c, bool of_files)
{
	uint8_t fields = op_cursor_u8(c);
	const struct op_cursor description = *c;
	for (unsigned i = 0; i < 2u * fields; i++)
		op_cursor_varint(c);
	for (uint64_t count = op_cursor_varint(c); count && fields && !c->overrun; count--) {
		struct op_line_file entry = { 0 };
		struct op_cursor field = description;
		for (unsigned i = 0; i < fields; i++) {
			uint64_t meaning = op_cursor_varint(&field);
			struct field_value value = read_field(header, c, op_cursor_varint(&field));
			if (meaning == DW_LNCT_path)
				entry.name = value.text;
			else if (meaning == DW_LNCT_directory_index)
				entry.folder = value.number;
		}
		if (of_files)
			op_vec_push(&table->files, entry);
		else
			op_vec_push(&table->folders, entry.name);
	}
}

static bool read_plain_file(struct op_line_table *table, struct op_cursor *c)
{
	const char *name = op_cursor_string(c);
	if (!*name)
		return false;
	op_vec_push(&table->files, { name, op_cursor_varint(c) });
	op_cursor_varint(c); // Time.
	op_cursor_varint(c); // Size.
	return true;
}

// Before version 5, both lists count from 1.
static void read_plain_lists(struct op_line_table *table, struct op_cursor *c)
{
	op_vec_push(&table->folders, table->unit_folder);
	for (const char *name; *(name = op_cursor_string(c));)
		op_vec_push(&table->folders, name);
	op_vec_extend(&table->files, 1);
	while (read_plain_file(table, c))
		;
}

/** Narrow @c to the table's program. */
static bool read_header(struct op_line_table *table, struct line_header *header,
			struct op_cursor *c)
{
	uint64_t length = op_cursor_u32(c);
	header->offset_size = length == UINT32_MAX ? 8 : 4;
	*c = op_cursor_part(c, length == UINT32_MAX ? op_cursor_u64(c) : length);
	header->version = op_cursor_u16(c);
	if (header->version < 2 || header->version > 5)
		return false;
	op_cursor_bytes(c, header->version >= 5 ? 2 : 0); // The sizes of an address and a segment.
	struct op_cursor rest = op_cursor_part(c, op_cursor_uint(c, header->offset_size));
	header->instruction_size = op_cursor_u8(&rest);
	op_cursor_bytes(&rest, header->version >= 4 ? 2 : 1); // VLIW bundles; default_is_stmt.
	header->line_base = (int8_t)op_cursor_u8(&rest);
	header->line_range = op_cursor_u8(&rest);
	header->opcode_base = op_cursor_u8(&rest);
	header->operand_counts = op_cursor_bytes(&rest, header->opcode_base - 1u);
	if (header->version >= 5) {
		read_described_list(table, header, &rest, false);
		read_described_list(table, header, &rest, true);
	} else {
		read_plain_lists(table, &rest);
	}
	return !rest.overrun && header->line_range;
}

static const struct op_line_row first_row = { .file = 1, .line = 1 };

// Of several rows for one address, the last holds.
static void add_row(struct op_line_table *table, struct op_line_row *row)
{
	if (table->rows.len > *op_vec_last(&table->sequences) &&
	    op_vec_last(&table->rows)->address == row->address)
		table->rows.len--;
	op_vec_push(&table->rows, *row);
	row->discriminator = 0;
}

static void end_sequence(struct op_line_table *table, uint64_t end, const struct op_spans *code)
{
	uint32_t first = *op_vec_last(&table->sequences);
	if (table->rows.len == first ||
	    op_spans_find(code, table->rows.at[first].address) == OP_NO_ITEM) {
		table->rows.len = first;
		return;
	}
	op_spans_add(&table->spans, table->rows.at[first].address, end, table->sequences.len - 1);
	op_vec_push(&table->sequences, (uint32_t)table->rows.len);
}

static void run_extended(struct op_line_table *table, struct op_cursor c, struct op_line_row *row,
			 const struct op_spans *code)
{
	uint8_t opcode = op_cursor_u8(&c);
	size_t size = op_cursor_left(&c);
	if (opcode == DW_LNE_end_sequence) {
		end_sequence(table, row->address, code);
		*row = first_row;
	} else if (opcode == DW_LNE_set_address && size >= 1 && size <= 8) {
		row->address = op_cursor_uint(&c, size);
	} else if (opcode == DW_LNE_set_discriminator) {
		row->discriminator = (uint32_t)op_cursor_varint(&c);
	} else if (opcode == DW_LNE_define_file) {
		read_plain_file(table, &c);
	}
}

static void run_standard(const struct line_header *header, uint8_t opcode, struct op_cursor *c,
			 struct op_line_row *row)
{
	switch (opcode) {
	case DW_LNS_advance_pc:
		row->address += header->instruction_size * op_cursor_varint(c);
		break;
	case DW_LNS_const_add_pc:
		row->address += (uint64_t)header->instruction_size *
				((UINT8_MAX - header->opcode_base) / header->line_range);
		break;
	case DW_LNS_fixed_advance_pc:
		row->address += op_cursor_u16(c);
		break;
	case DW_LNS_advance_line:
		row->line += (uint32_t)op_cursor_sleb(c);
		break;
	case DW_LNS_set_file:
		row->file = (uint32_t)op_cursor_varint(c);
		break;
	default: // Columns and flags.
		for (unsigned i = 0; i < header->operand_counts[opcode - 1]; i++)
			op_cursor_varint(c);
	}
}

static void run_program(struct op_line_table *table, const struct line_header *header,
			struct op_cursor *c, const struct op_spans *code)
{
	op_vec_push(&table->sequences, 0);
	for (struct op_line_row row = first_row; op_cursor_left(c);) {
		uint8_t opcode = op_cursor_u8(c);
		if (opcode >= header->opcode_base) { // One byte that moves address and line.
			unsigned step = opcode - header->opcode_base;
			row.address +=
				(uint64_t)header->instruction_size * (step / header->line_range);
			row.line += (uint32_t)header->line_base + step % header->line_range;
			add_row(table, &row);
		} else if (opcode == DW_LNS_copy) {
			add_row(table, &row);
		} else if (opcode) {
			run_standard(header, opcode, c, &row);
		} else {
			run_extended(table, op_cursor_part(c, op_cursor_varint(c)), &row, code);
		}
	}
}

bool op_line_table_read(struct op_line_table *table, const struct op_dwarf_file *file,
			uint64_t offset, const struct op_spans *code)
{
	struct line_header header = { file };
	struct op_cursor c = op_dwarf_file_at(file, OP_DEBUG_LINE, offset);
	if (!read_header(table, &header, &c)) {
		table->files.len = 0;
		return false;
	}
	run_program(table, &header, &c, code);
	op_spans_index(&table->spans);
	return !c.overrun;
}

/** @path as seen from @folder, which may be NULL. */
static char *path_from(const char *folder, const char *path)
{
	return folder && *folder && *path != '/' ? op_path_join(folder, path) : op_strdup(path);
}

const char *op_line_table_path(struct op_line_table *table, uint64_t index, struct op_pool *pool)
{
	struct op_line_file *file = index < table->files.len ? &table->files.at[index] : NULL;
	if (!file || !file->name || file->folder >= table->folders.len)
		return NULL;
	if (!file->path) {
		op_autofree char *path = path_from(table->folders.at[file->folder], file->name);
		// Where the unit's folder is itself relative, the path may start with it already.
		const char *unit = table->unit_folder;
		const char *rest = unit ? op_text_after(path, unit) : NULL;
		op_autofree char *whole = path_from(rest && *rest == '/' ? NULL : unit, path);
		file->path = op_pool_intern(pool, whole);
	}
	return file->path;
}

struct op_location op_line_table_find(struct op_line_table *table, uint64_t address,
				      struct op_pool *pool)
{
	// Folded functions have a sequence each. Linkers keep the code of the first.
	uint32_t sequence = op_spans_find_lowest(&table->spans, address);
	if (sequence == OP_NO_ITEM)
		return (struct op_location){ 0 };
	const uint32_t *bounds = &table->sequences.at[sequence];
	const struct op_line_rows rows = { table->rows.at + bounds[0], bounds[1] - bounds[0] };
	const struct op_line_row *row = &rows.at[op_vec_upper_bound(&rows, address, address) - 1];
	return (struct op_location){ op_line_table_path(table, row->file, pool), row->line,
				     row->discriminator };
}

void op_line_table_free(struct op_line_table *table)
{
	op_vec_free(&table->folders);
	op_vec_free(&table->files);
	op_vec_free(&table->rows);
	op_vec_free(&table->sequences);
	op_vec_free(&table->spans);
}
