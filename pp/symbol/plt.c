/*
 * Names for the stubs of the procedure linkage table (PLT), through which code calls other files
 * and indirect functions.
 *
 * Each stub jumps through a slot of the global offset table, and the relocation of that slot names
 * the callee. Linkers lay stubs out in many ways, so on x86 and arm64 the slot is read from the
 * stub's own instructions. Elsewhere libbfd knows the layout, or the table below does.
 */
#include <inttypes.h>

#include "libop/base/cursor.h"
#include "libop/base/text.h"
#include "pp/symbol/bfd.h"
#include "pp/symbol/functions.h"

#define USUAL_STUB_SIZE 16

/** Tables that have one entry for each relocation, in order: for machines that libbfd lacks. */
static const struct plt_layout {
	uint16_t machine;
	uint8_t header_size, entry_size;
} layouts[] = { { EM_RISCV, 32, 16 }, { EM_S390, 32, 32 } };

struct plt_reader {
	struct op_objfile *object;
	const struct op_functions *functions;
	struct op_pool *names;
	const struct plt_machine *machine;
	uint64_t got; // What i386 stubs have in %ebx.
	struct OP_MAP(uint64_t, const char *) callees; // By the address of their slots.
	struct op_raw_symbols stubs;
	struct op_buffer name; // Of the stub at hand.
};

/** Each reads the stub at @address through @c, and gives its slot; or 0 if there is no stub. */
typedef uint64_t slot_reader(const struct plt_reader *reader, struct op_cursor *c,
			     uint64_t address);

static bool skip(struct op_cursor *c, const char *bytes)
{
	size_t size = strlen(bytes);
	return op_cursor_left(c) >= size && memcmp(c->data + c->pos, bytes, size) == 0 &&
	       op_cursor_bytes(c, size);
}

static uint64_t read_x86_64(const struct plt_reader *reader OP_UNUSED, struct op_cursor *c,
			    uint64_t address)
{
	skip(c, "\xf3\x0f\x1e\xfa"); // endbr64
	if (skip(c, "\x41\xbb")) // mov $INDEX,%r11d, in mold's stubs.
		op_cursor_u32(c);
	skip(c, "\xf2"); // bnd
	// jmp *SLOT(%rip); or mov SLOT(%rip),%r11 before a retpoline.
	if (!skip(c, "\xff\x25") && !skip(c, "\x4c\x8b\x1d"))
		return 0;
	int32_t distance = (int32_t)op_cursor_u32(c);
	return address + c->pos + (uint64_t)distance;
}

static uint64_t read_i386(const struct plt_reader *reader, struct op_cursor *c,
			  uint64_t address OP_UNUSED)
{
	skip(c, "\xf3\x0f\x1e\xfb"); // endbr32
	// jmp *SLOT; or push %eax and mov SLOT,%eax before a retpoline. Then the same from %ebx.
	if (skip(c, "\xff\x25") || skip(c, "\x50\xa1"))
		return op_cursor_u32(c);
	if (skip(c, "\xff\xa3") || skip(c, "\x50\x8b\x83"))
		return (uint32_t)(reader->got + op_cursor_u32(c));
	return 0;
}

// adrp x16, PAGE; ldr x17, [x16, #OFFSET]
static uint64_t read_arm64(const struct plt_reader *reader OP_UNUSED, struct op_cursor *c,
			   uint64_t address)
{
	skip(c, "\x5f\x24\x03\xd5"); // bti c
	uint64_t page = (address + c->pos) >> 12;
	uint32_t adrp = op_cursor_u32(c);
	uint32_t ldr = op_cursor_u32(c);
	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;
	uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), sign = 1 << 20;
	return ((page + (pages ^ sign) - sign) << 12) + (uint64_t)(ldr >> 10 & 0xfff) * 8;
}

