// Source lines and inlined calls, from DWARF. A unit is read when an address first falls in it.
#pragma once

#include "pp/symbol/functions.h"
#include "pp/symbol/objfile.h"
#include "pp/symbol/symbolizer.h"

/** It owns the strings that it gives. What it cannot read, it warns of once. */
struct op_dwarf;

/** All borrowed for the life of the op_dwarf. */
struct op_dwarf_source {
	struct op_objfile *object; // The binary, or its debug file.
	uint64_t bias; // Its addresses less the binary's, which are the ones used below.
	const char *recorded_path; // Of the binary, as the process saw it; or NULL.
	struct op_finder *finder;
	/** The symbol at an address, or NULL. It is needed only where DWARF contradicts itself. */
	const struct op_symbol *(*find_symbol)(void *context, uint64_t address);
	void *context;
};

OP_CHECKED struct op_error *op_dwarf_open(const struct op_dwarf_source *source,
					  struct op_dwarf **ret);
struct op_location op_dwarf_locate(struct op_dwarf *dwarf, uint64_t address);
/** Append the calls that are inlined at @address, outermost first. */
void op_dwarf_inlined(struct op_dwarf *dwarf, uint64_t address, struct op_inlined_calls *calls);
/** The line on which the function that holds @address is declared, or 0. */
uint32_t op_dwarf_first_line(struct op_dwarf *dwarf, uint64_t address);
/** Whether a unit covers @address. */
bool op_dwarf_covers(struct op_dwarf *dwarf, uint64_t address);
/**
 * Whether the source has a body for a function with the symbol @name, whose code is at @address
 * or nowhere; an alias has none. Only the unit of @address is searched, unless @everywhere.
 */
bool op_dwarf_defines(struct op_dwarf *dwarf, const char *name, uint64_t address, bool everywhere);
/** How many sequences of its unit's line table start at @address: one for each function. */
size_t op_dwarf_count_sequences(struct op_dwarf *dwarf, uint64_t address);
/**
 * If several ranges of code start at @address, return how many, and append the names of the
 * functions there, as far as the DWARF has them. Otherwise return 0, having read no unit's tree.
 * Without @across_units, only ranges that one unit repeats count.
 */
size_t op_dwarf_copies(struct op_dwarf *dwarf, uint64_t address, bool across_units,
		       struct op_symbol_names *names);
void op_dwarf_free(struct op_dwarf *dwarf);
OP_DEFINE_AUTO(op_dwarf);
