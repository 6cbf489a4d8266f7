// Reading Go's function table. go-locate.c finds it.
#include "libop/unwind/go-table.h"

#define INLINE_INDICES 2 // Among a function's tables by address,
#define INLINE_TREE 3 // and among its other data.
/** Of one function's table of values: each look-up reads it from the start. */
#define MAX_VALUES_SIZE ((size_t)1 << 20)
#define INDEX_ENTRY_SIZE 8 // A function's start, and the offset of its record.

static struct op_cursor from(struct op_cursor bytes, uint64_t offset)
{
	op_cursor_seek(&bytes, offset);
	return op_cursor_part(&bytes, op_cursor_left(&bytes));
}

static uint32_t u32_at(struct op_cursor bytes, uint64_t offset)
{
	op_cursor_seek(&bytes, offset);
	uint32_t value = op_cursor_u32(&bytes);
	return bytes.overrun ? UINT32_MAX : value;
}

static const char *string_at(struct op_cursor bytes, uint32_t offset)
{
	op_cursor_seek(&bytes, offset);
	const char *text = op_cursor_string(&bytes);
	return *text ? text : NULL;
}

static uint32_t start_of(const struct op_go_table *table, uint32_t index)
{
	return u32_at(table->functions, (uint64_t)index * INDEX_ENTRY_SIZE);
}

bool op_go_table_init(struct op_go_table *table, struct op_cursor bytes,
		      const struct op_go_location *location)
{
	struct op_cursor header = bytes;
	uint32_t magic = op_cursor_u32(&header);
	op_cursor_u16(&header);
	uint8_t instruction_size = op_cursor_u8(&header), word = op_cursor_u8(&header);
	if ((magic != OP_GO_MAGIC_1_18 && magic != OP_GO_MAGIC_1_20) || (word != 4 && word != 8))
		return false;
	struct op_go_table read = {
		.text = location->text,
		.text_end = location->text_end,
		.function_count = (uint32_t)op_cursor_uint(&header, word),
		.instruction_size = instruction_size,
		.has_start_lines = magic == OP_GO_MAGIC_1_20,
	};
	op_cursor_array(&header, 2, word); // The number of files; the text's address until Go 1.25.
	read.names = from(bytes, op_cursor_uint(&header, word));
	read.units = from(bytes, op_cursor_uint(&header, word));
	read.files = from(bytes, op_cursor_uint(&header, word));
	read.values = from(bytes, op_cursor_uint(&header, word));
	read.functions = from(bytes, op_cursor_uint(&header, word));
	// The index ends with the end of the code. It is elsewhere if a linker split the text, and
	// then offsets no longer give addresses.
	if (header.overrun || read.functions.size / INDEX_ENTRY_SIZE <= read.function_count ||
	    read.text + start_of(&read, read.function_count) != location->text_end)
		return false;
	*table = read;
	return true;
}

/*
 * A table of values by address is a run of varint pairs: the change in the value, which starts at
 * -1, in zigzag form; and the number of instructions for which it then holds. A change of 0 ends
 * it.
 */
struct values {
	struct op_cursor at;
	uint64_t end; // Of the addresses that have @value.
	uint32_t value;
};

static struct values values_at(const struct op_go_table *table,
			       const struct op_go_function *function, uint32_t offset)
{
	struct values values = { from(table->values, offset), function->start, UINT32_MAX };
	values.at.size = offset ? OP_MIN(values.at.size, MAX_VALUES_SIZE) : 0;
	return values;
}

static bool next_value(const struct op_go_table *table, struct values *values)
{
	bool is_first = values->at.pos == 0;
	uint32_t change = (uint32_t)op_cursor_varint(&values->at);
	if (!change && !is_first)
		return false;
	values->value += -(change & 1) ^ change >> 1;
	values->end += op_cursor_varint(&values->at) * table->instruction_size;
	return !values->at.overrun;
}

