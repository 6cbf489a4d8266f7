/*
 * From an address to its unit, and within the unit to its line and its inlined calls.
 *
 * Linkers remove code but not its DWARF, which then says that the code is at address 0, or at its
 * offset from 0. In a position-independent file that range soon reaches live code. So a range
 * counts only if it starts in a section of code, and nothing counts inside a discarded function.
 * Where live ranges coincide, as those of folded functions do, the first is the one that was kept.
 */
#include "pp/symbol/dwarf/dwarf.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <inttypes.h>

#include "libop/base/text.h"
#include "pp/symbol/demangle.h"
#include "pp/symbol/dwarf/companions.h"
#include "pp/symbol/dwarf/die.h"
#include "pp/symbol/dwarf/lines.h"
#include "pp/symbol/dwarf/qualify.h"

#define DW_AT_GNU_discriminator 0x2136 // Missing from dwarf.h.

/** A function, or a call that was inlined in one. */
struct code_scope {
	Dwarf_Die die;
	uint32_t parent; // OP_NO_ITEM for a function.
	uint32_t first_line; // These two are set when they are first asked for.
	const char *name;
};

/** Where a function starts, even if another starts there too. */
struct function_start {
	uint64_t address;
	Dwarf_Die die;
};

struct dwarf_unit {
	Dwarf_Die die;
	struct op_unit_addresses addresses;
	uint64_t discarded_end; // How far from 0 its discarded code reaches.
	struct op_line_table lines;

	Dwarf_Die tree; // @die, or for a skeleton the top of its split unit.
	struct op_unit_addresses tree_addresses;
	struct OP_VEC(struct code_scope) scopes; // Each comes after its parent.
	struct op_spans scope_spans;
	struct OP_VEC(struct function_start) functions;
	bool lines_read, tree_found, scanned, definitions_listed;
};

/** Which unit has an address. Items are indices of @offsets, which ascend. */
struct unit_index {
	struct op_spans spans;
	struct op_u64s offsets;
	bool built;
};

struct op_dwarf {
	struct op_dwarf_source source;
	Dwfl *relocated; // For a module; it owns @elf.
	Elf *elf;
	struct op_dwarf_file file;
	struct op_companions companions;
	struct op_spans code; // Its sections of code, at the addresses that the DWARF uses.

	struct OP_MAP(Dwarf_Off, struct dwarf_unit) units;
	struct unit_index by_aranges, by_units; // The second serves for what the first leaves out.
	struct OP_MAP(const char *, bool) definitions; // "NAME ADDRESS"; 0 stands for no code.
	struct op_qualifier qualifier;
	struct op_pool pool;
	bool warned_of_split, warned_of_damage;
};

static const char *name_of(const struct op_dwarf *dwarf)
{
	return dwarf->source.object->path ?: "embedded ELF image";
}

static void warn_of_damage(struct op_dwarf *dwarf, const char *section)
{
	if (!dwarf->warned_of_damage)
		op_warn("%s: %s is damaged or of an unknown version, so some code has no lines",
			name_of(dwarf), section);
	dwarf->warned_of_damage = true;
}

static int no_other_file(Dwfl_Module *module OP_UNUSED, void **data OP_UNUSED,
			 const char *name OP_UNUSED, Dwarf_Addr base OP_UNUSED,
			 const char *file OP_UNUSED, const char *link OP_UNUSED,
			 GElf_Word crc OP_UNUSED, char **found OP_UNUSED)
{
	return -1;
}

// A module's DWARF means nothing until its relocations are applied.
static struct op_error *relocate_module(struct op_dwarf *dwarf)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = no_other_file,
						  .section_address = dwfl_offline_section_address };
	const char *path = dwarf->source.object->path;
	dwarf->relocated = path ? dwfl_begin(&callbacks) : NULL;
	Dwfl_Module *module = dwfl_report_offline(dwarf->relocated, "module", path, -1);
	Dwarf_Addr bias;
	if (!module || dwfl_report_end(dwarf->relocated, NULL, NULL) != 0 ||
	    !dwfl_module_getdwarf(module, &bias))
		return op_error_new("libdw cannot relocate its DWARF: %s", dwfl_errmsg(-1));
	dwarf->elf = dwfl_module_getelf(module, &bias);
	return dwarf->elf ? NULL : op_error_new("%s", dwfl_errmsg(-1));
}

