/*
 * A program runs without section headers, and sstrip and packers remove them. All that is needed
 * to name its exported functions is still there, since the dynamic linker finds it through
 * PT_DYNAMIC. So the headers are rebuilt from that, and we and objdump read the result.
 */
#include "pp/symbol/headers.h"

#include "libop/base/cursor.h"
#include "libop/base/map.h"

#define MAX_CODE_SEGMENTS 64

struct writer {
	struct op_buffer *out;
	size_t word;
	bool big_endian;
};

static struct writer writer_of(struct op_buffer *file)
{
	return (struct writer){ file, file->at[EI_CLASS] == ELFCLASS64 ? 8 : 4,
				file->at[EI_DATA] == ELFDATA2MSB };
}

static void put(struct writer writer, uint64_t value, size_t width)
{
	op_buffer_uint(writer.out, value, width, writer.big_endian);
}

static void patch(struct writer writer, size_t offset, uint64_t value, size_t width)
{
	size_t len = writer.out->len;
	put(writer, value, width);
	memcpy(writer.out->at + offset, writer.out->at + len, width);
	writer.out->len = len;
}

#define FIELD(writer, type, member) \
	((writer).word == 8 ? offsetof(Elf64_##type, member) : offsetof(Elf32_##type, member))

static void put_header(struct writer writer, const struct op_section_header *section, size_t name)
{
	put(writer, name, 4);
	put(writer, section->type, 4);
	put(writer, section->flags, writer.word);
	put(writer, section->address, writer.word);
	put(writer, section->offset, writer.word);
	put(writer, section->size, writer.word);
	put(writer, section->link, 4);
	put(writer, section->type == SHT_DYNSYM, 4); // Info: its first global symbol.
	put(writer, 0, writer.word); // Alignment.
	put(writer, section->entry_size, writer.word);
}

void op_headers_append(struct op_buffer *file, const struct op_section_headers *sections)
{
	struct writer writer = writer_of(file);
	struct op_section_header names = { .type = SHT_STRTAB, .offset = file->len };
	op_buffer_string(file, "");
	op_each(section, sections)
		op_buffer_string(file, section->name);
	names.size = file->len - names.offset;
	op_vec_extend(file, -file->len % writer.word);

	size_t table = file->len, name = 1;
	put_header(writer, &(struct op_section_header){ 0 }, 0);
	size_t entry_size = file->len - table;
	op_each(section, sections) {
		put_header(writer, section, name);
		name += strlen(section->name) + 1;
	}
	put_header(writer, &names, 0);
	patch(writer, FIELD(writer, Ehdr, e_shoff), table, writer.word);
	patch(writer, FIELD(writer, Ehdr, e_shentsize), entry_size, 2);
	patch(writer, FIELD(writer, Ehdr, e_shnum), sections->len + 2, 2);
	patch(writer, FIELD(writer, Ehdr, e_shstrndx), sections->len + 1, 2);
}

struct rebuilder {
	Elf *elf;
	struct op_cursor file;
	struct writer writer;
	struct OP_VEC(GElf_Phdr) segments; // Those that are loaded.
	struct OP_MAP(uint64_t, uint64_t) dynamic; // By DT_* tag.
	struct op_section_headers sections; // Code comes first.
};

static uint64_t dynamic_value(const struct rebuilder *r, uint64_t tag)
{
	const uint64_t *value = op_map_find(&r->dynamic, tag);
	return value ? *value : 0;
}

/** The file from the address that @tag gives; overrun if there is none. */
static struct op_cursor table_of(const struct rebuilder *r, uint64_t tag)
{
	uint64_t address = dynamic_value(r, tag), offset = UINT64_MAX;
	op_each(segment, &r->segments)
		if (address && address - segment->p_vaddr < segment->p_filesz)
			offset = segment->p_offset + (address - segment->p_vaddr);
	struct op_cursor c = r->file;
	op_cursor_seek(&c, offset);
	return c;
}

static void read_dynamic(struct rebuilder *r, const GElf_Phdr *segment)
{
	struct op_cursor c = r->file;
	op_cursor_seek(&c, segment->p_offset);
	c = op_cursor_part(&c, segment->p_filesz);
	for (uint64_t tag; (tag = op_cursor_uint(&c, r->writer.word)) != DT_NULL;)
		*op_map_slot(&r->dynamic, tag) = op_cursor_uint(&c, r->writer.word);
}

static void add_code(struct rebuilder *r, const GElf_Phdr *segment)
{
	static const char *const names[] = { ".text", ".text.more" };
	op_vec_push(&r->sections, { names[r->sections.len > 0], SHT_PROGBITS,
				    .flags = SHF_ALLOC | SHF_EXECINSTR, .address = segment->p_vaddr,
				    .offset = segment->p_offset, .size = segment->p_filesz });
}

/*
 * Only the hash tables tell how many symbols there are. GNU's has a chain for each bucket, in
 * the order of the symbols, so the last symbol ends the chain that starts latest.
 */
static uint64_t count_symbols(const struct rebuilder *r)
{
	struct op_cursor c = table_of(r, DT_GNU_HASH);
	if (c.overrun) {
		c = table_of(r, DT_HASH);
		op_cursor_u32(&c); // Buckets.
		return op_cursor_u32(&c);
	}
	uint32_t buckets = op_cursor_u32(&c);
	uint32_t first_hashed = op_cursor_u32(&c);
	uint32_t filter_words = op_cursor_u32(&c);
	op_cursor_u32(&c); // The filter's shift.
	op_cursor_array(&c, filter_words, r->writer.word);
	uint64_t last = 0;
	for (uint32_t i = 0; i < buckets && !c.overrun; i++) {
		uint32_t start = op_cursor_u32(&c);
		last = OP_MAX(last, start);
	}
	if (last < first_hashed)
		return first_hashed;
	op_cursor_array(&c, last - first_hashed, sizeof(uint32_t));
	while (!(op_cursor_u32(&c) & 1) && !c.overrun)
		last++;
	return c.overrun ? 0 : last + 1;
}

/** Add @section, which starts where @tag says. Gives its number, or 0 if it is not all there. */
static uint32_t add_table(struct rebuilder *r, uint64_t tag, struct op_section_header section)
{
	struct op_cursor c = table_of(r, tag);
	section.flags = SHF_ALLOC;
	section.address = dynamic_value(r, tag);
	section.offset = c.pos;
	if (!section.size || !op_cursor_bytes(&c, section.size))
		return 0;
	op_vec_push(&r->sections, section);
	return (uint32_t)r->sections.len;
}

// Symbols still hold the numbers of the sections that were removed.
static void renumber_symbols(struct rebuilder *r, const struct op_section_header *table)
{
	Elf_Data *symbols =
		elf_getdata_rawchunk(r->elf, (int64_t)table->offset, table->size, ELF_T_SYM);
	GElf_Sym symbol;
	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		int type = GELF_ST_TYPE(symbol.st_info);
		size_t number = SHN_ABS;
		op_each(code, &r->sections)
			if ((code->flags & SHF_EXECINSTR) &&
			    (type == STT_FUNC || type == STT_GNU_IFUNC) &&
			    symbol.st_value - code->address < code->size)
				number = (size_t)(code - r->sections.at) + 1;
		size_t entry = table->offset + (size_t)i * table->entry_size;
		if (symbol.st_shndx != SHN_UNDEF)
			patch(r->writer, entry + FIELD(r->writer, Sym, st_shndx), number, 2);
	}
}

static void add_relocations(struct rebuilder *r, uint64_t tag, uint64_t size_tag, bool addends,
			    uint32_t symbols)
{
	static const char *const names[2][2] = { { ".rel.dyn", ".rela.dyn" },
						 { ".rel.plt", ".rela.plt" } };
	add_table(r, tag,
		  (struct op_section_header){ names[tag == DT_JMPREL][addends],
					      addends ? SHT_RELA : SHT_REL, symbols,
					      .size = dynamic_value(r, size_tag),
					      .entry_size = r->writer.word * (2 + addends) });
}

static void add_dynamic_tables(struct rebuilder *r)
{
	uint64_t count = count_symbols(r), size = gelf_fsize(r->elf, ELF_T_SYM, 1, EV_CURRENT);
	uint32_t names =
		add_table(r, DT_STRTAB,
			  (struct op_section_header){ ".dynstr", SHT_STRTAB,
						      .size = dynamic_value(r, DT_STRSZ) });
	uint32_t symbols =
		add_table(r, DT_SYMTAB,
			  (struct op_section_header){ ".dynsym", SHT_DYNSYM, names,
						      .size = count * size, .entry_size = size });
	if (!symbols)
		return;
	renumber_symbols(r, op_vec_last(&r->sections));
	add_table(r, DT_VERSYM,
		  (struct op_section_header){ ".gnu.version", SHT_GNU_versym, symbols,
					      .size = count * sizeof(GElf_Versym),
					      .entry_size = sizeof(GElf_Versym) });
	add_relocations(r, DT_JMPREL, DT_PLTRELSZ, dynamic_value(r, DT_PLTREL) == DT_RELA, symbols);
	add_table(r, DT_PLTGOT,
		  (struct op_section_header){ ".got.plt", SHT_PROGBITS, .size = r->writer.word });
}

void op_headers_rebuild(Elf *elf, struct op_buffer *out)
{
	size_t size = 0;
	const char *data = elf_rawfile(elf, &size);
	op_buffer_add(out, data, size);
	struct rebuilder r = { elf, .writer = writer_of(out) };
	r.file = op_cursor_over(data, size, r.writer.big_endian);
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_DYNAMIC && !r.dynamic.len)
			read_dynamic(&r, &segment);
		if (segment.p_type != PT_LOAD)
			continue;
		op_vec_push(&r.segments, segment);
		if ((segment.p_flags & PF_X) && r.sections.len < MAX_CODE_SEGMENTS)
			add_code(&r, &segment);
	}
	add_dynamic_tables(&r);
	op_headers_append(out, &r.sections);
	op_vec_free(&r.segments);
	op_map_free(&r.dynamic);
	op_vec_free(&r.sections);
}
