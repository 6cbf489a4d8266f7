// The stretches of code that --assembly lists.
#pragma once

#include "pp/opannotate/listing.h"

/** A function, or a run of samples in code that has no symbol. */
struct op_piece {
	struct op_symtab *table;
	const struct op_symbol *symbol; // Or NULL.
	uint32_t function;
	uint32_t image;
	uint64_t start, end;
	struct op_rows samples; // By address: a view into the listing's table.
	uint64_t weight; // In the first class.
};

struct op_pieces OP_VEC(struct op_piece);

/** Append those that reach the threshold and have code: by image's path, then hottest first. */
void op_pieces_choose(const struct op_listing *listing, struct op_pieces *pieces);
void op_pieces_sort_by_address(struct op_pieces *pieces);
