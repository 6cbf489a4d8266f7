// The unwinder, on made-up programs for each architecture.
#include "libop/unwind/unwind.h"

#include <dwarf.h>
#include <elf.h>
#include <fcntl.h>
#include <gelf.h>
#include <sys/resource.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "testsuite/unit/harness.h"

#define CODE 0x400000 // Where a program is mapped. Its functions are 0x100 bytes each.
#define LINKED 0x10000 // Where it was linked.
#define NEGATE_RA_STATE_WITH_PC 0x2c
#define STACK 0x7f000000
#define BYTES(...) (const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ })

enum {
	ENTRY = 0x100, // Has no rules.
	START = 0x200,
	PLAIN = 0x300, // Four words of frame, and no frame pointer.
	FRAMED = 0x400,
	LEAF = 0x500,
	TRAMPOLINE = 0x600,
	BARE_TRAMPOLINE = 0x680, // As in the 32-bit vDSO of Linux 7.
	STUB = 0x700,
	JIT = 0x800, // Has no rules.
	PLT = 0x900, // Has no rules, but a section.
	END = 0xa00,
};

enum {
	X86_BP = 6,
	X86_SP,
	X86_IP
};
enum {
	ARM_FP = 29,
	ARM_LR,
	ARM_SP,
	ARM_PC
};

struct program {
	uint16_t machine;
	size_t word;
	bool debug_frame;
	bool compressed;
	struct op_buffer table, file;
	struct op_cfi *cfi;
	struct op_cfi_cache rules;
	struct op_trail *trail;

	enum op_unwind_method method;
	uint32_t depth;
	bool is_generated; // The function JIT is in a mapping that no file has.
	bool has_runtime;
	struct op_generated_frame first_generated;
	const struct op_registers *start;
	bool without_copy, chain_cut, is_precise;
	uint64_t regs[33]; // By perf's numbers.
	struct op_buffer stack, chain;
};

static void program_free(struct program *p)
{
	op_vec_free(&p->table);
	op_vec_free(&p->file);
	op_vec_free(&p->stack);
	op_vec_free(&p->chain);
	op_cfi_free(p->cfi);
	op_map_free(&p->rules);
}

/** A CIE with the state at a function's entry, and an FDE with the changes @rules to it. */
static void add_function(struct program *p, uint32_t start, const uint8_t *rules, size_t size)
{
	op_autovec struct op_buffer cie = { 0 };
	op_buffer_uint(&cie, p->debug_frame ? UINT32_MAX : 0, 4, false);
	op_buffer_uint(&cie, 1, 1, false);
	bool is_signal = start >= TRAMPOLINE - 1 && start < STUB;
	op_buffer_string(&cie, is_signal ? "S" : "");
	if (p->machine == EM_X86_64)
		op_buffer_add(&cie,
			      BYTES(1, 0x78, 16, DW_CFA_def_cfa, 7, 8, DW_CFA_offset + 16, 1));
	else if (p->machine == EM_386)
		op_buffer_add(&cie, BYTES(1, 0x7c, 8, DW_CFA_def_cfa, 4, 4, DW_CFA_offset + 8, 1));
	else
		op_buffer_add(&cie, BYTES(4, 0x78, 30, DW_CFA_def_cfa, 31, 0));

	size_t cie_at = p->table.len;
	op_buffer_uint(&p->table, cie.len, 4, false);
	op_buffer_add(&p->table, cie.at, cie.len);
	op_buffer_uint(&p->table, 4 + 2 * p->word + size, 4, false);
	op_buffer_uint(&p->table, p->debug_frame ? cie_at : p->table.len - cie_at, 4, false);
	op_buffer_uint(&p->table, LINKED + start, p->word, false);
	op_buffer_uint(&p->table, is_signal ? 0x10 : 0xf0, p->word, false);
	op_buffer_add(&p->table, rules, size);
}

static void add_section(Elf *elf, GElf_Shdr header, const void *data)
{
	Elf_Scn *section = elf_newscn(elf);
	*elf_newdata(section) =
		(Elf_Data){ (void *)data, ELF_T_BYTE, EV_CURRENT, header.sh_size, 0, 1 };
	EXPECT(gelf_update_shdr(section, &header));
}

