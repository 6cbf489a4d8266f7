// Which symbol of one listing is which of another, for OProfile's layout of a difference.
#pragma once

#include "pp/format/legacy/listing.h"

struct op_row_pair {
	const struct op_row *before, *after; // Borrowed. One of them may be NULL.
};

struct op_row_pairs {
	struct OP_VEC(struct op_row_pair) list; // The caller frees it.
	const struct op_row *guessed; // A row of the second that was paired by its order alone.
};

/** Fill the zeroed @pairs with every row of both listings. */
void op_pair_rows(const struct op_symbol_listing *before, const struct op_symbol_listing *after,
		  struct op_row_pairs *pairs);