static const struct plt_machine {
	uint16_t machine;
	uint8_t alignment; // Of a stub.
	uint32_t jump_slot, data_slot, indirect_slot; // Types of relocation.
	slot_reader *read_slot;
} machines[] = {
	{ EM_X86_64, 8, R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT, R_X86_64_IRELATIVE, read_x86_64 },
	{ EM_386, 8, R_386_JMP_SLOT, R_386_GLOB_DAT, R_386_IRELATIVE, read_i386 },
	{ EM_AARCH64, 4, R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT, R_AARCH64_IRELATIVE, read_arm64 },
};

/** An indirect function's symbol has the address of its resolver, which has a symbol too. */
static const char *indirect_name(struct plt_reader *reader, uint64_t resolver)
{
	const struct op_symbol *symbol = op_functions_find(reader->functions, resolver);
	if (!symbol || symbol->address != resolver)
		return op_pool_format(reader->names, "*ABS*+0x%" PRIx64, resolver); // As objdump.
	const struct op_raw_symbols aliases = op_functions_aliases(reader->functions, symbol);
	op_each(alias, &aliases)
		if (alias->is_indirect)
			return alias->name;
	return symbol->name;
}

// Without an addend, the resolver's address is what the slot starts out with.
static uint64_t content_of_slot(const struct op_objfile *object, uint64_t slot)
{
	struct op_cursor c =
		op_cursor_over(object->data, object->size, op_objfile_is_big_endian(object));
	op_each(segment, &object->segments) {
		if (slot - segment->address < segment->size) {
			op_cursor_seek(&c, segment->offset + (slot - segment->address));
			return op_cursor_uint(&c, op_objfile_is_64bit(object) ? 8 : 4);
		}
	}
	return 0;
}

static const char *symbol_name(Elf *elf, const GElf_Shdr *relocations, uint64_t info)
{
	Elf_Scn *table = elf_getscn(elf, relocations->sh_link);
	GElf_Shdr header;
	GElf_Sym symbol;
	const char *name =
		gelf_getshdr(table, &header) && gelf_getsym(elf_getdata(table, NULL),
							    (int)GELF_R_SYM(info), &symbol)
			? elf_strptr(elf, header.sh_link, symbol.st_name)
			: NULL;
	return name && *name ? name : NULL;
}

static bool read_relocation(Elf_Data *data, int index, GElf_Rela *ret)
{
	GElf_Rel plain;
	if (!data || data->d_type != ELF_T_REL)
		return gelf_getrela(data, index, ret);
	if (!gelf_getrel(data, index, &plain))
		return false;
	*ret = (GElf_Rela){ plain.r_offset, plain.r_info };
	return true;
}

static void list_callees(struct plt_reader *reader, Elf_Data *data, const GElf_Shdr *header)
{
	const struct plt_machine *machine = reader->machine;
	GElf_Rela entry;
	for (int i = 0; read_relocation(data, i, &entry); i++) {
		uint64_t type = GELF_R_TYPE(entry.r_info);
		const char *name = NULL;
		if (type == machine->jump_slot || type == machine->data_slot)
			name = symbol_name(reader->object->elf, header, entry.r_info);
		else if (type == machine->indirect_slot)
			name = indirect_name(
				reader, (uint64_t)entry.r_addend
						?: content_of_slot(reader->object, entry.r_offset));
		if (name)
			*op_map_slot(&reader->callees, entry.r_offset) = name;
	}
}

static void add_stub(struct plt_reader *reader, const char *callee, const struct op_section *code,
		     uint64_t offset, uint64_t size)
{
	reader->name.len = 0;
	op_buffer_add(&reader->name, callee, strlen(callee));
	op_buffer_add(&reader->name, "@plt", strlen("@plt"));
	op_vec_push(&reader->stubs,
		    { .name = op_pool_copy(reader->names, reader->name.at, reader->name.len),
		      .address = code->address + offset,
		      .size = size,
		      .section_end = op_span_end(code->address, code->size) });
}

