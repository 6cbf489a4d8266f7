// Functions, lines and inlined calls of a Go program, from the table that stripping leaves in it.
#pragma once

#include "pp/symbol/symbolizer.h"

struct op_go_symbols;

/** NULL if the ELF @file has no such table. It borrows @file, as do the strings that it gives. */
struct op_go_symbols *op_go_symbols_open(struct op_bytes file);

/* These take NULL, and then know nothing. */

/** One function always gives the same pointer. */
const struct op_symbol *op_go_symbols_find(struct op_go_symbols *go, uint64_t address);
struct op_location op_go_symbols_locate(const struct op_go_symbols *go, uint64_t address);
/** Append the calls that are inlined at @address, outermost first. False if it is not Go's code. */
bool op_go_symbols_inlined(const struct op_go_symbols *go, uint64_t address,
			   struct op_inlined_calls *calls);
void op_go_symbols_free(struct op_go_symbols *go);