static void link_program(struct program *p)
{
	static const char names[] = "\0.plt\0.eh_frame\0.debug_frame";
	static const uint8_t plt[0x100];
	const char *path = test_write_file(test_tmpdir(), "program", "");
	op_autoclose int fd = open(path, O_RDWR);
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_WRITE, NULL);
	GElf_Ehdr header;
	EXPECT(gelf_newehdr(elf, p->word == 8 ? ELFCLASS64 : ELFCLASS32) &&
	       gelf_getehdr(elf, &header));
	header.e_ident[EI_DATA] = ELFDATA2LSB;
	header.e_type = ET_DYN;
	header.e_machine = p->machine;
	header.e_entry = LINKED + ENTRY;
	header.e_shstrndx = 1;
	EXPECT(gelf_update_ehdr(elf, &header) && gelf_newphdr(elf, 1));
	gelf_update_phdr(elf, 0, &(GElf_Phdr){ PT_LOAD, .p_vaddr = LINKED, .p_filesz = END });
	add_section(elf, (GElf_Shdr){ 0, SHT_STRTAB, .sh_size = sizeof(names) }, names);
	add_section(elf,
		    (GElf_Shdr){ 1, SHT_PROGBITS, .sh_addr = LINKED + PLT, .sh_size = sizeof(plt) },
		    plt);
	add_section(elf,
		    (GElf_Shdr){ p->debug_frame ? 16 : 6, SHT_PROGBITS, .sh_size = p->table.len },
		    p->table.at);
	if (p->compressed)
		EXPECT_EQ(elf_compress(elf_getscn(elf, 3), ELFCOMPRESS_ZLIB, ELF_CHF_FORCE), 1);
	EXPECT(elf_update(elf, ELF_C_WRITE) > 0);
	elf_end(elf);

	EXPECT_OK(op_file_read(path, SIZE_MAX, &p->file));
	EXPECT((p->cfi = op_cfi_open(fd, OP_CFI_BUDGET)));
	EXPECT_EQ(ftruncate(fd, 0), 0); // From here on the file is not needed.
}

static struct program x86_program(size_t word, bool debug_frame)
{
	struct program p = { word == 8 ? EM_X86_64 : EM_386, word, debug_frame,
			     .depth = UINT32_MAX };
	uint8_t ip = word == 8 ? 16 : 8, sp = word == 8 ? 7 : 4, bp = word == 8 ? 6 : 5;
	add_function(&p, START, BYTES(DW_CFA_undefined, ip));
	add_function(&p, PLAIN, BYTES(DW_CFA_def_cfa_offset, 4 * word));
	add_function(&p, FRAMED, BYTES(DW_CFA_def_cfa, bp, 2 * word, DW_CFA_offset + bp, 2));
	add_function(&p, LEAF, BYTES(DW_CFA_def_cfa_offset, word, DW_CFA_offset + bp, 2));
	if (!debug_frame) // The interrupted sp and ip are on top of the stack.
		add_function(&p, TRAMPOLINE - 1,
			     BYTES(DW_CFA_def_cfa_expression, 3, DW_OP_breg0 + sp, 0, DW_OP_deref,
				   DW_CFA_expression, ip, 2, DW_OP_breg0 + sp, word));
	add_function(&p, BARE_TRAMPOLINE,
		     BYTES(DW_CFA_def_cfa_offset, 2 * word, DW_CFA_offset + sp, 2));
	// As linkers describe a PLT: one more word is pushed from byte 11 of each 16 on.
	add_function(&p, STUB,
		     BYTES(DW_CFA_def_cfa_expression, 11, DW_OP_breg0 + sp, word, DW_OP_breg0 + ip,
			   0, DW_OP_lit15, DW_OP_and, DW_OP_lit11, DW_OP_ge,
			   word == 8 ? DW_OP_lit3 : DW_OP_lit2, DW_OP_shl, DW_OP_plus));
	link_program(&p);
	p.regs[X86_SP] = STACK;
	p.regs[X86_BP] = 1;
	return p;
}

static struct program arm64_program(void)
{
	struct program p = { EM_AARCH64, 8, .depth = UINT32_MAX };
	add_function(&p, START, BYTES(DW_CFA_undefined, 30));
	add_function(&p, FRAMED,
		     BYTES(DW_CFA_AARCH64_negate_ra_state, NEGATE_RA_STATE_WITH_PC,
			   DW_CFA_def_cfa_offset, 32, DW_CFA_offset + 29, 4, DW_CFA_offset + 30,
			   3));
	add_function(&p, LEAF, BYTES(DW_CFA_nop));
	link_program(&p);
	p.regs[ARM_SP] = STACK;
	return p;
}

