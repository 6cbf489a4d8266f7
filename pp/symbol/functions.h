// The functions of a file: one name for each address, and where each one ends.
#pragma once

#include "pp/symbol/spans.h"
#include "pp/symbol/symbolizer.h"
#include "pp/symbol/symbols.h"

/** Zeroed means empty. */
struct op_functions {
	struct OP_VEC(struct op_symbol) symbols;
	struct op_spans spans;
	struct op_span_guide guide;
	struct op_raw_symbols aliases; // All names of the functions that have several, by address.
};

enum op_symbol_rules {
	OP_RULES_SIZED,
	OP_RULES_LEGACY, // OProfile's choice of alias; every symbol reaches to the next.
};

/** Fill an empty @functions. It borrows the names in @raw. */
void op_functions_choose(struct op_functions *functions, const struct op_raw_symbols *raw,
			 enum op_symbol_rules rules);
/** Fill an empty @plt with the entries of @object's procedure linkage tables. */
void op_functions_of_plt(struct op_functions *plt, struct op_objfile *object,
			 const struct op_functions *functions, struct op_pool *names);
/** All the names of @symbol, its own first; empty if it has one. It borrows from @functions. */
struct op_raw_symbols op_functions_aliases(const struct op_functions *functions,
					   const struct op_symbol *symbol);
/** Where several hold @address, the last in @functions->symbols. */
const struct op_symbol *op_functions_find(const struct op_functions *functions, uint64_t address);
void op_functions_free(struct op_functions *functions);
