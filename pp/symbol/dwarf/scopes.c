// A unit's functions and the calls that are inlined in them, by address.
#include <dwarf.h>

#include "pp/symbol/dwarf/internal.h"

#define DW_AT_GNU_discriminator 0x2136 // Missing from dwarf.h.

/** One walk over a unit's DIEs. */
struct unit_scan {
	struct op_dwarf *dwarf;
	struct op_dwarf_unit *unit;
	struct op_code_ranges ranges; // Of the DIE at hand.
	struct OP_MAP(uint64_t, bool) starts; // Of the functions so far.
};

// gold gives a discarded function its offset in its section. Only the symbols show that up.
static bool is_live(const struct unit_scan *scan, const struct op_code_range *range)
{
	const struct op_dwarf_source *source = &scan->dwarf->source;
	if (!op_dwarf_is_code(scan->dwarf, range->start))
		return false;
	if (range->start >= scan->unit->discarded_end)
		return true;
	uint64_t start = range->start - source->bias;
	const struct op_symbol *symbol = source->find_symbol(source->context, start);
	return !symbol || (symbol->address == start && symbol->size == range->end - range->start);
}

static uint32_t add_scope(struct unit_scan *scan, Dwarf_Die *die, uint32_t parent)
{
	struct op_dwarf_unit *unit = scan->unit;
	op_die_ranges(&unit->tree_addresses, die, &scan->ranges);
	if (parent == OP_NO_ITEM) {
		size_t known = scan->starts.len;
		if (!scan->ranges.len || !is_live(scan, &scan->ranges.at[0]))
			return OP_NO_ITEM;
		op_vec_push(&unit->functions, { scan->ranges.at[0].start, *die });
		if (op_map_intern(&scan->starts, scan->ranges.at[0].start) < known)
			return OP_NO_ITEM;
	}
	op_each(range, &scan->ranges)
		if (range->start || op_dwarf_is_code(scan->dwarf, 0))
			op_spans_add(&unit->scope_spans, range->start, range->end,
				     unit->scopes.len);
	op_vec_push(&unit->scopes, { *die, parent });
	return (uint32_t)unit->scopes.len - 1;
}

static bool may_hold_code(Dwarf_Die *die)
{
	return dwarf_tag(die) != DW_TAG_enumeration_type && !dwarf_hasattr(die, DW_AT_declaration);
}

// One walk for each unit: dwarf_getscopes() would walk it again for every address.
// NOLINTNEXTLINE(misc-no-recursion)
static void scan_scopes(struct unit_scan *scan, Dwarf_Die *scope, uint32_t parent, unsigned depth)
{
	Dwarf_Die die;
	if (depth > OP_MAX_DIE_DEPTH || dwarf_child(scope, &die) != 0)
		return;
	do {
		int tag = dwarf_tag(&die);
		uint32_t inside = parent;
		if (tag == DW_TAG_subprogram)
			inside = add_scope(scan, &die, OP_NO_ITEM);
		else if (tag == DW_TAG_inlined_subroutine && parent != OP_NO_ITEM)
			inside = add_scope(scan, &die, parent);
		if (may_hold_code(&die))
			scan_scopes(scan, &die, inside, depth + 1);
	} while (dwarf_siblingof(&die, &die) == 0);
}

uint32_t op_dwarf_scope_at(struct op_dwarf *dwarf, struct op_dwarf_unit *unit, uint64_t address)
{
	if (!unit)
		return OP_NO_ITEM;
	if (!unit->scanned) {
		struct unit_scan scan = { dwarf, unit };
		scan_scopes(&scan, op_dwarf_tree_of(dwarf, unit), OP_NO_ITEM, 0);
		op_vec_free(&scan.ranges);
		op_map_free(&scan.starts);
		op_spans_index(&unit->scope_spans);
		unit->scanned = true;
	}
	return op_spans_find(&unit->scope_spans, address);
}

static struct op_inlined describe_call(struct op_dwarf *dwarf, struct op_dwarf_unit *unit,
				       struct op_code_scope *scope)
{
	Dwarf_Die *die = &scope->die;
	if (!scope->name) {
		scope->name = op_qualifier_name(&dwarf->qualifier, die);
		scope->first_line = (uint32_t)op_die_number(die, DW_AT_decl_line);
	}
	struct op_inlined call = { scope->name, .first_line = scope->first_line };
	if (dwarf_hasattr(die, DW_AT_call_file))
		call.call_site = (struct op_location){
			op_line_table_path(op_dwarf_lines_of(dwarf, unit),
					   op_die_number(die, DW_AT_call_file), &dwarf->pool),
			(uint32_t)op_die_number(die, DW_AT_call_line),
			dwarf_hasattr(die, DW_AT_GNU_discriminator)
				? (uint32_t)op_die_number(die, DW_AT_GNU_discriminator)
				: 0,
		};
	return call;
}

void op_dwarf_inlined(struct op_dwarf *dwarf, uint64_t address, struct op_inlined_calls *calls)
{
	struct op_dwarf_unit *unit = op_dwarf_unit_at(dwarf, &address);
	size_t first = calls->len;
	for (uint32_t i = op_dwarf_scope_at(dwarf, unit, address);
	     i != OP_NO_ITEM && unit->scopes.at[i].parent != OP_NO_ITEM;
	     i = unit->scopes.at[i].parent) {
		struct op_inlined call = describe_call(dwarf, unit, &unit->scopes.at[i]);
		if (call.name)
			*op_vec_splice(calls, first, 0, 1) = call;
	}
}

uint32_t op_dwarf_first_line(struct op_dwarf *dwarf, uint64_t address)
{
	struct op_dwarf_unit *unit = op_dwarf_unit_at(dwarf, &address);
	uint32_t i = op_dwarf_scope_at(dwarf, unit, address);
	if (i == OP_NO_ITEM)
		return 0;
	while (unit->scopes.at[i].parent != OP_NO_ITEM)
		i = unit->scopes.at[i].parent;
	return (uint32_t)op_die_number(&unit->scopes.at[i].die, DW_AT_decl_line);
}