static void list_code(struct op_dwarf *dwarf)
{
	GElf_Shdr header;
	const char *name;
	for (Elf_Scn *s = NULL; (s = op_elf_next_section(dwarf->elf, s, &header, &name));)
		if (header.sh_flags & SHF_EXECINSTR)
			op_spans_add(&dwarf->code, header.sh_addr,
				     op_span_end(header.sh_addr, header.sh_size), 0);
	op_spans_index(&dwarf->code);
}

static struct op_error *begin(struct op_dwarf *dwarf)
{
	if (dwarf->source.object->is_module)
		OP_TRY(relocate_module(dwarf));
	OP_TRY(op_dwarf_file_read(&dwarf->file, dwarf->elf, false));
	OP_TRY(op_dwarf_file_begin(&dwarf->file));
	list_code(dwarf);
	op_auto(op_error) err =
		op_companions_attach_supplement(&dwarf->companions, dwarf->elf, &dwarf->file);
	if (err)
		op_warn("%s: %s, so some inlined calls are not shown; try --image-path",
			name_of(dwarf), op_error_message(err));
	return NULL;
}

struct op_error *op_dwarf_open(const struct op_dwarf_source *source, struct op_dwarf **ret)
{
	op_auto(op_dwarf) dwarf = op_new(struct op_dwarf);
	dwarf->source = *source;
	dwarf->elf = source->object->elf;
	dwarf->companions = (struct op_companions){ source->finder, source->recorded_path,
						    source->object->path };
	OP_TRY(op_error_wrap(begin(dwarf), "%s", name_of(dwarf)));
	*ret = op_steal(&dwarf);
	return NULL;
}

void op_dwarf_free(struct op_dwarf *dwarf)
{
	if (!dwarf)
		return;
	op_each(unit, &dwarf->units) {
		op_line_table_free(&unit->value.lines);
		op_vec_free(&unit->value.scopes);
		op_vec_free(&unit->value.scope_spans);
		op_vec_free(&unit->value.functions);
	}
	op_map_free(&dwarf->units);
	op_vec_free(&dwarf->by_aranges.spans);
	op_vec_free(&dwarf->by_aranges.offsets);
	op_vec_free(&dwarf->by_units.spans);
	op_vec_free(&dwarf->by_units.offsets);
	op_map_free(&dwarf->definitions);
	op_qualifier_free(&dwarf->qualifier);
	op_dwarf_file_free(&dwarf->file);
	op_companions_free(&dwarf->companions);
	dwfl_end(dwarf->relocated);
	op_vec_free(&dwarf->code);
	op_pool_free(&dwarf->pool);
	free(dwarf);
}

static bool is_code(const struct op_dwarf *dwarf, uint64_t address)
{
	return op_spans_find(&dwarf->code, address) != OP_NO_ITEM;
}

struct unit_range {
	uint64_t start, end, offset;
};

static int compare_offsets(const void *left, const void *right, void *context OP_UNUSED)
{
	const struct unit_range *a = left, *b = right;
	return OP_COMPARE(a->offset, b->offset);
}

static void index_aranges(struct op_dwarf *dwarf, struct unit_index *index)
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
		    is_code(dwarf, start))
			op_vec_push(&ranges, { start, op_span_end(start, size), offset });
	}
	op_vec_sort(&ranges, compare_offsets, NULL);
	op_each(range, &ranges) {
		op_spans_add(&index->spans, range->start, range->end, index->offsets.len);
		op_vec_push(&index->offsets, range->offset);
	}
}

// clang writes no .debug_aranges, so the top of every unit has to be read.
static void index_units(struct op_dwarf *dwarf, struct unit_index *index)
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
			if (is_code(dwarf, range->start))
				op_spans_add(&index->spans, range->start, range->end,
					     index->offsets.len);
		op_vec_push(&index->offsets, dwarf_dieoffset(&die));
	}
	if (end < 0 && dwarf->file.sections[OP_DEBUG_INFO].size)
		warn_of_damage(dwarf, ".debug_info");
}

static struct unit_index *built_index(struct op_dwarf *dwarf, struct unit_index *index)
{
	if (!index->built) {
		(index == &dwarf->by_aranges ? index_aranges : index_units)(dwarf, index);
		op_spans_index(&index->spans);
		index->built = true;
	}
	return index;
}

