// Rules that are inferred from instructions, held against the tables of real programs.
#include "libop/unwind/infer.h"

#include <link.h>

#include "libop/base/file.h"
#include "libop/unwind/instruction.h"
#include "libop/unwind/tables.h"
#include "testsuite/unit/harness.h"

#define FUNCTIONS_PER_FILE 400
#define BYTES(...) (const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ })

static size_t read_bytes(const void *context, uint64_t offset, uint8_t *out, size_t size)
{
	const struct op_cursor *code = context;
	if (offset >= code->size)
		return 0;
	size = OP_MIN(size, code->size - offset);
	memcpy(out, code->data + offset, size);
	return size;
}

static struct op_cfi_rule infer(uint16_t machine, const uint8_t *bytes, size_t size, uint64_t pc,
				bool is_return)
{
	const struct op_cursor code = op_cursor_over(bytes, size, false);
	const struct op_code_reader reader = { read_bytes, &code };
	return op_infer_rule(op_abi_find(machine, false), &reader, pc, is_return);
}

struct score {
	size_t right, wrong, unknown;
};

static void compare_at(const struct op_buffer *file, const struct op_cfi *cfi,
		       struct op_cfi_cache *cache, uint64_t pc, bool is_return, struct score *score)
{
	const struct op_cfi_rule *table = op_cfi_rule(cache, cfi, pc, is_return);
	if (table->kind != OP_CFI_CALLED || table->inferred || table->cfa.reg != cfi->abi->sp ||
	    table->cfa.how != OP_CFI_SUM)
		return;
	struct op_cfi_rule rule = infer(cfi->abi->machine, file->at, file->len, pc, is_return);
	if (rule.kind == OP_CFI_NONE || rule.cfa.reg != table->cfa.reg || rule.cfa.in_memory)
		score->unknown++;
	else if (rule.cfa.offset == table->cfa.offset)
		score->right++;
	else
		score->wrong++;
}

static uint64_t offset_of(const struct op_cfi *cfi, uint32_t start)
{
	uint64_t address = cfi->segments.at[0].address + start;
	op_each(segment, &cfi->segments)
		if (address - segment->address < segment->size)
			return address - segment->address + segment->offset;
	FAIL("a function is in no segment");
}

/** At each instruction of some functions, but for the padding, whose rules are arbitrary. */
static void compare_file(const char *path, struct score *score)
{
	op_autovec struct op_buffer file = { 0 };
	op_auto(op_error) err = op_file_read(path, SIZE_MAX, &file);
	op_auto(op_cfi) cfi = err ? NULL : op_cfi_parse(file.at, file.len);
	op_automap struct op_cfi_cache cache = { 0 };
	const struct op_range_index *functions = cfi ? &cfi->tables[0].keys : NULL;
	for (int n = 0; functions && functions->len && n < FUNCTIONS_PER_FILE; n++) {
		struct op_indexed_range function = functions->at[test_random_below(functions->len)];
		uint64_t pc = offset_of(cfi, function.start), end = pc + OP_MIN(function.size, 300);
		for (bool is_return = false; pc < end;) {
			struct op_decoded next = op_decode(cfi->abi, file.at + pc, file.len - pc);
			if (!next.size)
				break;
			if (next.flow != OP_FLOW_NOP)
				compare_at(&file, cfi, &cache, pc, is_return, score);
			is_return = next.flow == OP_FLOW_CALL;
			pc += next.size;
		}
	}
}

static int compare_loaded(struct dl_phdr_info *info, size_t size OP_UNUSED, void *score)
{
	if (strstr(info->dlpi_name, "/libc.so") || strstr(info->dlpi_name, "/libz"))
		compare_file(info->dlpi_name, score);
	return 0;
}

TEST(inferred_frame_sizes_agree_with_the_tables_of_real_libraries)
{
	struct score score = { 0 };
	dl_iterate_phdr(compare_loaded, &score);
	if (!score.right && !score.wrong && !score.unknown)
		test_skip("this architecture is not unwound");
	EXPECT(score.right > 5 * score.unknown);
	EXPECT(score.right > (sizeof(long) == 8 ? 200 : 20) * score.wrong);
}

TEST(a_trampoline_that_only_moves_the_stack_pointer_is_followed)
{
	// sub $8, %rsp; call *%rcx; add $8, %rsp; ret
	static const uint8_t code[] = {
		0x48, 0x83, 0xec, 8, 0xff, 0xd1, 0x48, 0x83, 0xc4, 8, 0xc3
	};
	EXPECT_EQ(infer(EM_X86_64, code, sizeof(code), 0, false).cfa.offset, 8);
	EXPECT_EQ(infer(EM_X86_64, code, sizeof(code), 4, false).cfa.offset, 16);
	EXPECT_EQ(infer(EM_X86_64, code, sizeof(code), 6, true).cfa.offset, 16);
	EXPECT_EQ(infer(EM_X86_64, code, sizeof(code), 10, false).cfa.offset, 8);
}

TEST(an_arm64_function_returns_through_its_link_register_until_it_has_saved_that)
{
	// stp x29, x30, [sp, #-32]!; blr x3; ldp x29, x30, [sp], #32; ret
	static const uint8_t code[] = { 0xfd, 0x7b, 0xbe, 0xa9, 0x60, 0x00, 0x3f, 0xd6,
					0xfd, 0x7b, 0xc2, 0xa8, 0xc0, 0x03, 0x5f, 0xd6 };
	struct op_cfi_rule rule = infer(EM_AARCH64, code, sizeof(code), 0, false);
	EXPECT_EQ(rule.cfa.offset, 0);
	EXPECT(rule.return_address.reg == 30 && !rule.return_address.in_memory);
	rule = infer(EM_AARCH64, code, sizeof(code), 8, true);
	EXPECT_EQ(rule.cfa.offset, 32);
	EXPECT(rule.return_address.in_memory && rule.return_address.offset == -24 && rule.chained);
}

TEST(a_call_that_never_returns_does_not_lead_to_the_next_functions_return)
{
	// call *%rbx; call exit; then push %rbp; pop %rbp; and a return, or a tail call.
	EXPECT(infer(EM_X86_64, BYTES(0xff, 0xd3, 0xe8, 0, 1, 0, 0, 0x55, 0x5d, 0xc3), 2, true)
		       .never_returns);
	EXPECT(infer(EM_X86_64, BYTES(0xff, 0xd3, 0xe8, 0, 1, 0, 0, 0x55, 0x5d, 0xff, 0xe0), 2,
		     true)
		       .never_returns);
}

TEST(any_bytes_decode_within_their_bounds_and_give_a_rule_that_can_be_followed)
{
	static const uint16_t machines[] = { EM_X86_64, EM_386, EM_AARCH64 };
	size_t rules = 0;
	for (int round = 0; round < 6000; round++) {
		size_t size = 1 + test_random_below(200);
		op_autofree uint8_t *code = op_malloc(size);
		for (size_t i = 0; i < size; i++)
			code[i] = (uint8_t)test_random();
		uint16_t machine = machines[round % 3];
		EXPECT(op_decode(op_abi_find(machine, false), code, size).size <= size);
		struct op_cfi_rule rule =
			infer(machine, code, size, test_random_below(size), round & 1);
		EXPECT(rule.kind != OP_CFI_CALLED || rule.cfa.reg < OP_MAX_REGISTERS);
		rules += rule.kind == OP_CFI_CALLED;
	}
	EXPECT(rules > 100);
}
