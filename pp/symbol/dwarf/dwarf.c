// Opening a file's DWARF, with a module's relocations applied, and releasing all that was read.
#include <elfutils/libdwfl.h>

#include "pp/symbol/dwarf/internal.h"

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
			op_dwarf_name(dwarf), op_error_message(err));
	return NULL;
}

struct op_error *op_dwarf_open(const struct op_dwarf_source *source, struct op_dwarf **ret)
{
	op_auto(op_dwarf) dwarf = op_new(struct op_dwarf);
	dwarf->source = *source;
	dwarf->elf = source->object->elf;
	dwarf->companions = (struct op_companions){ source->finder, source->recorded_path,
						    source->object->path };
	OP_TRY(op_error_wrap(begin(dwarf), "%s", op_dwarf_name(dwarf)));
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
