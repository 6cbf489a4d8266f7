// What the parts of the DWARF reader share. dwarf.c opens a file, and units.c finds its units.
#pragma once

#include "pp/symbol/dwarf/companions.h"
#include "pp/symbol/dwarf/die.h"
#include "pp/symbol/dwarf/dwarf.h"
#include "pp/symbol/dwarf/lines.h"
#include "pp/symbol/dwarf/qualify.h"

/** A function, or a call that was inlined in one. */
struct op_code_scope {
	Dwarf_Die die;
	uint32_t parent; // OP_NO_ITEM for a function.
	uint32_t first_line; // These two are set when they are first asked for.
	const char *name;
};

/** Where a function starts, even if another starts there too. */
struct op_function_start {
	uint64_t address;
	Dwarf_Die die;
};

struct op_dwarf_unit {
	Dwarf_Die die;
	struct op_unit_addresses addresses;
	uint64_t discarded_end; // How far from 0 its discarded code reaches.
	struct op_line_table lines;

	Dwarf_Die tree; // @die, or for a skeleton the top of its split unit.
	struct op_unit_addresses tree_addresses;
	struct OP_VEC(struct op_code_scope) scopes; // Each comes after its parent.
	struct op_spans scope_spans;
	struct OP_VEC(struct op_function_start) functions;
	bool lines_read, tree_found, scanned, definitions_listed;
};

/** Which unit has an address. Items are indices of @offsets, which ascend. */
struct op_unit_index {
	struct op_spans spans;
	struct op_u64s offsets;
	bool built;
};

struct op_dwarf {
	struct op_dwarf_source source;
	struct Dwfl *relocated; // For a module; it owns @elf.
	Elf *elf;
	struct op_dwarf_file file;
	struct op_companions companions;
	struct op_spans code; // Its sections of code, at the addresses that the DWARF uses.

	struct OP_MAP(Dwarf_Off, struct op_dwarf_unit) units;
	struct op_unit_index by_aranges,
		by_units; // The second serves for what the first leaves out.
	struct OP_MAP(const char *, bool) definitions; // "NAME ADDRESS"; 0 stands for no code.
	struct op_qualifier qualifier;
	struct op_pool pool;
	bool warned_of_split, warned_of_damage;
};

/** The file's name, for messages. */
static inline const char *op_dwarf_name(const struct op_dwarf *dwarf)
{
	return dwarf->source.object->path ?: "embedded ELF image";
}

static inline bool op_dwarf_is_code(const struct op_dwarf *dwarf, uint64_t address)
{
	return op_spans_find(&dwarf->code, address) != OP_NO_ITEM;
}

/** The unit whose top DIE is at @offset, or NULL. It moves when the next one is added. */
struct op_dwarf_unit *op_dwarf_unit_of(struct op_dwarf *dwarf, uint64_t offset);
/** The unit that holds *@address, which becomes the address that the DWARF uses; or NULL. */
struct op_dwarf_unit *op_dwarf_unit_at(struct op_dwarf *dwarf, uint64_t *address);
/** The offsets of all units that may have code. */
const struct op_u64s *op_dwarf_all_units(struct op_dwarf *dwarf);

/* Each of these reads a part of @unit when it is first asked for. */
struct op_line_table *op_dwarf_lines_of(struct op_dwarf *dwarf, struct op_dwarf_unit *unit);
Dwarf_Die *op_dwarf_tree_of(struct op_dwarf *dwarf, struct op_dwarf_unit *unit);
/** The innermost scope at @address, or OP_NO_ITEM. @unit may be NULL. */
uint32_t op_dwarf_scope_at(struct op_dwarf *dwarf, struct op_dwarf_unit *unit, uint64_t address);
