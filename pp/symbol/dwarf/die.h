// Attributes of a debugging information entry (DIE) that libdw does not read as we need them.
#pragma once

#include "pp/symbol/dwarf/file.h"

/** Scopes nest a few dozen deep; a file that goes further is not followed. */
#define OP_MAX_DIE_DEPTH 1000

/** The DIE that attribute @name of @die refers to. @ret may be @die. */
bool op_die_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *ret);
/** Turn a definition or an inlined copy into the DIE that it completes, if there is one. */
bool op_die_to_origin(Dwarf_Die *die);
/** Turn @die into the nearest of itself and its origins that has attribute @name. */
bool op_die_to_holder(Dwarf_Die *die, unsigned name);

/* These look in @die's origins too. */
const char *op_die_string(const Dwarf_Die *die, unsigned name);
/** 0 if there is none. */
uint64_t op_die_number(const Dwarf_Die *die, unsigned name);
/** The mangled name, or NULL. */
const char *op_die_linkage_name(const Dwarf_Die *die);

/** Where the addresses of a unit's DIEs are to be found. */
struct op_unit_addresses {
	const struct op_dwarf_file *linked; // Has the addresses, and the range lists of DWARF 4.
	const struct op_dwarf_file *own; // Has the DIEs. For a split unit it is another file.
	uint64_t base; // What range lists count from.
	uint64_t addr_base, ranges_base, rnglists_base; // Offsets in those sections.
	uint16_t version;
	uint8_t address_size, offset_size;
};

struct op_code_range {
	uint64_t start, end;
};

struct op_code_ranges OP_VEC(struct op_code_range);

/** For the unit of @file whose top DIE is @die. */
struct op_unit_addresses op_unit_addresses_of(const struct op_dwarf_file *file, Dwarf_Die *die);
/** For the split unit in @split that belongs to @skeleton, whose own are @unit. */
struct op_unit_addresses op_unit_addresses_split(struct op_unit_addresses unit, Dwarf_Die *skeleton,
						 const struct op_dwarf_file *split);
/** An attribute that is an offset in another section. */
bool op_die_offset(const struct op_unit_addresses *unit, Dwarf_Die *die, unsigned name,
		   uint64_t *ret);
/** Replace @ranges by those of @die's code. What the linker discarded mostly starts at 0. */
void op_die_ranges(const struct op_unit_addresses *unit, Dwarf_Die *die,
		   struct op_code_ranges *ranges);