/** The unit whose top DIE is at @offset. It moves when the next one is added. */
static struct dwarf_unit *unit_of(struct op_dwarf *dwarf, uint64_t offset)
{
	struct dwarf_unit *unit = op_map_slot(&dwarf->units, offset);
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
		if (range->start == 0 && !is_code(dwarf, 0))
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

/** The unit that holds *@address, which becomes the address that the DWARF uses. */
static struct dwarf_unit *unit_at(struct op_dwarf *dwarf, uint64_t *address)
{
	*address += dwarf->source.bias;
	if (dwarf->relocated ? !relocate_address(dwarf, address) : !is_code(dwarf, *address))
		return NULL;
	struct unit_index *const indices[] = { &dwarf->by_aranges, &dwarf->by_units };
	for (size_t i = 0; i < OP_ARRAY_LEN(indices); i++) {
		uint32_t item =
			op_spans_find_lowest(&built_index(dwarf, indices[i])->spans, *address);
		if (item != OP_NO_ITEM)
			return unit_of(dwarf, indices[i]->offsets.at[item]);
	}
	return NULL;
}

bool op_dwarf_covers(struct op_dwarf *dwarf, uint64_t address)
{
	return unit_at(dwarf, &address);
}

static struct op_line_table *lines_of(struct op_dwarf *dwarf, struct dwarf_unit *unit)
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
	struct dwarf_unit *unit = unit_at(dwarf, &address);
	return unit ? op_line_table_find(lines_of(dwarf, unit), address, &dwarf->pool)
		    : (struct op_location){ 0 };
}

// Without its split unit, a skeleton may still have the inlined calls: clang can put them there.
static Dwarf_Die *tree_of(struct op_dwarf *dwarf, struct dwarf_unit *unit)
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
			dwarf->source.recorded_path ?: name_of(dwarf), op_error_message(err));
		dwarf->warned_of_split = true;
	}
	return &unit->tree;
}

/** One walk over a unit's DIEs. */
struct unit_scan {
	struct op_dwarf *dwarf;
	struct dwarf_unit *unit;
	struct op_code_ranges ranges; // Of the DIE at hand.
	struct OP_MAP(uint64_t, bool) starts; // Of the functions so far.
};

// gold gives a discarded function its offset in its section. Only the symbols show that up.
static bool is_live(const struct unit_scan *scan, const struct op_code_range *range)
{
	const struct op_dwarf_source *source = &scan->dwarf->source;
	if (!is_code(scan->dwarf, range->start))
		return false;
	if (range->start >= scan->unit->discarded_end)
		return true;
	uint64_t start = range->start - source->bias;
	const struct op_symbol *symbol = source->find_symbol(source->context, start);
	return !symbol || (symbol->address == start && symbol->size == range->end - range->start);
}

