// The symbolizer's view of Go's function table, which libop/unwind/go-table.c reads.
#include "pp/symbol/go.h"

#include "libop/base/map.h"
#include "libop/unwind/go-table.h"

/** Far above what the compiler inlines. A damaged table may lead in a circle. */
#define MAX_INLINE_DEPTH 256

struct op_go_symbols {
	struct op_go_table table;
	struct op_cursor data;
	struct OP_MAP(uint64_t, struct op_symbol *) found; // By address.
};

struct op_go_symbols *op_go_symbols_open(struct op_bytes file)
{
	const uint8_t *bytes = file.data;
	struct op_elf elf = { 0 };
	op_auto(op_error) err = op_elf_parse(file.data, file.size, "", &elf);
	struct op_go_location location;
	struct op_go_table table;
	if (err || !op_go_locate(&elf, &location) || location.data_offset > file.size ||
	    !op_go_table_init(
		    &table, op_cursor_over(bytes + location.offset, location.size, elf.big_endian),
		    &location))
		return NULL;
	struct op_go_symbols *go = op_new(struct op_go_symbols);
	go->table = table;
	go->data = op_cursor_over(bytes + location.data_offset, file.size - location.data_offset,
				  elf.big_endian);
	return go;
}

const struct op_symbol *op_go_symbols_find(struct op_go_symbols *go, uint64_t address)
{
	struct op_go_function function;
	if (!go || !op_go_function_at(&go->table, address, &function))
		return NULL;
	struct op_symbol **symbol = op_map_slot(&go->found, function.start);
	if (!*symbol) {
		*symbol = op_new(struct op_symbol);
		**symbol = (struct op_symbol){ .name = function.name,
					       .address = function.start,
					       .size = function.size };
	}
	return *symbol;
}

static struct op_location locate_in(const struct op_go_symbols *go,
				    const struct op_go_function *function, uint64_t address)
{
	struct op_location location = { 0 };
	location.file = op_go_line(&go->table, function, address, &location.line);
	return location.file ? location : (struct op_location){ 0 };
}

struct op_location op_go_symbols_locate(const struct op_go_symbols *go, uint64_t address)
{
	struct op_go_function function;
	if (!go || !op_go_function_at(&go->table, address, &function))
		return (struct op_location){ 0 };
	return locate_in(go, &function, address);
}

bool op_go_symbols_inlined(const struct op_go_symbols *go, uint64_t address,
			   struct op_inlined_calls *calls)
{
	struct op_go_function function;
	if (!go || !op_go_function_at(&go->table, address, &function))
		return false;
	size_t outermost = calls->len;
	for (int depth = 0; depth < MAX_INLINE_DEPTH; depth++) {
		const char *name = op_go_inlined(&go->table, &function, go->data, &address);
		if (!name)
			break;
		*op_vec_splice(calls, outermost, 0, 1) =
			(struct op_inlined){ .name = name,
					     .call_site = locate_in(go, &function, address) };
	}
	return true;
}

void op_go_symbols_free(struct op_go_symbols *go)
{
	if (!go)
		return;
	op_each(symbol, &go->found)
		free(symbol->value);
	op_map_free(&go->found);
	free(go);
}