#define WORDS(...) (const uint64_t[]){ __VA_ARGS__ }, sizeof((const uint64_t[]){ __VA_ARGS__ }) / 8
#define STACK_IS(p, ...) fill(&(p)->stack, (p)->word, WORDS(__VA_ARGS__))
#define CHAIN_IS(p, ...) fill(&(p)->chain, 8, WORDS(__VA_ARGS__))
/** Where a call from @function returns to. Its frame shows as @function + 0x10. */
#define FROM(function) (CODE + (function) + 0x11)

static void fill(struct op_buffer *out, size_t width, const uint64_t *words, size_t count)
{
	out->len = 0;
	for (size_t i = 0; i < count; i++)
		op_buffer_uint(out, words[i], width, false);
}

static bool find_program(void *context, uint64_t address, struct op_code *ret)
{
	const struct program *p = context;
	*ret = (struct op_code){ p->cfi, CODE, CODE + (p->is_generated ? JIT : END), 0, 7 };
	if (p->is_generated && address >= CODE + JIT)
		*ret = (struct op_code){ NULL, CODE + JIT, CODE + PLT, JIT, 7, .generated = true };
	return address >= ret->start && address < ret->end;
}

/** The frames' offsets when stopped at @offset, and "cut" if that is not all. */
static const char *unwind_at(struct program *p, uint64_t offset)
{
	bool is_arm64 = p->machine == EM_AARCH64;
	p->regs[is_arm64 ? ARM_PC : X86_IP] = CODE + offset;
	struct op_unwind_sample sample = { is_arm64 ? EM_AARCH64 : EM_X86_64, p->word == 4 };
	sample.register_mask = op_unwind_register_mask(sample.machine);
	op_autovec struct op_buffer registers = { 0 };
	for (size_t i = 0; i < OP_ARRAY_LEN(p->regs); i++)
		if (sample.register_mask >> i & 1)
			op_buffer_uint(&registers, p->regs[i], 8, false);
	sample.registers = op_cursor_over(registers.at, p->without_copy ? 0 : registers.len, false);
	sample.chain_cut = p->chain_cut;
	sample.stack = op_cursor_over(p->stack.at, p->stack.len, false);
	sample.chain = op_cursor_over(p->chain.at, p->chain.len, false);

	op_autovec struct op_unwound_frames frames = { 0 };
	const struct op_unwinder unwinder = { p->method,
					      p->depth,
					      find_program,
					      p,
					      &p->rules,
					      p->trail,
					      .first_generated =
						      p->has_runtime ? &p->first_generated : NULL };
	sample.sampled_ip = p->is_precise ? CODE + offset : 0;
	bool whole = op_unwind_from(&unwinder, &sample, p->start, &frames);
	op_autovec struct op_buffer text = { 0 };
	EXPECT(frames.len <= p->depth);
	op_each(frame, &frames) {
		if (frame->image == OP_UNWOUND_UNKNOWN) {
			op_buffer_printf(&text, "? ");
			continue;
		}
		EXPECT(frame->image == 7 && frame->offset <= END);
		op_buffer_printf(&text, "%x ", (unsigned)frame->offset);
	}
	return test_format("%s%s", op_buffer_text(&text), whole ? "end" : "cut");
}

#define PROGRAM op_scoped(program_free) struct program

TEST(rules_and_frame_pointers_take_turns_in_one_stack)
{
	for (int variant = 0; variant < 4; variant++) {
		PROGRAM p = x86_program(variant & 1 ? 4 : 8, variant & 2);
		p.regs[X86_BP] = STACK + 5 * p.word;
		STACK_IS(&p, 0, 0, 0, FROM(JIT), 0, STACK + 7 * p.word, FROM(FRAMED), 1,
			 FROM(PLAIN), 0, 0, 0, FROM(START));
		EXPECT_STR(unwind_at(&p, PLAIN), "300 810 410 310 210 end");
		p.depth = 5;
		EXPECT_STR(unwind_at(&p, PLAIN), "300 810 410 310 210 end");
		p.depth = 4;
		EXPECT_STR(unwind_at(&p, PLAIN), "300 810 410 310 cut");
		p.method = OP_UNWIND_DWARF;
		EXPECT_STR(unwind_at(&p, PLAIN), "300 810 cut");
	}
}

