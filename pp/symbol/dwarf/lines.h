// One unit's line table.
#pragma once

#include "libop/base/pool.h"
#include "pp/symbol/dwarf/file.h"
#include "pp/symbol/spans.h"
#include "pp/symbol/symbolizer.h"

struct op_line_row {
	uint64_t address;
	uint32_t file, line, discriminator;
};

struct op_line_rows OP_VEC(struct op_line_row);

struct op_line_file {
	const char *name;
	uint64_t folder;
	const char *path; // Once it has been asked for.
};

/** Zeroed means empty. It borrows the sections that it was read from. */
struct op_line_table {
	const char *unit_folder; // Where the compiler ran, or NULL. Set it before reading.
	struct OP_VEC(const char *) folders;
	struct OP_VEC(struct op_line_file) files;
	struct op_line_rows rows;
	struct op_u32s sequences; // Where each starts in @rows, and then where the last ends.
	struct op_spans spans; // Of the sequences.
};

/**
 * Read the table at @offset, keeping the sequences that start in @code. False if it is damaged:
 * the sequences before the damage are kept.
 */
bool op_line_table_read(struct op_line_table *table, const struct op_dwarf_file *file,
			uint64_t offset, const struct op_spans *code);
/** The path of file number @index, in @pool; NULL if there is none. */
const char *op_line_table_path(struct op_line_table *table, uint64_t index, struct op_pool *pool);
struct op_location op_line_table_find(struct op_line_table *table, uint64_t address,
				      struct op_pool *pool);
void op_line_table_free(struct op_line_table *table);
