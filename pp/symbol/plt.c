// Names for the stubs through which one file calls into another.
#include "libop/base/text.h"
#include "pp/symbol/functions.h"

/** Tables that have one entry for each relocation, in order: for machines that libbfd lacks. */
static const struct plt_layout {
	uint16_t machine;
	uint8_t header_size, entry_size;
} layouts[] = {
	{ EM_AARCH64, 32, 16 }, { EM_AARCH64, 32, 24 }, { EM_RISCV, 32, 16 },
	{ EM_S390, 32, 32 },	{ EM_X86_64, 16, 16 },
};

static const char *plt_name(const char *function, struct op_pool *names)
{
	op_autofree char *name = op_format("%s@plt", function);
	return op_pool_intern(names, name);
}

static const struct plt_layout *layout_of(const struct op_object *object,
					  const struct op_section *plt, uint64_t entries)
{
	for (const struct plt_layout *l = layouts; l < layouts + OP_ARRAY_LEN(layouts); l++)
		if (l->machine == object->header.e_machine &&
		    l->header_size + entries * l->entry_size == plt->size)
			return l;
	return NULL;
}

static void read_by_layout(struct op_object *object, struct op_pool *names,
			   struct op_raw_symbols *out)
{
	Elf *elf = object->elf;
	GElf_Shdr header, table;
	Elf_Data *relocations = elf_getdata(op_elf_section_named(elf, ".rela.plt", &header), NULL);
	Elf_Data *symbols = elf_getdata(op_elf_section_of_type(elf, SHT_DYNSYM, &table), NULL);
	const struct op_section *plt = op_object_code_named(object, ".plt");
	if (!relocations || !symbols || !plt || !header.sh_entsize)
		return;
	const struct plt_layout *layout =
		layout_of(object, plt, header.sh_size / header.sh_entsize);
	GElf_Rela relocation;
	for (int i = 0; layout && gelf_getrela(relocations, i, &relocation); i++) {
		GElf_Sym symbol;
		if (!gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol))
			continue;
		const char *name = elf_strptr(elf, table.sh_link, symbol.st_name);
		uint64_t offset = layout->header_size + (uint64_t)i * layout->entry_size;
		if (name && name[0])
			op_vec_push(out,
				    (struct op_raw_symbol){
					    .name = plt_name(name, names),
					    .address = plt->address + offset,
					    .size = layout->entry_size,
					    .section_end = op_span_end(plt->address, plt->size),
				    });
	}
}

// A call to one of the file's own indirect functions comes as "*ABS*+0xRESOLVER@plt".
static void name_indirect(struct op_raw_symbol *entry, const struct op_functions *functions,
			  struct op_pool *names)
{
	const char *number = op_text_after(entry->name, "*ABS*+");
	if (!number)
		return;
	uint64_t address = strtoull(number, NULL, 16);
	const struct op_symbol *resolver = op_functions_find(functions, address);
	if (resolver && resolver->address == address)
		entry->name = plt_name(resolver->name, names);
}

void op_functions_of_plt(struct op_functions *plt, struct op_object *object,
			 const struct op_functions *functions, struct op_pool *names)
{
	op_autovec struct op_raw_symbols entries = { 0 };
	op_bfd_read_plt(object, names, &entries);
	if (!entries.len)
		read_by_layout(object, names, &entries);
	op_each(entry, &entries)
		name_indirect(entry, functions, names);
	op_functions_choose(plt, &entries, OP_RULES_SIZED);
}
