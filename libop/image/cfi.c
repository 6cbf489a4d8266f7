#include "libop/image/cfi.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>
#include <malloc.h>
#include <sys/stat.h>

#include "libop/base/map.h"
#include "libop/base/text.h"
#include "libop/image/abi.h"

#define MAX_TABLE_BYTES (UINT64_C(256) << 20)
#define MAX_CACHED_RULES (1 << 18)
#define MAX_EXPRESSION 32
#define MAX_FRAME_BYTES \
	65536 // libdw makes room for every register up to the highest that is named.
#define LIBDW_BYTES_PER_RULE 32 // It keeps each function's entry, which several rules share.
/** Start-up code, the dynamic linker's above all, often has no rules. It is never longer. */
#define ENTRY_CODE_BYTES 96

struct range {
	uint64_t start, size;
};

struct op_cfi {
	struct OP_MAP(uint64_t, struct op_cfi_rule) rules;
	struct OP_VEC(struct op_cfi_operation) operations;

	const struct op_abi *abi;
	struct range entry;
	struct OP_VEC(struct range) stubs; // The PLT, for which only some linkers write rules.
	size_t table_bytes;
	bool distrusted; // It has named an absurd register, and is asked no more.

	void *image; // What @elf reads, if that is not a file.
	Elf *elf;
	Dwarf *dwarf;
	Dwarf_CFI *eh_frame, *debug_frame;
};

/* Opening */

/** A section's size in memory. */
static uint64_t loaded_size(Elf_Scn *section, const GElf_Shdr *header)
{
	GElf_Chdr compressed;
	if (header->sh_size <= MAX_TABLE_BYTES && header->sh_flags & SHF_COMPRESSED &&
	    gelf_getchdr(section, &compressed))
		return OP_MAX(compressed.ch_size, header->sh_size);
	return header->sh_size;
}

/**
 * Note the sections that matter and hide the others from libdw, which would read and inflate all
 * debug information. Only libelf's copy of the headers changes. True if there is a .debug_frame.
 */
static bool survey_sections(struct op_cfi *cfi, size_t names)
{
	bool has_debug_frame = false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(cfi->elf, section));) {
		GElf_Shdr header;
		if (!gelf_getshdr(section, &header) || elf_ndxscn(section) == names)
			continue;
		const char *name = elf_strptr(cfi->elf, names, header.sh_name) ?: "";
		if (op_text_after(name, ".plt") || op_streq(name, ".iplt"))
			op_vec_push(&cfi->stubs, (struct range){ header.sh_addr, header.sh_size });

		bool is_debug_frame = op_streq(name, ".debug_frame");
		bool is_table = is_debug_frame || op_text_after(name, ".eh_frame");
		uint64_t size = is_table ? loaded_size(section, &header) : UINT64_MAX;
		if (size <= MAX_TABLE_BYTES - cfi->table_bytes) {
			cfi->table_bytes += size;
			has_debug_frame |= is_debug_frame;
		} else {
			header.sh_name = 0;
			header.sh_type = SHT_NOBITS;
			gelf_update_shdr(section, &header);
		}
	}
	return has_debug_frame;
}

static void read_tables(struct op_cfi *cfi, uint64_t file_size)
{
	size_t sections = 0, names;
	if (elf_getshdrnum(cfi->elf, &sections) != 0 || sections == 0) {
		// libdw finds .eh_frame through its segment, and reads on to the end of the file.
		cfi->table_bytes = file_size;
		if (file_size <= MAX_TABLE_BYTES)
			cfi->eh_frame = dwarf_getcfi_elf(cfi->elf);
		return;
	}
	GElf_Shdr header;
	if (elf_getshdrstrndx(cfi->elf, &names) != 0 ||
	    !gelf_getshdr(elf_getscn(cfi->elf, names), &header) ||
	    header.sh_size > MAX_TABLE_BYTES || header.sh_flags & SHF_COMPRESSED)
		return;
	if (survey_sections(cfi, names)) {
		cfi->dwarf = dwarf_begin_elf(cfi->elf, DWARF_C_READ, NULL);
		cfi->debug_frame = dwarf_getcfi(cfi->dwarf);
	}
	cfi->eh_frame = dwarf_getcfi_elf(cfi->elf);
}

/** Takes @elf and @image. */
static struct op_cfi *load(Elf *elf, void *image, uint64_t file_size)
{
	op_auto(op_cfi) cfi = op_new(struct op_cfi);
	cfi->elf = elf;
	cfi->image = image;

	GElf_Ehdr header;
	GElf_Phdr first; // Asking for one makes libelf read them all, while it has the file.
	if (!elf || !gelf_getehdr(elf, &header) || !gelf_getphdr(elf, 0, &first))
		return NULL;
	cfi->abi = op_abi_find(header.e_machine, header.e_ident[EI_CLASS] == ELFCLASS32);
	if (!cfi->abi || cfi->abi->machine != header.e_machine)
		return NULL;
	if (header.e_entry)
		cfi->entry = (struct range){ header.e_entry, ENTRY_CODE_BYTES };