static int32_t value_at(const struct op_go_table *table, const struct op_go_function *function,
			uint32_t offset, uint64_t address)
{
	for (struct values values = values_at(table, function, offset); next_value(table, &values);)
		if (address < values.end)
			return (int32_t)values.value;
	return -1;
}

static bool read_function(const struct op_go_table *table, uint32_t index,
			  struct op_go_function *ret)
{
	struct op_cursor at = from(
		table->functions, u32_at(table->functions, (uint64_t)index * INDEX_ENTRY_SIZE + 4));
	ret->start = table->text + op_cursor_u32(&at);
	ret->name = string_at(table->names, op_cursor_u32(&at));
	op_cursor_u64(&at); // The size of its arguments, and where it runs deferred calls.
	ret->frame_sizes = op_cursor_u32(&at);
	ret->files = op_cursor_u32(&at);
	ret->lines = op_cursor_u32(&at);
	uint32_t table_count = op_cursor_u32(&at);
	ret->unit = op_cursor_u32(&at);
	op_cursor_bytes(&at, table->has_start_lines ? 4 : 0);
	op_cursor_u8(
		&at); // A number for the runtime's special functions, which each release changes.
	ret->flags = op_cursor_u8(&at);
	op_cursor_u8(&at);
	uint8_t data_count = op_cursor_u8(&at);
	struct op_cursor tables = op_cursor_part(&at, (uint64_t)table_count * 4);
	struct op_cursor data = op_cursor_part(&at, (uint64_t)data_count * 4);
	ret->inline_indices = table_count > INLINE_INDICES ? u32_at(tables, INLINE_INDICES * 4) : 0;
	ret->inline_tree = u32_at(data, INLINE_TREE * 4);
	return !at.overrun && ret->name;
}

bool op_go_function_at(const struct op_go_table *table, uint64_t address,
		       struct op_go_function *ret)
{
	uint32_t low = 0, high = table->function_count;
	if (!high || address - table->text >= start_of(table, high))
		return false;
	while (high - low > 1) {
		uint32_t middle = low + (high - low) / 2;
		if (start_of(table, middle) <= address - table->text)
			low = middle;
		else
			high = middle;
	}
	if (!read_function(table, low, ret))
		return false;
	// No size is stored, but the frame sizes cover just the function. C code has none.
	struct values values = values_at(table, ret, ret->frame_sizes);
	while (next_value(table, &values))
		continue;
	ret->size = values.end - ret->start;
	return address >= ret->start && address < values.end;
}

int32_t op_go_frame_size(const struct op_go_table *table, const struct op_go_function *function,
			 uint64_t address)
{
	return value_at(table, function, function->frame_sizes, address);
}

bool op_go_has_frame(const struct op_go_table *table, const struct op_go_function *function)
{
	struct values values = values_at(table, function, function->frame_sizes);
	while (next_value(table, &values))
		if ((int32_t)values.value > 0)
			return true;
	return false;
}

const char *op_go_line(const struct op_go_table *table, const struct op_go_function *function,
		       uint64_t address, uint32_t *line)
{
	int32_t file = value_at(table, function, function->files, address);
	int32_t number = value_at(table, function, function->lines, address);
	if (file < 0 || number < 0)
		return NULL;
	*line = (uint32_t)number;
	// Files are numbered within their compilation unit.
	return string_at(table->files,
			 u32_at(table->units, ((uint64_t)function->unit + (uint32_t)file) * 4));
}

const char *op_go_inlined(const struct op_go_table *table, const struct op_go_function *function,
			  struct op_cursor data, uint64_t *address)
{
	int32_t index = value_at(table, function, function->inline_indices, *address);
	if (index < 0 || function->inline_tree == UINT32_MAX)
		return NULL;
	// Each node has its name and then the offset of its call: at 4 of 16 bytes, or at 12 of 20.
	uint64_t node =
		function->inline_tree +
		(table->has_start_lines ? (uint64_t)index * 16 + 4 : (uint64_t)index * 20 + 12);
	*address = function->start + u32_at(data, node + 4);
	return string_at(table->names, u32_at(data, node));
}
