// Which place in a compiled Java method speaks for an interrupted instruction.
#include "libop/runtime/hotspot/vm.h"
#include "testsuite/unit/harness.h"
#include "testsuite/unit/made-up-process.h"

// The offset of the PcDesc for @code's first instruction, given two of them; 0 if none is found.
static uint32_t place_for_start(const uint8_t *code, size_t size, uint32_t first, uint32_t second)
{
	op_scoped(process_free) struct process process = { 0 };
	uint64_t start = process_allocate(&process, size);
	process_write(&process, start, code, size);
	process_export(&process, &(struct process_symbol){ 0 });
	struct op_vm vm = { .runtime.memory = &process.memory };
	struct op_vm_pc_desc places[] = { { first }, { second } };
	const struct op_vm_blob blob = { .code = start,
					 .stubs = start + size,
					 .pc_descs = { places, OP_ARRAY_LEN(places) } };
	const struct op_vm_pc_desc *found = op_vm_pc_desc_for_leaf(&vm, &blob, start);
	return found ? found->offset : 0;
}

// clang-format off
TEST(a_loop_without_a_safepoint_takes_the_poll_after_its_exit)
{
	static const uint8_t code[] = {
		0x39, 0xc8, // 0: cmp eax, ecx
		0x7d, 0x0a, // 2: jge 14
		0xff, 0xc0, // 4: inc eax
		0xeb, 0xf8, // 6: jmp 0
		0xe8, 0, 1, 0, 0, // 8: a call that this path does not reach
		0x90,
		0x41, 0x85, 0x02, // 14: test [r10], eax
	};
	EXPECT_EQ(place_for_start(code, sizeof(code), 13, 14), 14);
}

TEST(a_call_speaks_for_the_code_before_it_unless_that_is_a_loop)
{
	uint8_t code[] = {
		0xff, 0xc0, // 0: inc eax
		0x7c, 0xfc, // 2: jl 0
		0xe8, 0, 1, 0, 0, // 4: call
		0xe8, 0, 1, 0, 0, // 9: call
	};
	EXPECT_EQ(place_for_start(code, sizeof(code), 9, 14), 0);
	code[3] = 5; // jl 9
	EXPECT_EQ(place_for_start(code, sizeof(code), 9, 14), 9);
}
// clang-format on
