#include "pp/symbol/dwarf.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "pp/symbol/spans.h"

/** Scopes nest a few dozen deep; a file that goes further is not followed. */
#define MAX_DEPTH 1000

struct inlined_call {
	Dwarf_Die die;
	uint32_t parent; // The call that it is inlined in, or OP_NO_ITEM.
};

struct unit {
	Dwarf_Die die;
	bool scanned;
	struct OP_VEC(struct inlined_call) calls; // Each comes after its parent.
	struct op_spans call_spans;
};

struct op_dwarf {
	struct op_object *object;
	Dwarf *debug;
	Dwfl *relocated; // For a module; it owns @debug.
	Elf *relocated_elf;
	struct op_object *shared_object; // What dwz moved out of several files.
	Dwarf *shared;

	struct OP_MAP(Dwarf_Off, struct unit) units;
	struct op_spans unit_spans; // Stands in for .debug_aranges, which clang does not write.
	bool units_listed;
	struct OP_MAP(uintptr_t, const char *) paths; // By the address of libdw's name.
	struct op_pool pool;
};

// libdw inflates every section that it knows as soon as it starts. These are large, and unused.
static void hide_unused_sections(Elf *elf)
{
	static const char *const unused[] = { "debug_loc",	"debug_loclists", "debug_macro",
					      "debug_macinfo",	"debug_frame",	  "debug_pubnames",
					      "debug_pubtypes", "debug_types" };
	GElf_Shdr header;
	const char *name;
	for (Elf_Scn *s = NULL; (s = op_elf_next_section(elf, s, &header, &name));) {
		for (size_t i = 0; i < OP_ARRAY_LEN(unused); i++) {
			if (op_text_ends_with(name, unused[i])) {
				header.sh_type = SHT_NOBITS;
				gelf_update_shdr(s, &header);
			}
		}
	}
}

static Dwarf *begin(struct op_object *object)
{
	hide_unused_sections(object->elf);
	return dwarf_begin_elf(object->elf, DWARF_C_READ, NULL);
}

static int no_other_file(Dwfl_Module *module OP_UNUSED, void **data OP_UNUSED,
			 const char *name OP_UNUSED, Dwarf_Addr base OP_UNUSED,
			 const char *file OP_UNUSED, const char *link OP_UNUSED,
			 GElf_Word crc OP_UNUSED, char **found OP_UNUSED)
{
	return -1;
}

// A module's DWARF means nothing until its relocations are applied.
static Dwarf *begin_module(struct op_dwarf *dwarf)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = no_other_file,
						  .section_address = dwfl_offline_section_address };
	const char *path = dwarf->object->path;
	dwarf->relocated = path ? dwfl_begin(&callbacks) : NULL;
	Dwfl_Module *module = dwfl_report_offline(dwarf->relocated, "module", path, -1);
	if (!module || dwfl_report_end(dwarf->relocated, NULL, NULL) != 0)
		return NULL;
	Dwarf_Addr bias;
	dwarf->relocated_elf = dwfl_module_getelf(module, &bias);
	return dwfl_module_getdwarf(module, &bias);
}

static void attach_shared(struct op_dwarf *dwarf, struct op_finder *finder)
{
	const char *link;
	const void *id;
	ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(dwarf->debug, &link, &id);
	if (id_size <= 0 || !dwarf->object->path)
		return;
	op_autofree char *build_id = op_text_hex(id, (size_t)id_size);
	op_autofree char *real = op_path_resolve(dwarf->object->path);
	op_autofree char *dir = op_path_dir(real);
	op_autofree char *path = link[0] == '/' ? op_strdup(link) : op_path_join(dir, link);
	op_autofree char *found =
		op_finder_debug_file(finder, &(struct op_wanted){ .build_id = build_id }, NULL);
	op_error_free(op_object_open(found ? found : path, &dwarf->shared_object));
	if (dwarf->shared_object && op_object_is_build(dwarf->shared_object, build_id))
		dwarf->shared = begin(dwarf->shared_object);
	if (dwarf->shared)
		dwarf_setalt(dwarf->debug, dwarf->shared);
}

struct op_dwarf *op_dwarf_open(struct op_object *object, struct op_finder *finder)
{
	struct op_dwarf *dwarf = op_new(struct op_dwarf);
	dwarf->object = object;
	dwarf->debug = object->is_module ? begin_module(dwarf) : begin(object);
	if (!dwarf->debug) {
		op_dwarf_free(dwarf);
		return NULL;
	}
	attach_shared(dwarf, finder);
	return dwarf;
}

void op_dwarf_free(struct op_dwarf *dwarf)
{
	if (!dwarf)
		return;
	op_each(unit, &dwarf->units) {
		op_vec_free(&unit->value.calls);
		op_vec_free(&unit->value.call_spans);
	}
	if (dwarf->relocated)
		dwfl_end(dwarf->relocated);
	else
		dwarf_end(dwarf->debug);
	dwarf_end(dwarf->shared);
	op_object_free(dwarf->shared_object);
	op_map_free(&dwarf->units);
	op_vec_free(&dwarf->unit_spans);
	op_map_free(&dwarf->paths);
	op_pool_free(&dwarf->pool);
	free(dwarf);
}

// Linkers move the ranges of the code that they drop to address 0 or 1.
static void add_ranges(struct op_spans *spans, Dwarf_Die *die, size_t item)
{
	Dwarf_Addr base, start, end;
	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
		if (start > 1)
			op_spans_add(spans, start, end, item);
}

static uint32_t intern_unit(struct op_dwarf *dwarf, Dwarf_Die *die)
{
	uint32_t index = op_map_intern(&dwarf->units, dwarf_dieoffset(die));
	dwarf->units.at[index].value.die = *die;
	return index;
}