// A sound stack of 12 frames, then with a word or the frame pointer changed to another likely one.
TEST(a_trail_gives_what_a_walk_would_however_the_stack_has_changed)
{
	for (size_t word = 4; word <= 8; word += 4) {
		PROGRAM p = x86_program(word, false);
		op_autovec struct op_trail trail = { 0 };
		uint64_t sound[64] = { 0 }, *link = &p.regs[X86_BP];
		size_t count = 3;
		for (int frame = 0; frame < 10; frame++) {
			bool is_framed = test_random_below(2);
			sound[count++] = is_framed ? FROM(FRAMED) : FROM(PLAIN);
			count += is_framed ? test_random_below(4) : 3;
			if (is_framed) {
				*link = STACK + count * word;
				link = &sound[count++];
			}
		}
		sound[count++] = FROM(START);
		uint64_t sound_fp = p.regs[X86_BP], words[OP_ARRAY_LEN(sound)];
		for (int round = 0; round < 3000; round++) {
			const uint64_t likely[] = { FROM(PLAIN), FROM(FRAMED), FROM(START),
						    STACK + test_random_below(count) * word };
			memcpy(words, sound, sizeof(words));
			p.regs[X86_BP] = test_random_below(8) ? sound_fp : likely[3];
			if (round % 3)
				words[test_random_below(count)] =
					likely[test_random_below(OP_ARRAY_LEN(likely))];
			fill(&p.stack, word, words, count - !test_random_below(20));
			p.depth = test_random_below(10) ? UINT32_MAX : 11;
			p.trail = NULL;
			const char *walked = unwind_at(&p, PLAIN);
			p.trail = &trail;
			EXPECT_STR(unwind_at(&p, PLAIN), walked);
		}
		EXPECT(trail.len > 0);
	}
}

TEST(a_runtime_learns_where_generated_code_begins_and_resumes_the_walk_above_it)
{
	PROGRAM p = x86_program(8, false);
	p.is_generated = p.has_runtime = true;
	p.regs[X86_BP] = 0x77;
	STACK_IS(&p, 0, 0, 0, FROM(JIT), 0, 0, 0, 0, 0, FROM(START));
	EXPECT_STR(unwind_at(&p, PLAIN), "300 810 cut");
	const struct op_abi *abi = p.first_generated.stack.abi;
	struct op_registers regs = p.first_generated.regs;
	EXPECT_EQ(p.first_generated.index, 1);
	EXPECT_EQ(regs.value[abi->pc], FROM(JIT));
	EXPECT_EQ(regs.value[abi->sp], STACK + 32);
	EXPECT_EQ(regs.value[abi->fp], 0x77);

	op_enter_caller(abi, &regs, FROM(PLAIN), STACK + 48);
	p.start = &regs;
	EXPECT_STR(unwind_at(&p, PLAIN), "310 210 end");
	EXPECT_EQ(p.first_generated.index, SIZE_MAX);
}

TEST(a_precise_sample_is_unwound_from_where_its_interrupt_came)
{
	PROGRAM p = x86_program(8, false);
	p.is_precise = true;
	CHAIN_IS(&p, CODE + LEAF + 8);
	STACK_IS(&p, FROM(PLAIN), 0, 0, 0, FROM(START));
	// The first frame stands for the sample's function: the same one, a caller, or neither.
	EXPECT_STR(unwind_at(&p, LEAF), "508 310 210 end");
	EXPECT_STR(unwind_at(&p, PLAIN), "310 210 end");
	EXPECT_STR(unwind_at(&p, FRAMED), "508 ? 310 210 end");
	// The stack pointer may also be that of the sample's own instruction.
	STACK_IS(&p, 1, 0, 0, FROM(START));
	EXPECT_STR(unwind_at(&p, PLAIN), "300 210 end");
}