	read_tables(cfi, file_size);
	elf_cntl(elf, ELF_C_FDDONE);
	return cfi->eh_frame || cfi->debug_frame ? op_steal(&cfi) : NULL;
}

struct op_cfi *op_cfi_open(int fd)
{
	elf_version(EV_CURRENT);
	struct stat status;
	return fstat(fd, &status) ? NULL
				  : load(elf_begin(fd, ELF_C_READ, NULL), NULL, status.st_size);
}

struct op_cfi *op_cfi_parse(const void *data, size_t size)
{
	elf_version(EV_CURRENT);
	void *image = op_memdup(data, size);
	return load(elf_memory(image, size), image, size);
}

size_t op_cfi_memory(const struct op_cfi *cfi)
{
	if (!cfi)
		return 0;
	size_t per_rule = op_vec_elem_size(&cfi->rules) + 2 * sizeof(struct op_map_bucket);
	return sizeof(*cfi) + cfi->table_bytes + cfi->rules.cap * per_rule +
	       cfi->rules.len * LIBDW_BYTES_PER_RULE +
	       cfi->operations.cap * op_vec_elem_size(&cfi->operations);
}

void op_cfi_free(struct op_cfi *cfi)
{
	if (!cfi)
		return;
	dwarf_cfi_end(cfi->eh_frame);
	dwarf_end(cfi->dwarf); // It owns @debug_frame.
	elf_end(cfi->elf);
	free(cfi->image);
	op_map_free(&cfi->rules);
	op_vec_free(&cfi->operations);
	op_vec_free(&cfi->stubs);
	free(cfi);
}

/* From libdw's expressions to compact rules */

static struct op_cfi_operation register_plus(uint64_t reg, uint64_t offset)
{
	return (struct op_cfi_operation){ offset, DW_OP_bregx,
					  reg < OP_MAX_REGISTERS ? reg : OP_NO_REGISTER };
}

static struct op_cfi_operation normalize(const Dwarf_Op *op)
{
	if (op->atom == DW_OP_call_frame_cfa)
		return (struct op_cfi_operation){ 0, DW_OP_bregx, OP_CFI_CFA };
	if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
		return register_plus(op->number, op->atom == DW_OP_bregx ? op->number2 : 0);
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return register_plus(op->atom - DW_OP_breg0, op->number);
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		return (struct op_cfi_operation){ op->atom - DW_OP_lit0, DW_OP_constu };
	if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		return (struct op_cfi_operation){ op->number, DW_OP_constu };
	return (struct op_cfi_operation){ op->number, op->atom };
}

/** Nearly every expression is a register plus a constant; the others are kept whole. */
static struct op_cfi_place compile(struct op_cfi *cfi, const Dwarf_Op *ops, size_t count,
				   bool in_memory)
{
	if (count == 0 || count > MAX_EXPRESSION)
		return (struct op_cfi_place){ .how = OP_CFI_LOST };

	struct op_cfi_operation sum = normalize(&ops[0]);
	bool is_sum = sum.code == DW_OP_bregx && count <= 2;
	if (is_sum && count == 2) {
		struct op_cfi_operation second = normalize(&ops[1]);
		if (second.code == DW_OP_plus_uconst)
			sum.operand += second.operand;
		else if (second.code == DW_OP_bregx) // The CFA, pushed first, goes unused.
			sum = second;
		else
			is_sum = false;
	}
	if (is_sum && (int64_t)sum.operand == (int32_t)sum.operand)
		return (struct op_cfi_place){ (int32_t)sum.operand, OP_CFI_SUM, sum.reg, 0,
					      in_memory };

	int32_t first = (int32_t)cfi->operations.len;
	for (size_t i = 0; i < count; i++)
		op_vec_push(&cfi->operations, normalize(&ops[i]));
	return (struct op_cfi_place){ first, OP_CFI_EXPRESSION, 0, (uint8_t)count, in_memory };
}

/** False if the register is undefined in the caller. */
static bool find_register(struct op_cfi *cfi, Dwarf_Frame *frame, int reg,
			  struct op_cfi_place *place)
{
	Dwarf_Op room[3], *ops;
	size_t count;
	if (dwarf_frame_register(frame, reg, room, &ops, &count) != 0) {
		*place = (struct op_cfi_place){ .how = OP_CFI_LOST };
		return true;
	}
	if (count == 0) {
		// Callee-saved registers that a rule leaves out are also called undefined.
		*place = (struct op_cfi_place){ .how = OP_CFI_SAME };
		return !ops;
	}
	uint8_t last = ops[count - 1].atom;
	*place = compile(cfi, ops, count - (last == DW_OP_stack_value),
			 last != DW_OP_stack_value && last != DW_OP_regx);
	return true;
}

static bool is_saved_at(const struct op_cfi_place *place, uint8_t reg)
{
	return place->how == OP_CFI_SUM && place->in_memory && place->reg == reg;
}

