// Reading a symbol table where it lies in the file. Most symbols are never asked for: none is
// copied.
#include "pp/symbol/symbols.h"

#include "pp/symbol/spans.h"

#define VERSION_HIDDEN 0x8000

/** Where the symbols of one section are. */
struct section_place {
	uint64_t bias; // An address less the symbol's value.
	uint64_t end; // 0 if the section has no code.
};

struct symbol_table {
	struct op_objfile *object;
	bool is_dynamic;
	Elf_Data *entries;
	Elf_Data *versions, *large_indexes; // Either may be NULL.
	const char *strings;
	size_t strings_size; // Up to and with their last NUL.
	struct OP_VEC(struct section_place) sections; // By index.
};

static void place_sections(struct symbol_table *table)
{
	const struct op_objfile *object = table->object;
	bool is_linked = object->header.e_type == ET_EXEC || object->header.e_type == ET_DYN;
	op_each(code, &object->code) {
		op_vec_extend(&table->sections, code->index + 1 - table->sections.len);
		*op_vec_last(&table->sections) =
			(struct section_place){ is_linked ? 0 : code->address,
						op_span_end(code->address, code->size) };
	}
}

// Find the sections that add to the entries of the one at @index.
static void find_additions(struct symbol_table *table, size_t index)
{
	GElf_Shdr header;
	const char *name;
	for (Elf_Scn *s = NULL; (s = op_elf_next_section(table->object->elf, s, &header, &name));) {
		if (header.sh_type == SHT_GNU_versym && table->is_dynamic)
			table->versions = elf_getdata(s, NULL);
		if (header.sh_type == SHT_SYMTAB_SHNDX && header.sh_link == index)
			table->large_indexes = elf_getdata(s, NULL);
	}
}

static void read_strings(struct symbol_table *table, size_t index)
{
	const Elf_Data *data = elf_getdata(elf_getscn(table->object->elf, index), NULL);
	const char *last = data && data->d_buf ? memrchr(data->d_buf, 0, data->d_size) : NULL;
	if (last) {
		table->strings = data->d_buf;
		table->strings_size = (size_t)(last - table->strings) + 1;
	}
}

static bool has_name(const struct symbol_table *table, const GElf_Sym *entry)
{
	return entry->st_name < table->strings_size && table->strings[entry->st_name];
}

// The section of a symbol that may name code, or NULL.
static const struct section_place *code_of(const struct symbol_table *table, const GElf_Sym *entry,
					   Elf32_Word large_index)
{
	unsigned type = GELF_ST_TYPE(entry->st_info);
	size_t index = entry->st_shndx < SHN_LORESERVE ? entry->st_shndx
		       : entry->st_shndx == SHN_XINDEX ? large_index
						       : SHN_UNDEF;
	if (type == STT_SECTION || type == STT_FILE || index >= table->sections.len)
		return NULL;
	return table->sections.at[index].end ? &table->sections.at[index] : NULL;
}

static struct op_raw_symbol describe(const struct symbol_table *table, const GElf_Sym *entry,
				     const struct section_place *section, struct op_pool *names)
{
	const char *name = table->strings + entry->st_name, *version = strchr(name + 1, '@');
	unsigned type = GELF_ST_TYPE(entry->st_info), binding = GELF_ST_BIND(entry->st_info);
	bool is_global = binding == STB_GLOBAL || binding == STB_GNU_UNIQUE;
	uint64_t thumb_bit = table->object->header.e_machine == EM_ARM;
	return (struct op_raw_symbol){
		.name = version ? op_pool_copy(names, name, (size_t)(version - name)) : name,
		.address = (entry->st_value + section->bias) & ~thumb_bit,
		.size = entry->st_size,
		.section_end = section->end,
		.binding = binding == STB_WEAK ? OP_BINDING_WEAK
			   : is_global	       ? OP_BINDING_GLOBAL
					       : OP_BINDING_LOCAL,
		.is_function = type == STT_FUNC || type == STT_GNU_IFUNC,
		.is_indirect = type == STT_GNU_IFUNC,
		.is_dynamic = table->is_dynamic,
		.is_obsolete = version && version[1] != '@',
	};
}

void op_symbols_read(struct op_objfile *object, uint32_t type, struct op_pool *names,
		     struct op_raw_symbols *out)
{
	GElf_Shdr header;
	Elf_Scn *section = op_elf_section_of_type(object->elf, type, &header);
	struct symbol_table table = { object, type == SHT_DYNSYM, elf_getdata(section, NULL) };
	if (!table.entries)
		return;
	place_sections(&table);
	find_additions(&table, elf_ndxscn(section));
	read_strings(&table, header.sh_link);

	op_vec_reserve(out,
		       table.entries->d_size / gelf_fsize(object->elf, ELF_T_SYM, 1, EV_CURRENT));
	GElf_Sym entry;
	Elf32_Word large_index;
	size_t first_hidden = SIZE_MAX;
	for (int i = 1;
	     gelf_getsymshndx(table.entries, table.large_indexes, i, &entry, &large_index); i++) {
		// GNU ld lists the hidden symbols after those of the last file, under one with no
		// name.
		if (GELF_ST_TYPE(entry.st_info) == STT_FILE)
			first_hidden = has_name(&table, &entry) ? SIZE_MAX : out->len;
		const struct section_place *code = code_of(&table, &entry, large_index);
		if (!code || !has_name(&table, &entry))
			continue;
		op_vec_push(out, describe(&table, &entry, code, names));
		GElf_Versym version;
		if (table.versions && gelf_getversym(table.versions, i, &version))
			op_vec_last(out)->is_obsolete = version & VERSION_HIDDEN;
	}
	for (size_t i = first_hidden; i < out->len; i++)
		out->at[i].was_hidden = out->at[i].binding == OP_BINDING_LOCAL;
	op_vec_free(&table.sections);
}