TEST(the_end_of_a_stack_is_told_from_the_end_of_its_copy)
{
	PROGRAM p = x86_program(8, false);
	STACK_IS(&p, 0, 0, 0, FROM(ENTRY));
	EXPECT_STR(unwind_at(&p, PLAIN), "300 110 end");
	STACK_IS(&p, 0, 0, 0, FROM(PLAIN), 0);
	EXPECT_STR(unwind_at(&p, PLAIN), "300 310 cut");
	STACK_IS(&p, 0, 0, 0, 0x1234);
	EXPECT_STR(unwind_at(&p, PLAIN), "300 cut");
	STACK_IS(&p, 0, 0, 0, FROM(JIT));
	EXPECT_STR(unwind_at(&p, PLAIN), "300 810 cut");
	p.regs[X86_BP] = 0;
	EXPECT_STR(unwind_at(&p, PLAIN), "300 810 end");
	EXPECT_STR(unwind_at(&p, JIT), "800 cut");
	EXPECT_STR(unwind_at(&p, END), "cut");
}

TEST(stubs_and_frameless_leaves_keep_their_callers)
{
	for (size_t word = 4; word <= 8; word += 4) {
		PROGRAM p = x86_program(word, false);
		STACK_IS(&p, FROM(START), FROM(ENTRY));
		EXPECT_STR(unwind_at(&p, STUB + 10), "70a 210 end");
		EXPECT_STR(unwind_at(&p, STUB + 11), "70b 110 end");
		EXPECT_STR(unwind_at(&p, PLT), "900 210 end");
		EXPECT_STR(unwind_at(&p, JIT), "800 210 end");
	}
}

TEST(a_frame_pointer_that_an_epilogue_has_popped_is_used)
{
	PROGRAM p = x86_program(8, false);
	p.regs[X86_BP] = STACK + 8;
	STACK_IS(&p, FROM(FRAMED), 0, FROM(START));
	EXPECT_STR(unwind_at(&p, LEAF), "500 410 210 end");
}

TEST(a_signal_interrupts_an_instruction_and_not_a_call)
{
	PROGRAM p = x86_program(8, false);
	STACK_IS(&p, CODE + TRAMPOLINE, STACK + 32, CODE + PLAIN, 0, 0, 0, 0, FROM(START));
	EXPECT_STR(unwind_at(&p, LEAF), "500 600 300 210 end");
	STACK_IS(&p, CODE + BARE_TRAMPOLINE, STACK + 32, CODE + PLAIN, 0, 0, 0, 0, FROM(START));
	EXPECT_STR(unwind_at(&p, LEAF), "500 680 300 210 end");

	STACK_IS(&p, CODE + TRAMPOLINE, STACK + 8, CODE + TRAMPOLINE); // It interrupts itself.
	EXPECT(op_text_ends_with(unwind_at(&p, LEAF), "600 600 cut"));
}

TEST(a_handler_on_its_own_stack_leads_to_the_interrupted_one_by_the_kernels_chain)
{
	PROGRAM p = x86_program(8, false);
	p.regs[X86_BP] = STACK + 0x90000;
	STACK_IS(&p, CODE + TRAMPOLINE, STACK + 0x80000, CODE + PLAIN);
	CHAIN_IS(&p, CODE + PLT, FROM(FRAMED), FROM(START));
	EXPECT_STR(unwind_at(&p, PLT), "900 600 300 ? 410 210 end");
	CHAIN_IS(&p, CODE + PLT, FROM(PLAIN), FROM(START));
	EXPECT_STR(unwind_at(&p, PLT), "900 600 300 cut");
}

TEST(without_a_copy_the_kernels_chain_is_whole_unless_it_was_cut_or_left_the_code)
{
	PROGRAM p = x86_program(8, false);
	p.without_copy = true;
	CHAIN_IS(&p, CODE + LEAF, FROM(FRAMED), FROM(START));
	EXPECT_STR(unwind_at(&p, LEAF), "500 410 210 end");
	p.chain_cut = true;
	EXPECT_STR(unwind_at(&p, LEAF), "500 410 210 end");
	CHAIN_IS(&p, CODE + LEAF, FROM(FRAMED), FROM(PLAIN));
	EXPECT_STR(unwind_at(&p, LEAF), "500 410 310 cut");
	p.chain_cut = false;
	CHAIN_IS(&p, CODE + LEAF, FROM(FRAMED), 0x1234, FROM(START));
	EXPECT_STR(unwind_at(&p, LEAF), "500 410 cut");
}

