// What DWARF says of functions that share an address: which have a body, and how many there are.
#include <dwarf.h>
#include <inttypes.h>

#include "pp/symbol/demangle.h"
#include "pp/symbol/dwarf/internal.h"

static char *definition_key(const char *name, uint64_t address)
{
	return op_format("%s %" PRIx64, name, address);
}

// NOLINTNEXTLINE(misc-no-recursion)
static void scan_definitions(struct op_dwarf *dwarf, struct op_dwarf_unit *unit, Dwarf_Die *scope,
			     unsigned depth)
{
	op_autovec struct op_code_ranges ranges = { 0 };
	Dwarf_Die die;
	if (depth > OP_MAX_DIE_DEPTH || dwarf_child(scope, &die) != 0)
		return;
	do {
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_namespace)
			scan_definitions(dwarf, unit, &die, depth + 1);
		if (tag != DW_TAG_subprogram || dwarf_hasattr(&die, DW_AT_declaration))
			continue;
		op_die_ranges(&unit->tree_addresses, &die, &ranges);
		bool has_code = ranges.len && op_dwarf_is_code(dwarf, ranges.at[0].start);
		const char *name = op_qualifier_name(&dwarf->qualifier, &die);
		op_autofree char *key =
			definition_key(name ?: "", has_code ? ranges.at[0].start : 0);
		op_map_intern(&dwarf->definitions, op_pool_intern(&dwarf->pool, key));
	} while (dwarf_siblingof(&die, &die) == 0);
}

static void list_definitions(struct op_dwarf *dwarf, struct op_dwarf_unit *unit)
{
	if (!unit || unit->definitions_listed)
		return;
	scan_definitions(dwarf, unit, op_dwarf_tree_of(dwarf, unit), 0);
	unit->definitions_listed = true;
}

static bool is_listed(const struct op_dwarf *dwarf, const char *name, uint64_t address)
{
	op_autofree char *here = definition_key(name, address);
	op_autofree char *nowhere = definition_key(name, 0);
	return op_map_find(&dwarf->definitions, here) || op_map_find(&dwarf->definitions, nowhere);
}

bool op_dwarf_defines(struct op_dwarf *dwarf, const char *name, uint64_t address, bool everywhere)
{
	list_definitions(dwarf, op_dwarf_unit_at(dwarf, &address));
	if (everywhere && !is_listed(dwarf, name, address))
		op_each(offset, op_dwarf_all_units(dwarf))
			list_definitions(dwarf, op_dwarf_unit_of(dwarf, *offset));
	op_autofree char *demangled = op_demangle(name, OP_DEMANGLE_NORMAL);
	return is_listed(dwarf, name, address) || is_listed(dwarf, demangled, address);
}

size_t op_dwarf_count_sequences(struct op_dwarf *dwarf, uint64_t address)
{
	struct op_dwarf_unit *unit = op_dwarf_unit_at(dwarf, &address);
	if (!unit)
		return 0;
	size_t count = 0;
	op_each(span, &op_dwarf_lines_of(dwarf, unit)->spans)
		count += span->start == address;
	return count;
}

/** For each unit with a range that starts at an address, how many it has. */
struct range_counts OP_MAP(uint64_t, size_t);

static void count_ranges(const struct op_unit_index *index, uint64_t address,
			 struct range_counts *counts)
{
	for (size_t i = op_vec_upper_bound(&index->spans, start, address);
	     i-- > 0 && index->spans.at[i].start == address;)
		*op_map_slot(counts, index->offsets.at[index->spans.at[i].item]) += 1;
}

static void name_functions(struct op_dwarf *dwarf, struct op_dwarf_unit *unit, uint64_t address,
			   struct op_symbol_names *names)
{
	if (op_dwarf_scope_at(dwarf, unit, address) == OP_NO_ITEM)
		return;
	op_each(function, &unit->functions) {
		const char *name = function->address == address
					   ? op_qualifier_name(&dwarf->qualifier, &function->die)
					   : NULL;
		if (name)
			op_vec_push(names, name);
	}
}

size_t op_dwarf_copies(struct op_dwarf *dwarf, uint64_t address, bool across_units,
		       struct op_symbol_names *names)
{
	if (!op_dwarf_unit_at(dwarf, &address))
		return 0;
	op_automap struct range_counts counts = { 0 };
	count_ranges(&dwarf->by_aranges, address, &counts);
	if (!counts.len)
		count_ranges(&dwarf->by_units, address, &counts);
	size_t copies = 0;
	op_each(count, &counts) {
		if (count->value < 2 && (!across_units || counts.len < 2))
			continue;
		copies += count->value;
		name_functions(dwarf, op_dwarf_unit_of(dwarf, count->key), address, names);
	}
	return copies;
}
