// Our reading of real programs' unwind tables, held against libdw's.
#include "libop/unwind/cfi.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gelf.h>
#include <link.h>

#include "libop/base/file.h"
#include "testsuite/unit/harness.h"

#define ADDRESSES_PER_SEGMENT 5000

static void expect_same_cfa(Dwarf_Frame *frame, const struct op_cfi_place *cfa)
{
	Dwarf_Op *ops;
	size_t count;
	EXPECT_EQ(dwarf_frame_cfa(frame, &ops, &count), 0);
	if (count == 1 && ops->atom == DW_OP_bregx) {
		EXPECT_EQ(cfa->how, OP_CFI_SUM);
		EXPECT_EQ(cfa->reg, ops->number);
		EXPECT_EQ(cfa->offset, ops->number2);
	} else if (count > 1) {
		EXPECT_EQ(cfa->how, OP_CFI_EXPRESSION);
	}
}

static void expect_same_slot(Dwarf_Frame *frame, int reg, const struct op_cfi_place *place)
{
	Dwarf_Op room[3], *ops;
	size_t count;
	EXPECT_EQ(dwarf_frame_register(frame, reg, room, &ops, &count), 0);
	bool saved = count == 2 && ops[0].atom == DW_OP_call_frame_cfa &&
		     ops[1].atom == DW_OP_plus_uconst;
	EXPECT_EQ(place->in_memory && place->reg == OP_CFI_CFA && place->offset, saved);
	if (saved)
		EXPECT_EQ(place->offset, ops[1].number);
}

static void expect_same_others(Dwarf_Frame *frame, const struct op_abi *abi,
			       const struct op_cfi_others *others)
{
	const uint8_t *slot = others->slots;
	for (int reg = 0; reg < abi->pc; reg++) {
		struct op_cfi_place place = { .how = OP_CFI_SAME };
		if (others->saved >> reg & 1)
			place = op_cfi_sum(
				others->base,
				(uint64_t)(others->offset + (int64_t)*slot++ * abi->word), true);
		if (reg != abi->fp && reg != abi->sp)
			expect_same_slot(frame, reg, &place);
	}
}

/** Returns how many rules were compared. */
static size_t compare_file(const char *path)
{
	op_autoclose int fd = open(path, O_RDONLY);
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	GElf_Ehdr header = { 0 };
	gelf_getehdr(elf, &header);
	const struct op_abi *abi = op_abi_find(header.e_machine, gelf_getclass(elf) == ELFCLASS32);
	Dwarf_CFI *theirs = abi ? dwarf_getcfi_elf(elf) : NULL;
	op_auto(op_cfi) ours = op_cfi_open(fd, OP_CFI_BUDGET);
	op_automap struct op_cfi_cache cache = { 0 };
	size_t compared = 0;
	GElf_Phdr segment;
	for (int i = 0; theirs && gelf_getphdr(elf, i, &segment); i++) {
		bool is_code = segment.p_type == PT_LOAD && segment.p_flags & PF_X;
		for (int n = 0; is_code && n < ADDRESSES_PER_SEGMENT; n++) {
			uint64_t into = test_random_below(segment.p_filesz);
			op_autofree Dwarf_Frame *frame = NULL;
			if (dwarf_cfi_addrframe(theirs, segment.p_vaddr + into, &frame) != 0)
				continue;
			const struct op_cfi_rule *rule =
				op_cfi_rule(&cache, ours, segment.p_offset + into, false);
			if (rule->kind == OP_CFI_NONE || rule->inferred)
				FAIL("%s has no rule at 0x%zx", path,
				     (size_t)(segment.p_vaddr + into));
			expect_same_cfa(frame, &rule->cfa);
			expect_same_slot(frame, dwarf_frame_info(frame, NULL, NULL, NULL),
					 &rule->return_address);
			expect_same_slot(frame, abi->fp, &rule->fp);
			expect_same_others(frame, abi, &rule->others);
			compared++;
		}
	}
	dwarf_cfi_end(theirs);
	elf_end(elf);
	return compared;
}

static int compare_loaded(struct dl_phdr_info *info, size_t size OP_UNUSED, void *compared)
{
	*(size_t *)compared += compare_file(*info->dlpi_name ? info->dlpi_name : "/proc/self/exe");
	return 0;
}

static void need_unwinder(void)
{
	extern const ElfW(Ehdr) __ehdr_start;
	if (!op_abi_find(__ehdr_start.e_machine, sizeof(long) == 4))
		test_skip("this architecture is not unwound");
}

TEST(rules_agree_with_libdw_in_this_program_and_its_libraries)
{
	need_unwinder();
	size_t compared = 0;
	dl_iterate_phdr(compare_loaded, &compared);
	EXPECT(compared > ADDRESSES_PER_SEGMENT);
}

TEST(rules_are_found_in_a_file_without_sections)
{
	need_unwinder();
	op_autovec struct op_buffer self = { 0 };
	EXPECT_OK(op_file_read("/proc/self/exe", SIZE_MAX, &self));
	ElfW(Ehdr) *header = (void *)self.at;
	header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
	EXPECT(compare_file(test_write_bytes(test_tmpdir(), "bare", self.at, self.len)) > 1000);
}