TEST(the_kernels_chain_goes_on_where_the_copy_ends)
{
	PROGRAM p = x86_program(8, false);
	p.regs[X86_BP] = STACK + 8;
	STACK_IS(&p, FROM(FRAMED), STACK + 0x20000, FROM(FRAMED));
	CHAIN_IS(&p, CODE + LEAF, FROM(FRAMED), FROM(JIT), FROM(START));
	EXPECT_STR(unwind_at(&p, LEAF), "500 410 410 810 210 end");

	// A function without a frame pointer hides its caller from the chain.
	CHAIN_IS(&p, CODE + LEAF, FROM(FRAMED), FROM(PLAIN), FROM(START));
	EXPECT_STR(unwind_at(&p, LEAF), "500 410 410 310 cut");
}

TEST(arm64_leaves_return_through_the_link_register_and_signatures_are_stripped)
{
	PROGRAM p = arm64_program();
	p.regs[ARM_LR] = FROM(FRAMED);
	p.regs[ARM_FP] = STACK;
	STACK_IS(&p, STACK + 32, FROM(JIT) | UINT64_C(0x35) << 48, 0, 0, // FRAMED
		 STACK + 64, FROM(FRAMED), 0, 0, // JIT, with more above its frame record.
		 0, FROM(START) | UINT64_C(0x7abc) << 39, 0, 0);
	EXPECT_STR(unwind_at(&p, LEAF), "500 410 810 410 210 end");
	EXPECT_STR(unwind_at(&p, PLT), "900 410 810 410 210 end");
}

TEST(arm64_signal_frames_are_known_by_their_content)
{
	PROGRAM p = arm64_program();
	uint64_t frame[80] = {
		[39 + ARM_LR] = FROM(START),
		[39 + ARM_SP] = STACK + sizeof(frame),
		[39 + ARM_PC] = CODE + LEAF + 4,
		[74] = UINT64_C(0x21046508001),
	};
	fill(&p.stack, 8, frame, OP_ARRAY_LEN(frame));
	p.regs[ARM_LR] = CODE + TRAMPOLINE;
	EXPECT_STR(unwind_at(&p, LEAF), "500 600 504 210 end");
}

TEST(expressions_are_evaluated_with_constants_of_every_width)
{
	PROGRAM p = { EM_X86_64, 8, .depth = 9, .regs[X86_SP] = STACK };
	add_function(&p, START, BYTES(DW_CFA_undefined, 16));
	// The CFA is sp - 1 + 0x100 - 0x100 + 17, and the return address is two words below it.
	add_function(&p, PLAIN,
		     BYTES(DW_CFA_def_cfa_expression, 17, DW_OP_bregx, 7, 0, DW_OP_const1s, 0xff,
			   DW_OP_plus, DW_OP_const2u, 0, 1, DW_OP_plus, DW_OP_consts, 0x80, 0x7e,
			   DW_OP_plus, DW_OP_plus_uconst, 17, DW_OP_dup, DW_CFA_expression, 16, 2,
			   DW_OP_lit16, DW_OP_minus));
	link_program(&p);
	STACK_IS(&p, FROM(START), 0);
	EXPECT_STR(unwind_at(&p, PLAIN), "300 210 end");
}

TEST(a_compressed_table_is_read)
{
	PROGRAM p = { EM_X86_64, 8, .debug_frame = true, .compressed = true };
	add_function(&p, PLAIN, BYTES(DW_CFA_def_cfa_offset, 40));
	link_program(&p);
	EXPECT_EQ(op_cfi_rule(&p.rules, p.cfi, PLAIN, false)->cfa.offset, 40);
}

static long peak_kilobytes(void)
{
	struct rusage usage;
	EXPECT_EQ(getrusage(RUSAGE_SELF, &usage), 0);
	return usage.ru_maxrss;
}

TEST(absurd_registers_and_endless_remembering_cost_no_memory)
{
	PROGRAM p = { EM_X86_64, 8 };
	uint8_t remembering[100000];
	memset(remembering, DW_CFA_remember_state, sizeof(remembering));
	add_function(&p, PLAIN, BYTES(DW_CFA_undefined, 0xff, 0xff, 0xff, 0x07));
	add_function(&p, FRAMED, remembering, sizeof(remembering));
	link_program(&p);
	long before = peak_kilobytes();
	EXPECT_EQ(op_cfi_rule(&p.rules, p.cfi, FRAMED, false)->kind, OP_CFI_NONE);
	EXPECT_EQ(op_cfi_rule(&p.rules, p.cfi, PLAIN, false)->kind, OP_CFI_CALLED);
	EXPECT(peak_kilobytes() - before < 4096);
}

