// Whole names for C++ functions whose DWARF has no mangled one.
#pragma once

#include <elfutils/libdw.h>

#include "libop/base/pool.h"
#include "pp/symbol/spans.h"

/** The namespaces, classes and functions of one unit, by the offsets of the DIEs inside them. */
struct op_unit_scopes {
	struct OP_VEC(Dwarf_Die) dies;
	struct op_spans spans;
};

/** Zeroed means empty. */
struct op_qualifier {
	struct OP_MAP(uintptr_t, struct op_unit_scopes) units; // By Dwarf_CU.
	struct OP_MAP(uintptr_t, const char *) names; // By the address of a declaration.
	struct op_pool pool;
};

/**
 * What to call the function that @die defines or inlines: its mangled name, else its name with
 * scopes and parameters, or for C its plain name. NULL if it has none.
 */
const char *op_qualifier_name(struct op_qualifier *qualifier, const Dwarf_Die *die);
void op_qualifier_free(struct op_qualifier *qualifier);