// In a section of their own, stubs reach to the next. Among other code they have the usual size.
static void decode_stubs(struct plt_reader *reader, const struct op_section *code)
{
	const uint8_t *bytes = reader->object->data + code->offset;
	uint64_t size = reader->object->had_no_sections ? USUAL_STUB_SIZE : 0;
	uint64_t step = reader->machine->alignment;
	for (uint64_t at = -code->address % step; at < code->size; at += step) {
		struct op_cursor c = op_cursor_over(bytes + at, code->size - at, false);
		uint64_t slot = reader->machine->read_slot(reader, &c, code->address + at);
		const char **callee =
			slot && !c.overrun ? op_map_find(&reader->callees, slot) : NULL;
		if (!callee)
			continue;
		add_stub(reader, *callee, code, at, size);
		at += (c.pos - 1) / step * step;
	}
}

static void read_by_decoding(struct plt_reader *reader)
{
	struct op_objfile *object = reader->object;
	GElf_Shdr header;
	const char *name;
	for (Elf_Scn *s = NULL; (s = op_elf_next_section(object->elf, s, &header, &name));) {
		if ((header.sh_type == SHT_RELA || header.sh_type == SHT_REL) &&
		    (header.sh_flags & SHF_ALLOC))
			list_callees(reader, elf_getdata(s, NULL), &header);
		else if (op_streq(name, ".got.plt") || (op_streq(name, ".got") && !reader->got))
			reader->got = header.sh_addr;
	}
	op_each(code, &object->code)
		if (code->stored && op_objfile_may_hold_stubs(object, code))
			decode_stubs(reader, code);
}

static void read_by_layout(struct plt_reader *reader, const struct plt_layout *layout)
{
	Elf *elf = reader->object->elf;
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(op_elf_section_named(elf, ".rela.plt", &header), NULL);
	const struct op_section *plt = op_objfile_code_named(reader->object, ".plt");
	if (!data || !plt || !header.sh_entsize ||
	    layout->header_size + header.sh_size / header.sh_entsize * layout->entry_size !=
		    plt->size)
		return;
	GElf_Rela entry;
	for (int i = 0; gelf_getrela(data, i, &entry); i++)
		add_stub(reader,
			 symbol_name(elf, &header, entry.r_info)
				 ?: indirect_name(reader, (uint64_t)entry.r_addend),
			 plt, layout->header_size + (uint64_t)i * layout->entry_size,
			 layout->entry_size);
}

// libbfd calls the stub of an indirect function "*ABS*+0xRESOLVER@plt".
static void read_through_bfd(struct plt_reader *reader)
{
	op_bfd_read_plt(reader->object, reader->names, &reader->stubs);
	op_each(stub, &reader->stubs) {
		const char *number = op_text_after(stub->name, "*ABS*+");
		if (number)
			stub->name =
				op_pool_format(reader->names, "%s@plt",
					       indirect_name(reader, strtoull(number, NULL, 16)));
	}
}

void op_functions_of_plt(struct op_functions *plt, struct op_objfile *object,
			 const struct op_functions *functions, struct op_pool *names)
{
	struct plt_reader reader = { object, functions, names };
	for (size_t i = 0; i < OP_ARRAY_LEN(machines); i++)
		if (machines[i].machine == object->header.e_machine)
			reader.machine = &machines[i];
	if (reader.machine)
		read_by_decoding(&reader);
	else
		read_through_bfd(&reader);
	for (size_t i = 0; i < OP_ARRAY_LEN(layouts) && !reader.stubs.len; i++)
		if (layouts[i].machine == object->header.e_machine)
			read_by_layout(&reader, &layouts[i]);
	op_functions_choose(plt, &reader.stubs, OP_RULES_SIZED);
	op_map_free(&reader.callees);
	op_vec_free(&reader.stubs);
	op_vec_free(&reader.name);
}
