/*
 * From an address to its unit, and within the unit to its line.
 *
 * Linkers remove code but not its DWARF, which then says that the code is at address 0, or at its
 * offset from 0. In a position-independent file that range soon reaches live code. So a range
 * counts only if it starts in a section of code, and nothing counts inside a discarded function.
 * Where live ranges coincide, as those of folded functions do, the first is the one that was kept.
 */
#include <dwarf.h>

#include "libop/base/text.h"
#include "pp/symbol/dwarf/internal.h"

static void warn_of_damage(struct op_dwarf *dwarf, const char *section)
{
	if (!dwarf->warned_of_damage)
		op_warn("%s: %s is damaged or of an unknown version, so some code has no lines",
			op_dwarf_name(dwarf), section);
	dwarf->warned_of_damage = true;
}

struct unit_range {
	uint64_t start, end, offset;
};

static int compare_offsets(const void *left, const void *right, void *context OP_UNUSED)
{
	const struct unit_range *a = left, *b = right;
	return OP_COMPARE(a->offset, b->offset);
}

static void index_aranges(struct op_dwarf *dwarf, struct op_unit_index *index)
{
	Dwarf_Aranges *aranges;
	size_t count;
	if (dwarf_getaranges(dwarf->file.debug, &aranges, &count) != 0)
		return;
	op_autovec struct OP_VEC(struct unit_range) ranges = { 0 };
	for (size_t i = 0; i < count; i++) {
		Dwarf_Addr start;
		Dwarf_Word size;
		Dwarf_Off offset;
		if (dwarf_getarangeinfo(dwarf_onearange(aranges, i), &start, &size, &offset) == 0 &&
		    op_dwarf_is_code(dwarf, start))
			op_vec_push(&ranges, { start, op_span_end(start, size), offset });
	}
	op_vec_sort(&ranges, compare_offsets, NULL);
	op_each(range, &ranges) {
		op_spans_add(&index->spans, range->start, range->end, index->offsets.len);
		op_vec_push(&index->offsets, range->offset);
	}
}

// clang writes no .debug_aranges, so the top of every unit has to be read.
static void index_units(struct op_dwarf *dwarf, struct op_unit_index *index)
{
	op_autovec struct op_code_ranges ranges = { 0 };
	Dwarf_CU *cu = NULL;
	Dwarf_Die die;
	uint8_t type;
	int end;
	while (!(end = dwarf_get_units(dwarf->file.debug, cu, &cu, NULL, &type, &die, NULL))) {
		if (!die.addr)
			warn_of_damage(dwarf, ".debug_info");
		if (!die.addr || type == DW_UT_type)
			continue;
		struct op_unit_addresses addresses = op_unit_addresses_of(&dwarf->file, &die);
		op_die_ranges(&addresses, &die, &ranges);
		op_each(range, &ranges)
			if (op_dwarf_is_code(dwarf, range->start))
				op_spans_add(&index->spans, range->start, range->end,
					     index->offsets.len);
		op_vec_push(&index->offsets, dwarf_dieoffset(&die));
	}
	if (end < 0 && dwarf->file.sections[OP_DEBUG_INFO].size)
		warn_of_damage(dwarf, ".debug_info");
}

static struct op_unit_index *built_index(struct op_dwarf *dwarf, struct op_unit_index *index)
{
	if (!index->built) {
		(index == &dwarf->by_aranges ? index_aranges : index_units)(dwarf, index);
		op_spans_index(&index->spans);
		index->built = true;
	}
	return index;
}

const struct op_u64s *op_dwarf_all_units(struct op_dwarf *dwarf)
{
	return &built_index(dwarf, &dwarf->by_units)->offsets;
}

struct op_dwarf_unit *op_dwarf_unit_of(struct op_dwarf *dwarf, uint64_t offset)
{
	struct op_dwarf_unit *unit = op_map_slot(&dwarf->units, offset);
	if (unit->die.addr)
		return unit;
	Dwarf_Die die;
	if (!dwarf_offdie(dwarf->file.debug, offset, &die)) {
		warn_of_damage(dwarf, ".debug_info");
		return NULL;
	}
	unit->die = die;
	unit->addresses = op_unit_addresses_of(&dwarf->file, &die);
	op_autovec struct op_code_ranges ranges = { 0 };
	op_die_ranges(&unit->addresses, &die, &ranges);
	op_each(range, &ranges)
		if (range->start == 0 && !op_dwarf_is_code(dwarf, 0))
			unit->discarded_end = OP_MAX(unit->discarded_end, range->end);
	return unit;
}

