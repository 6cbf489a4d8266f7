// The registers of the architectures that are unwound, in DWARF's numbering and in perf's.
#include "libop/unwind/abi.h"

#include <elf.h>

/* perf's numbers, spelled out: <asm/perf_regs.h> has only those of the machine that builds this. */
enum {
	AX,
	BX,
	CX,
	DX,
	SI,
	DI,
	BP,
	SP,
	IP,
	R8 = 16,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15
};
#define BIT(number) (UINT64_C(1) << (number))
#define DWARF(number) ((number) + 1)
#define BITS(first, last) (BIT((last) + 1) - BIT(first))

// clang-format off
static const struct op_abi x86_64 = {
	.machine = EM_X86_64, .word = 8, .pc = 16, .sp = 7, .fp = 6, .link = OP_NO_REGISTER,
	.preserved = BIT(3) | BIT(6) | BITS(12, 15),
	.sampled = BITS(AX, IP) | BITS(R8, R15),
	.from_perf = {
		[AX] = DWARF(0), [DX] = DWARF(1), [CX] = DWARF(2), [BX] = DWARF(3),
		[SI] = DWARF(4), [DI] = DWARF(5), [BP] = DWARF(6), [SP] = DWARF(7),
		[R8] = DWARF(8), [R9] = DWARF(9), [R10] = DWARF(10), [R11] = DWARF(11),
		[R12] = DWARF(12), [R13] = DWARF(13), [R14] = DWARF(14), [R15] = DWARF(15),
		[IP] = DWARF(16),
	},
};

static const struct op_abi x86_32 = {
	.machine = EM_386, .word = 4, .pc = 8, .sp = 4, .fp = 5, .link = OP_NO_REGISTER,
	.preserved = BIT(3) | BITS(5, 7),
	.sampled = BITS(AX, IP),
	.from_perf = {
		[AX] = DWARF(0), [CX] = DWARF(1), [DX] = DWARF(2), [BX] = DWARF(3),
		[SP] = DWARF(4), [BP] = DWARF(5), [SI] = DWARF(6), [DI] = DWARF(7),
		[IP] = DWARF(8),
	},
};

static const struct op_abi arm64 = {
	.machine = EM_AARCH64, .word = 8, .pc = 32, .sp = 31, .fp = 29, .link = 30,
	.preserved = BITS(19, 29),
	.sampled = BITS(0, 32),
	.from_perf = { // The two numberings agree.
		1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17,
		18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33,
	},
};
// clang-format on

const struct op_abi *op_abi_find(uint16_t machine, bool is_32bit)
{
	if (machine == EM_386 || (machine == EM_X86_64 && is_32bit))
		return &x86_32;
	if (machine == EM_X86_64)
		return &x86_64;
	return machine == EM_AARCH64 && !is_32bit ? &arm64 : NULL;
}