static void list_units(struct op_dwarf *dwarf)
{
	Dwarf_CU *cu = NULL;
	Dwarf_Die die;
	while (dwarf_get_units(dwarf->debug, cu, &cu, NULL, NULL, &die, NULL) == 0)
		if (die.addr)
			add_ranges(&dwarf->unit_spans, &die, intern_unit(dwarf, &die));
	op_spans_index(&dwarf->unit_spans);
	dwarf->units_listed = true;
}

/** The unit that holds *@address, which becomes the address that the DWARF uses. */
static struct unit *unit_at(struct op_dwarf *dwarf, uint64_t *address)
{
	const struct op_section *code = op_object_code_at(dwarf->object, *address);
	if (!code)
		return NULL;
	if (dwarf->relocated) {
		GElf_Shdr header;
		const char *name = NULL;
		Elf_Scn *s = NULL;
		while (!op_streq(name, code->name))
			if (!(s = op_elf_next_section(dwarf->relocated_elf, s, &header, &name)))
				return NULL;
		*address += header.sh_addr - code->address;
	}

	Dwarf_Die die;
	uint32_t index = op_spans_find(&dwarf->unit_spans, *address);
	if (index == OP_NO_ITEM && dwarf_addrdie(dwarf->debug, *address, &die) &&
	    dwarf_haspc(&die, *address) > 0)
		index = intern_unit(dwarf, &die);
	if (index == OP_NO_ITEM && !dwarf->units_listed) {
		list_units(dwarf);
		index = op_spans_find(&dwarf->unit_spans, *address);
	}
	return index == OP_NO_ITEM ? NULL : &dwarf->units.at[index].value;
}

static const char *string_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static const char *full_path(struct op_dwarf *dwarf, struct unit *unit, const char *file)
{
	if (!file || file[0] == '/')
		return file;
	const char **path = op_map_slot(&dwarf->paths, (uintptr_t)file);
	if (!*path) {
		// Where the unit's folder is itself relative, libdw may have put it in front.
		const char *dir = string_of(&unit->die, DW_AT_comp_dir);
		const char *rest = dir ? op_text_after(file, dir) : "/";
		op_autofree char *joined = rest && *rest == '/' ? NULL : op_path_join(dir, file);
		*path = joined ? op_pool_intern(&dwarf->pool, joined) : file;
	}
	return *path;
}

struct op_location op_dwarf_locate(struct op_dwarf *dwarf, uint64_t address)
{
	struct unit *unit = unit_at(dwarf, &address);
	Dwarf_Line *row = unit ? dwarf_getsrc_die(&unit->die, address) : NULL;
	int line;
	if (!row || dwarf_lineno(row, &line) != 0)
		return (struct op_location){ 0 };
	return (struct op_location){ full_path(dwarf, unit, dwarf_linesrc(row, NULL, NULL)),
				     (uint32_t)line };
}

// NOLINTNEXTLINE(misc-no-recursion)
static void scan_scope(struct unit *unit, Dwarf_Die *scope, uint32_t parent, unsigned depth)
{
	Dwarf_Die die;
	if (depth > MAX_DEPTH || dwarf_child(scope, &die) != 0)
		return;
	do {
		int tag = dwarf_tag(&die);
		uint32_t inside = tag == DW_TAG_subprogram ? OP_NO_ITEM : parent;
		if (tag == DW_TAG_inlined_subroutine) {
			inside = (uint32_t)unit->calls.len;
			op_vec_push(&unit->calls, (struct inlined_call){ die, parent });
			add_ranges(&unit->call_spans, &die, inside);
		}
		if (tag != DW_TAG_enumeration_type && !dwarf_hasattr(&die, DW_AT_declaration))
			scan_scope(unit, &die, inside, depth + 1);
	} while (dwarf_siblingof(&die, &die) == 0);
}

// One walk for each unit: dwarf_getscopes() would walk it again for every address.
static void scan_unit(struct unit *unit)
{
	Dwarf_Die split = { 0 }; // With -gsplit-dwarf, the scopes are in another file.
	uint8_t type = 0;
	dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
	scan_scope(unit, type == DW_UT_skeleton && split.addr ? &split : &unit->die, OP_NO_ITEM, 0);
	op_spans_index(&unit->call_spans);
	unit->scanned = true;
}

static struct op_inlined describe_call(struct op_dwarf *dwarf, struct unit *unit, Dwarf_Die *die)
{
	struct op_inlined call = { .name = string_of(die, DW_AT_linkage_name)
						   ?: string_of(die, DW_AT_MIPS_linkage_name)
						   ?: string_of(die, DW_AT_name) };
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;
	if (dwarf_formudata(dwarf_attr(die, DW_AT_call_file, &attribute), &file) == 0 &&
	    dwarf_formudata(dwarf_attr(die, DW_AT_call_line, &attribute), &line) == 0 &&
	    dwarf_getsrcfiles(&unit->die, &files, NULL) == 0)
		call.call_site = (struct op_location){
			full_path(dwarf, unit, dwarf_filesrc(files, file, NULL, NULL)),
			(uint32_t)line,
		};
	return call;
}

void op_dwarf_inlined(struct op_dwarf *dwarf, uint64_t address, struct op_inlined_calls *calls)
{
	struct unit *unit = unit_at(dwarf, &address);
	if (!unit)
		return;
	if (!unit->scanned)
		scan_unit(unit);
	size_t first = calls->len;
	for (uint32_t i = op_spans_find(&unit->call_spans, address); i != OP_NO_ITEM;
	     i = unit->calls.at[i].parent) {
		struct op_inlined call = describe_call(dwarf, unit, &unit->calls.at[i].die);
		if (call.name)
			*op_vec_splice(calls, first, 0, 1) = call;
	}
}