static bool is_chained(const struct op_abi *abi, const struct op_cfi_rule *rule)
{
	if (is_saved_at(&rule->fp, abi->fp)) // A frame that realigned the stack.
		return rule->fp.offset == 0;
	if (!is_saved_at(&rule->fp, OP_CFI_CFA) ||
	    !is_saved_at(&rule->return_address, OP_CFI_CFA) ||
	    rule->return_address.offset != (int64_t)rule->fp.offset + abi->word)
		return false;
	// On x86 the register may have been saved there only to be put to another use.
	return abi->link != OP_NO_REGISTER ||
	       (rule->cfa.how == OP_CFI_SUM && rule->cfa.reg == abi->fp);
}

static bool read_rule_in(struct op_cfi *cfi, Dwarf_CFI *table, uint64_t address,
			 struct op_cfi_rule *rule)
{
	op_autofree Dwarf_Frame *frame = NULL;
	if (!table || cfi->distrusted || dwarf_cfi_addrframe(table, address, &frame) != 0)
		return false;
	cfi->distrusted = malloc_usable_size(frame) > MAX_FRAME_BYTES;

	bool is_signal = false;
	int column = dwarf_frame_info(frame, NULL, NULL, &is_signal);
	Dwarf_Op *ops;
	size_t count;
	if (dwarf_frame_cfa(frame, &ops, &count) != 0)
		return false;
	rule->cfa = compile(cfi, ops, count, false);
	rule->kind = is_signal ? OP_CFI_SIGNAL : OP_CFI_CALLED;
	if (!find_register(cfi, frame, column, &rule->return_address))
		rule->kind = OP_CFI_OUTERMOST;
	else if (rule->return_address.how == OP_CFI_SAME)
		rule->return_address =
			(struct op_cfi_place){ .how = OP_CFI_SUM, .reg = cfi->abi->link };
	find_register(cfi, frame, cfi->abi->fp, &rule->fp);
	find_register(cfi, frame, cfi->abi->base, &rule->base);
	if (is_signal)
		find_register(cfi, frame, cfi->abi->sp, &rule->sp);
	rule->chained = is_chained(cfi->abi, rule);
	return true;
}

static bool read_rule(struct op_cfi *cfi, uint64_t address, struct op_cfi_rule *rule)
{
	return read_rule_in(cfi, cfi->eh_frame, address, rule) ||
	       read_rule_in(cfi, cfi->debug_frame, address, rule);
}

struct op_cfi_rule op_cfi_entry_rule(const struct op_abi *abi)
{
	struct op_cfi_rule rule = {
		.kind = OP_CFI_CALLED,
		.cfa = { .how = OP_CFI_SUM, .reg = abi->sp },
		.return_address = { .how = OP_CFI_SUM, .reg = abi->link },
		.fp = { .how = OP_CFI_SAME },
		.base = { .how = OP_CFI_SAME },
	};
	if (abi->link == OP_NO_REGISTER) {
		rule.cfa.offset = abi->word;
		rule.return_address.reg = abi->sp;
		rule.return_address.in_memory = true;
	}
	return rule;
}

static bool holds(const struct range *range, uint64_t address)
{
	return address - range->start < range->size;
}

static bool find_address(const struct op_cfi *cfi, uint64_t offset, uint64_t *address)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(cfi->elf, i, &segment); i++) {
		*address = offset - segment.p_offset + segment.p_vaddr;
		if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz)
			return true;
	}
	return false;
}

static struct op_cfi_rule make_rule(struct op_cfi *cfi, uint64_t offset)
{
	struct op_cfi_rule rule = { .kind = OP_CFI_NONE };
	uint64_t address;
	if (!find_address(cfi, offset, &address) || read_rule(cfi, address, &rule))
		return rule;
	// Callers are looked up a byte early, which not every trampoline's rules allow for.
	struct op_cfi_rule other = { .kind = OP_CFI_NONE };
	if (read_rule(cfi, address + 1, &other) && other.kind == OP_CFI_SIGNAL)
		return other;
	op_each(stubs, &cfi->stubs)
		if (holds(stubs, address))
			return op_cfi_entry_rule(cfi->abi);
	// The entry of a 32-bit vDSO is an ordinary function, and has rules.
	if (holds(&cfi->entry, address) && !read_rule(cfi, cfi->entry.start, &other))
		rule.kind = OP_CFI_OUTERMOST;
	return rule;
}

const struct op_cfi_rule *op_cfi_rule(struct op_cfi *cfi, uint64_t offset)
{
	static const struct op_cfi_rule none = { .kind = OP_CFI_NONE };
	if (!cfi)
		return &none;
	struct op_cfi_rule *rule = op_map_find(&cfi->rules, offset);
	if (rule)
		return rule;
	if (cfi->rules.len + cfi->operations.len >= MAX_CACHED_RULES) {
		op_map_clear(&cfi->rules);
		cfi->operations.len = 0;
	}
	rule = op_map_slot(&cfi->rules, offset);
	*rule = make_rule(cfi, offset);
	return rule;
}

const struct op_cfi_operation *op_cfi_expression(const struct op_cfi *cfi,
						 const struct op_cfi_place *place)
{
	return cfi->operations.at + place->offset;
}