TEST(all_files_tables_share_one_budget)
{
	PROGRAM p = x86_program(8, false);
	op_autoclose int fd =
		open(test_write_bytes(test_tmpdir(), "copy", p.file.at, p.file.len), O_RDONLY);
	EXPECT(!op_cfi_open(fd, p.table.len)); // More than half of it.

	const size_t budget = 1 << 20;
	op_autovec struct OP_VEC(struct op_cfi *) all = { 0 };
	for (struct op_cfi *cfi; all.len < budget && (cfi = op_cfi_open(fd, budget));)
		op_vec_push(&all, cfi);
	size_t each = op_cfi_memory(p.cfi), held = (all.len + 1) * each;
	EXPECT(each > p.table.len && held > budget - each && held < budget + each);
	EXPECT_CONTAINS(test_warnings(), "unwind tables have reached their limit of 1 MiB");

	op_each(cfi, &all)
		op_cfi_free(*cfi);
	op_auto(op_cfi) later = op_cfi_open(fd, budget);
	EXPECT(later);
}

TEST(one_cache_of_bounded_size_serves_all_files)
{
	PROGRAM wide = x86_program(8, false);
	PROGRAM narrow = x86_program(4, false);
	struct op_cfi_cache *cache = &wide.rules;
	for (uint64_t offset = 0; offset < 600000; offset++) {
		op_cfi_rule(cache, offset % 2 ? wide.cfi : narrow.cfi, offset, false);
		EXPECT_EQ(op_cfi_rule(cache, wide.cfi, PLAIN, false)->cfa.offset, 32);
		EXPECT_EQ(op_cfi_rule(cache, narrow.cfi, PLAIN, false)->cfa.offset, 16);
	}
	EXPECT(cache->cap * sizeof(*cache->at) <= 20 << 20);
}

static uint64_t random_word(void)
{
	uint64_t kind = test_random_below(8);
	if (kind < 4)
		return CODE + test_random_below(END);
	return kind < 7 ? STACK + 4 * test_random_below(128) : test_random();
}

TEST(any_stack_under_any_rules_gives_frames_inside_mappings)
{
	PROGRAM x86_64 = x86_program(8, false);
	PROGRAM x86_32 = x86_program(4, true);
	PROGRAM arm64 = arm64_program();
	struct program *programs[] = { &x86_64, &x86_32, &arm64 };
	size_t deep = 0;
	for (int round = 0; round < 3000; round++) {
		struct program *p = programs[round % 3];
		op_autofree uint8_t *damaged = op_memdup(p->file.at, p->file.len);
		for (uint64_t flips = test_random_below(4); flips; flips--)
			damaged[test_random_below(p->file.len)] = (uint8_t)test_random();
		op_cfi_free(p->cfi);
		p->cfi = op_cfi_parse(damaged,
				      p->file.len - (round % 16 ? 0 : test_random_below(300)));

		p->method = (enum op_unwind_method)test_random_below(3);
		p->depth = 1 + (uint32_t)test_random_below(50);
		p->stack.len = p->chain.len = 0;
		for (uint64_t words = test_random_below(100); words; words--)
			op_buffer_uint(test_random_below(8) ? &p->stack : &p->chain, random_word(),
				       p->word, false);
		p->regs[X86_BP] = p->regs[ARM_FP] = random_word();
		p->regs[ARM_LR] = random_word();
		for (uint64_t offset = 0; offset < END; offset += 0x100)
			deep += strlen(unwind_at(p, offset + 8)) > strlen("500 410 cut");
	}
	EXPECT(deep > 100);
}

TEST(files_without_rules_give_none)
{
	op_autoclose int fd =
		open(test_write_file(test_tmpdir(), "script", "#!/bin/sh\n"), O_RDONLY);
	EXPECT(!op_cfi_open(fd, OP_CFI_BUDGET));
	EXPECT(!op_cfi_open(-1, OP_CFI_BUDGET));
	EXPECT(!op_cfi_parse("", 0));
	EXPECT_EQ(op_unwind_register_mask(EM_S390), 0);
}