// libdw lays a module's sections out otherwise than the kernel does.
static bool relocate_address(const struct op_dwarf *dwarf, uint64_t *address)
{
	const struct op_section *code = op_objfile_code_at(dwarf->source.object, *address);
	GElf_Shdr header;
	const char *name;
	for (Elf_Scn *s = NULL; code && (s = op_elf_next_section(dwarf->elf, s, &header, &name));) {
		if (op_streq(name, code->name)) {
			*address += header.sh_addr - code->address;
			return true;
		}
	}
	return false;
}

struct op_dwarf_unit *op_dwarf_unit_at(struct op_dwarf *dwarf, uint64_t *address)
{
	*address += dwarf->source.bias;
	if (dwarf->relocated ? !relocate_address(dwarf, address)
			     : !op_dwarf_is_code(dwarf, *address))
		return NULL;
	struct op_unit_index *const indices[] = { &dwarf->by_aranges, &dwarf->by_units };
	for (size_t i = 0; i < OP_ARRAY_LEN(indices); i++) {
		uint32_t item =
			op_spans_find_lowest(&built_index(dwarf, indices[i])->spans, *address);
		if (item != OP_NO_ITEM)
			return op_dwarf_unit_of(dwarf, indices[i]->offsets.at[item]);
	}
	return NULL;
}

bool op_dwarf_covers(struct op_dwarf *dwarf, uint64_t address)
{
	return op_dwarf_unit_at(dwarf, &address);
}

struct op_line_table *op_dwarf_lines_of(struct op_dwarf *dwarf, struct op_dwarf_unit *unit)
{
	uint64_t offset;
	if (!unit->lines_read &&
	    op_die_offset(&unit->addresses, &unit->die, DW_AT_stmt_list, &offset)) {
		unit->lines.unit_folder = op_die_string(&unit->die, DW_AT_comp_dir);
		if (!op_line_table_read(&unit->lines, &dwarf->file, offset, &dwarf->code))
			warn_of_damage(dwarf, ".debug_line");
	}
	unit->lines_read = true;
	return &unit->lines;
}

struct op_location op_dwarf_locate(struct op_dwarf *dwarf, uint64_t address)
{
	struct op_dwarf_unit *unit = op_dwarf_unit_at(dwarf, &address);
	return unit ? op_line_table_find(op_dwarf_lines_of(dwarf, unit), address, &dwarf->pool)
		    : (struct op_location){ 0 };
}

// Without its split unit, a skeleton may still have the inlined calls: clang can put them there.
Dwarf_Die *op_dwarf_tree_of(struct op_dwarf *dwarf, struct op_dwarf_unit *unit)
{
	if (unit->tree_found)
		return &unit->tree;
	unit->tree_found = true;
	unit->tree = unit->die;
	unit->tree_addresses = unit->addresses;
	uint64_t id = 0;
	dwarf_cu_info(unit->die.cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	if (!dwarf_hasattr(&unit->die, DW_AT_dwo_name) &&
	    !dwarf_hasattr(&unit->die, DW_AT_GNU_dwo_name))
		return &unit->tree;

	const struct op_dwarf_file *file;
	Dwarf_Die split;
	op_auto(op_error) err =
		op_companions_find_split(&dwarf->companions, &unit->die, id, &split, &file);
	if (!err) {
		unit->tree = split;
		unit->tree_addresses = op_unit_addresses_split(unit->addresses, &unit->die, file);
	} else if (!dwarf->warned_of_split && dwarf_haschildren(&unit->die) <= 0) {
		op_warn("%s: %s, so some inlined calls are not shown; try --image-path",
			dwarf->source.recorded_path ?: op_dwarf_name(dwarf), op_error_message(err));
		dwarf->warned_of_split = true;
	}
	return &unit->tree;
}