static uint32_t add_scope(struct unit_scan *scan, Dwarf_Die *die, uint32_t parent)
{
	struct dwarf_unit *unit = scan->unit;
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
		if (range->start || is_code(scan->dwarf, 0))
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

/** The innermost scope at @address, or OP_NO_ITEM. */
static uint32_t scope_at(struct op_dwarf *dwarf, struct dwarf_unit *unit, uint64_t address)
{
	if (!unit)
		return OP_NO_ITEM;
	if (!unit->scanned) {
		struct unit_scan scan = { dwarf, unit };
		scan_scopes(&scan, tree_of(dwarf, unit), OP_NO_ITEM, 0);
		op_vec_free(&scan.ranges);
		op_map_free(&scan.starts);
		op_spans_index(&unit->scope_spans);
		unit->scanned = true;
	}
	return op_spans_find(&unit->scope_spans, address);
}

static struct op_inlined describe_call(struct op_dwarf *dwarf, struct dwarf_unit *unit,
				       struct code_scope *scope)
{
	Dwarf_Die *die = &scope->die;
	if (!scope->name) {
		scope->name = op_qualifier_name(&dwarf->qualifier, die);
		scope->first_line = (uint32_t)op_die_number(die, DW_AT_decl_line);
	}
	struct op_inlined call = { scope->name, .first_line = scope->first_line };
	if (dwarf_hasattr(die, DW_AT_call_file))
		call.call_site = (struct op_location){
			op_line_table_path(lines_of(dwarf, unit),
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
	struct dwarf_unit *unit = unit_at(dwarf, &address);
	size_t first = calls->len;
	for (uint32_t i = scope_at(dwarf, unit, address);
	     i != OP_NO_ITEM && unit->scopes.at[i].parent != OP_NO_ITEM;
	     i = unit->scopes.at[i].parent) {
		struct op_inlined call = describe_call(dwarf, unit, &unit->scopes.at[i]);
		if (call.name)
			*op_vec_splice(calls, first, 0, 1) = call;
	}
}

uint32_t op_dwarf_first_line(struct op_dwarf *dwarf, uint64_t address)
{
	struct dwarf_unit *unit = unit_at(dwarf, &address);
	uint32_t i = scope_at(dwarf, unit, address);
	if (i == OP_NO_ITEM)
		return 0;
	while (unit->scopes.at[i].parent != OP_NO_ITEM)
		i = unit->scopes.at[i].parent;
	return (uint32_t)op_die_number(&unit->scopes.at[i].die, DW_AT_decl_line);
}

static char *definition_key(const char *name, uint64_t address)
{
	return op_format("%s %" PRIx64, name, address);
}

// NOLINTNEXTLINE(misc-no-recursion)
static void scan_definitions(struct unit_scan *scan, Dwarf_Die *scope, unsigned depth)
{
	struct op_dwarf *dwarf = scan->dwarf;
	Dwarf_Die die;
	if (depth > OP_MAX_DIE_DEPTH || dwarf_child(scope, &die) != 0)
		return;
	do {
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_namespace)
			scan_definitions(scan, &die, depth + 1);
		if (tag != DW_TAG_subprogram || dwarf_hasattr(&die, DW_AT_declaration))
			continue;
		op_die_ranges(&scan->unit->tree_addresses, &die, &scan->ranges);
		bool has_code = scan->ranges.len && is_code(dwarf, scan->ranges.at[0].start);
		const char *name = op_qualifier_name(&dwarf->qualifier, &die);
		op_autofree char *key =
			definition_key(name ?: "", has_code ? scan->ranges.at[0].start : 0);
		op_map_intern(&dwarf->definitions, op_pool_intern(&dwarf->pool, key));
	} while (dwarf_siblingof(&die, &die) == 0);
}

static void list_definitions(struct op_dwarf *dwarf, struct dwarf_unit *unit)
{
	if (!unit || unit->definitions_listed)
		return;
	struct unit_scan scan = { dwarf, unit };
	scan_definitions(&scan, tree_of(dwarf, unit), 0);
	op_vec_free(&scan.ranges);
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
	list_definitions(dwarf, unit_at(dwarf, &address));
	if (everywhere && !is_listed(dwarf, name, address))
		op_each(offset, &built_index(dwarf, &dwarf->by_units)->offsets)
			list_definitions(dwarf, unit_of(dwarf, *offset));
	op_autofree char *demangled = op_demangle(name, OP_DEMANGLE_NORMAL);
	return is_listed(dwarf, name, address) || is_listed(dwarf, demangled, address);
}

size_t op_dwarf_count_sequences(struct op_dwarf *dwarf, uint64_t address)
{
	struct dwarf_unit *unit = unit_at(dwarf, &address);
	if (!unit)
		return 0;
	size_t count = 0;
	op_each(span, &lines_of(dwarf, unit)->spans)
		count += span->start == address;
	return count;
}

/** For each unit with a range that starts at an address, how many it has. */
struct range_counts OP_MAP(uint64_t, size_t);

static void count_ranges(const struct unit_index *index, uint64_t address,
			 struct range_counts *counts)
{
	for (size_t i = op_vec_upper_bound(&index->spans, start, address);
	     i-- > 0 && index->spans.at[i].start == address;)
		*op_map_slot(counts, index->offsets.at[index->spans.at[i].item]) += 1;
}

static void name_functions(struct op_dwarf *dwarf, struct dwarf_unit *unit, uint64_t address,
			   struct op_symbol_names *names)
{
	if (scope_at(dwarf, unit, address) == OP_NO_ITEM)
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
	if (!unit_at(dwarf, &address))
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
		name_functions(dwarf, unit_of(dwarf, count->key), address, names);
	}
	return copies;
}
