// Source lines and inlined calls, through libdw. A unit is read when an address first falls in it.
#pragma once

#include "pp/symbol/object.h"
#include "pp/symbol/symbolizer.h"

struct op_dwarf;

/** NULL if @object has no usable DWARF. It borrows @object, and owns the strings that it gives. */
struct op_dwarf *op_dwarf_open(struct op_object *object, struct op_finder *finder);
struct op_location op_dwarf_locate(struct op_dwarf *dwarf, uint64_t address);
/** Append the calls that are inlined at @address, outermost first. */
void op_dwarf_inlined(struct op_dwarf *dwarf, uint64_t address, struct op_inlined_calls *calls);
void op_dwarf_free(struct op_dwarf *dwarf);
