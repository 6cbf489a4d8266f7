// CPython's three forms of line table. Each is a list of differences, from the first line.
#include "libop/runtime/python/lines.h"

#define NO_LINE_3_10 (-128)

/** What an entry of a location table holds. Kinds up to 9 have columns alone. */
enum {
	ONE_LINE = 10, // To 12, for a line that is 0, 1 or 2 further on.
	NO_COLUMNS = 13,
	LONG_FORM = 14,
	NO_LOCATION = 15,
};

static void add(struct op_python_lines *lines, uint32_t start, uint32_t line)
{
	if (lines->len && op_vec_last(lines)->start == start)
		lines->len--;
	if (!lines->len || op_vec_last(lines)->line != line)
		op_vec_push(lines, { start, line });
}

// Pairs of bytes: so much further on in the bytecode, the line changes by so much.
static void decode_3_9(struct op_cursor table, uint32_t line, struct op_python_lines *lines)
{
	add(lines, 0, line);
	for (uint32_t start = 0; op_cursor_left(&table) >= 2;) {
		start += op_cursor_u8(&table);
		line += (uint32_t)(int8_t)op_cursor_u8(&table);
		add(lines, start, line);
	}
}

// Pairs of bytes: for so much bytecode, the line differs by so much.
static void decode_3_10(struct op_cursor table, uint32_t line, struct op_python_lines *lines)
{
	uint32_t start = 0;
	while (op_cursor_left(&table) >= 2) {
		uint32_t size = op_cursor_u8(&table);
		int8_t change = (int8_t)op_cursor_u8(&table);
		line += change == NO_LINE_3_10 ? 0 : (uint32_t)change;
		add(lines, start, change == NO_LINE_3_10 ? 0 : line);
		start += size;
	}
	add(lines, start, 0);
}

// Six bits a byte, lowest first, with bit 6 set if more follow. The lowest bit is the sign.
static uint32_t decode_change(struct op_cursor *table)
{
	uint32_t value = 0;
	for (unsigned shift = 0, byte = 64; byte & 64 && shift < 32; shift += 6) {
		byte = op_cursor_u8(table);
		value |= (byte & 63) << shift;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

// Only an entry's first byte has bit 7 set. It gives the kind, and 1 to 8 instructions of 2 bytes.
static void decode_locations(struct op_cursor table, uint32_t line, struct op_python_lines *lines)
{
	uint32_t start = 0;
	while (op_cursor_left(&table)) {
		uint32_t first = op_cursor_u8(&table), kind = first >> 3 & 15;
		if (!(first & 128))
			continue;
		if (kind == NO_COLUMNS || kind == LONG_FORM)
			line += decode_change(&table);
		else if (kind >= ONE_LINE && kind < NO_COLUMNS)
			line += kind - ONE_LINE;
		add(lines, start, kind == NO_LOCATION ? 0 : line);
		start += 2 * ((first & 7) + 1);
	}
	add(lines, start, 0);
}

void op_python_lines_decode(struct op_cursor table, uint32_t minor, uint32_t first_line,
			    struct op_python_lines *lines)
{
	if (minor < 10)
		decode_3_9(table, first_line, lines);
	else if (minor == 10)
		decode_3_10(table, first_line, lines);
	else
		decode_locations(table, first_line, lines);
}
