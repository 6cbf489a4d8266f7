/*
 * The table by which Go's runtime walks and names its own stacks (.gopclntab), from Go 1.18 on.
 * Stripping leaves it in place. The layouts are those of the runtime's symtab.go.
 */
#pragma once

#include "libop/image/elf.h"

#define OP_GO_MAGIC_1_18 0xfffffff0
#define OP_GO_MAGIC_1_20 0xfffffff1

/** Where in a file the table is, and what it counts from. */
struct op_go_location {
	uint64_t offset, size;
	uint64_t text, text_end; // The addresses of Go's code.
	uint64_t data_offset; // Of the functions' other data, which has their inlined calls.
};

/** False if @elf is no Go program, or one whose layout is not known. */
bool op_go_locate(struct op_elf *elf, struct op_go_location *ret);

/** It borrows its bytes, and so do the strings that it gives. */
struct op_go_table {
	struct op_cursor names, units, files, values, functions;
	uint64_t text, text_end;
	uint32_t function_count;
	uint8_t instruction_size; // The smallest: addresses advance in multiples of it.
	bool has_start_lines; // Go 1.20 added them to functions and to inlined calls.
};

/** Start on @bytes, which are those at @location. */
bool op_go_table_init(struct op_go_table *table, struct op_cursor bytes,
		      const struct op_go_location *location);

enum {
	OP_GO_TOP_FRAME = 1, // A stack begins here.
	OP_GO_WRITES_SP = 2, // It sets the stack pointer in a way that the table does not follow.
	OP_GO_ASSEMBLY = 4,
};

struct op_go_function {
	const char *name;
	uint64_t start, size;
	uint8_t flags; // OP_GO_*

	/* Offsets of its tables; 0 for none, or UINT32_MAX for @inline_tree. */
	uint32_t frame_sizes, files, lines, inline_indices, inline_tree;
	uint32_t unit;
};

/** The function that holds @address. The padding after one belongs to none. */
bool op_go_function_at(const struct op_go_table *table, uint64_t address,
		       struct op_go_function *ret);
/** How far the stack pointer is below where it was on entry; negative if that is not known. */
int32_t op_go_frame_size(const struct op_go_table *table, const struct op_go_function *function,
			 uint64_t address);
/** Whether @function ever moves the stack pointer down. */
bool op_go_has_frame(const struct op_go_table *table, const struct op_go_function *function);
/** The innermost source line at @address. Returns its file, or NULL. */
const char *op_go_line(const struct op_go_table *table, const struct op_go_function *function,
		       uint64_t address, uint32_t *line);
/**
 * The name of the innermost function that is inlined at *@address, or NULL. *@address becomes that
 * of an instruction which has the line of its call. @data starts at the location's data_offset.
 */
const char *op_go_inlined(const struct op_go_table *table, const struct op_go_function *function,
			  struct op_cursor data, uint64_t *address);
