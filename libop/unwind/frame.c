// One step of a walk: computing the caller's registers by a rule, or from a frame record.
#include "libop/unwind/frame.h"

#include <dwarf.h>
#include <elf.h>

/** What a rule's expressions can refer to. */
struct scope {
	const struct op_stack_copy *stack;
	const struct op_cfi *cfi;
	const struct op_registers *regs;
	uint64_t cfa;
};

static inline bool read_register(const struct scope *scope, uint8_t reg, uint64_t *ret)
{
	*ret = scope->cfa;
	return reg == OP_CFI_CFA || op_register_get(scope->regs, reg, ret);
}

static inline uint64_t to_address(const struct scope *scope, uint64_t value)
{
	return scope->stack->abi->word == 8 ? value : (uint32_t)value;
}

/** *@a = *@a @code @b, for the operators that PLTs, trampolines and realigned frames use. */
static bool apply(uint8_t code, uint64_t *a, uint64_t b)
{
	// clang-format off
	switch (code) {
	case DW_OP_plus: *a += b; return true;
	case DW_OP_minus: *a -= b; return true;
	case DW_OP_mul: *a *= b; return true;
	case DW_OP_and: *a &= b; return true;
	case DW_OP_or: *a |= b; return true;
	case DW_OP_xor: *a ^= b; return true;
	case DW_OP_shl: *a = b < 64 ? *a << b : 0; return true;
	case DW_OP_shr: *a = b < 64 ? *a >> b : 0; return true;
	case DW_OP_eq: *a = *a == b; return true;
	case DW_OP_ne: *a = *a != b; return true;
	case DW_OP_ge: *a = (int64_t)*a >= (int64_t)b; return true;
	case DW_OP_gt: *a = (int64_t)*a > (int64_t)b; return true;
	case DW_OP_le: *a = (int64_t)*a <= (int64_t)b; return true;
	case DW_OP_lt: *a = (int64_t)*a < (int64_t)b; return true;
	default: return false;
	}
	// clang-format on
}

/** Read the value that the operation @code pushes, if it is one of those that only do that. */
static bool read_operand(const struct scope *scope, uint8_t code, struct op_cursor *at,
			 uint64_t *ret)
{
	if (code >= DW_OP_lit0 && code <= DW_OP_lit31) {
		*ret = code - DW_OP_lit0;
	} else if (code >= DW_OP_const1u && code <= DW_OP_const8s) { // By width, unsigned first.
		unsigned kind = code - DW_OP_const1u, spare_bits = 64 - (8U << kind / 2);
		*ret = op_cursor_uint(at, (size_t)1 << kind / 2);
		if (kind % 2)
			*ret = (uint64_t)((int64_t)(*ret << spare_bits) >> spare_bits);
	} else if (code == DW_OP_constu || code == DW_OP_consts) {
		*ret = code == DW_OP_constu ? op_cursor_varint(at) : (uint64_t)op_cursor_sleb(at);
	} else if (code == DW_OP_bregx || (code >= DW_OP_breg0 && code <= DW_OP_breg31)) {
		uint8_t reg = code == DW_OP_bregx ? op_cfi_register(op_cursor_varint(at))
						  : code - DW_OP_breg0;
		at->overrun |= !read_register(scope, reg, ret);
		*ret += (uint64_t)op_cursor_sleb(at);
	} else {
		return false;
	}
	return true;
}

static bool evaluate(const struct scope *scope, const struct op_cfi_place *place, uint64_t *ret)
{
	uint64_t values[UINT8_MAX + 3]; // No byte of code pushes more than one.
	uint64_t *top = values + 1;
	values[0] = 0;
	*top = scope->cfa;
	struct op_cursor at = op_cfi_expression(scope->cfi, place);
	while (op_cursor_left(&at)) {
		uint8_t code = op_cursor_u8(&at);
		bool ok = true;
		if (read_operand(scope, code, &at, top + 1)) {
			top++;
		} else if (top == values) {
			ok = false;
		} else if (code == DW_OP_plus_uconst) {
			*top += op_cursor_varint(&at);
		} else if (code == DW_OP_deref) {
			ok = op_stack_read(scope->stack, to_address(scope, *top), top);
		} else if (code == DW_OP_dup) {
			top[1] = top[0];
			top++;
		} else {
			top--;
			ok = code == DW_OP_drop || (top > values && apply(code, top, top[1]));
		}
		if (!ok)
			return false;
	}
	*ret = *top;
	return top > values && !at.overrun;
}

/** The value that @place gives, or its address if it is in memory. */
static inline bool locate(const struct scope *scope, const struct op_cfi_place *place,
			  uint64_t *ret)
{
	if (place->how == OP_CFI_SUM && read_register(scope, place->reg, ret))
		*ret += (uint64_t)(int64_t)place->offset;
	else if (place->how != OP_CFI_EXPRESSION || !evaluate(scope, place, ret))
		return false;
	*ret = to_address(scope, *ret);
	return true;
}

/** In an epilogue, GCC's rules go on naming the slot that a register was popped from. */
static inline bool was_popped(const struct scope *scope, uint64_t slot)
{
	return scope->regs->interrupted && slot < scope->regs->value[scope->stack->abi->sp];
}

/** The caller's value of @reg. */
static inline __attribute__((always_inline)) bool
restore(const struct scope *scope, const struct op_cfi_place *place, uint8_t reg, uint64_t *ret)
{
	if (place->how == OP_CFI_SAME)
		return op_register_get(scope->regs, reg, ret);
	if (!locate(scope, place, ret))
		return false;
	if (!place->in_memory)
		return true;
	return was_popped(scope, *ret) ? op_register_get(scope->regs, reg, ret)
				       : op_stack_read(scope->stack, *ret, ret);
}

static inline bool restore_fp(const struct scope *scope, const struct op_cfi_rule *rule,
			      uint64_t *ret)
{
	uint8_t fp = scope->stack->abi->fp;
	if (rule->fp_only_if_chained && scope->regs->interrupted &&
	    op_register_get(scope->regs, fp, ret) && *ret != scope->cfa + (uint64_t)rule->fp.offset)
		return true;
	return restore(scope, &rule->fp, fp, ret);
}

static inline bool find_cfa(struct scope *scope, const struct op_cfi_rule *rule)
{
	const struct op_abi *abi = scope->stack->abi;
	uint64_t cfa;
	if (scope->regs->vague_sp && rule->cfa.reg == abi->sp) {
		// Work back from where the rule says that the frame record lies.
		if (!rule->chained || rule->fp.reg != OP_CFI_CFA ||
		    !op_register_get(scope->regs, abi->fp, &cfa))
			return false;
		cfa -= (uint64_t)(int64_t)rule->fp.offset;
	} else if (!locate(scope, &rule->cfa, &cfa)) {
		return false;
	} else if (rule->cfa.in_memory) {
		if (!op_stack_read(scope->stack, cfa, &cfa))
			return false;
		cfa += (uint64_t)rule->cfa_addend;
	}
	scope->cfa = cfa;
	// A handler may have a stack of its own. Otherwise callers lie above those they call.
	uint64_t sp = scope->regs->value[abi->sp];
	return cfa > sp || rule->kind == OP_CFI_SIGNAL || (cfa == sp && scope->regs->interrupted) ||
	       op_leads_to_second_stack(scope->stack, sp, cfa);
}

/** Load the registers that @others lists, from around @base. Returns those that are now known. */
static inline uint64_t restore_others(const struct op_stack_copy *stack,
				      const struct op_cfi_others *others, uint64_t base,
				      uint64_t popped_below, struct op_registers *regs)
{
	uint64_t known = regs->known, lowest = base + (uint64_t)others->offset;
	size_t word = stack->abi->word;
	struct op_cursor area = op_stack_from(stack, OP_MAX(lowest, popped_below));
	uint64_t skipped = OP_MAX(lowest, popped_below) - lowest;
	const uint8_t *slot = others->slots;
	for (uint32_t left = others->saved; left; left &= left - 1) {
		int reg = __builtin_ctz(left);
		uint64_t offset = *slot++ * word;
		if (offset < skipped)
			continue;
		struct op_cursor at = area;
		op_cursor_seek(&at, offset - skipped);
		regs->value[reg] = word == 8 ? op_cursor_u64(&at) : op_cursor_u32(&at);
		known = at.overrun ? known & ~(UINT64_C(1) << reg) : known | UINT64_C(1) << reg;
	}
	return known;
}

bool op_step_by_rule(const struct op_stack_copy *stack, const struct op_cfi *cfi,
		     const struct op_cfi_rule *rule, struct op_registers *regs)
{
	const struct op_abi *abi = stack->abi;
	const struct op_cfi_others *others = &rule->others;
	struct scope scope = { stack, cfi, regs, 0 };
	uint64_t pc, fp = 0, base;
	if (!find_cfa(&scope, rule) || !restore(&scope, &rule->return_address, abi->link, &pc))
		return false;
	bool has_fp = restore_fp(&scope, rule, &fp);
	bool has_others = others->saved && read_register(&scope, others->base, &base);
	uint64_t popped_below = regs->interrupted ? regs->value[abi->sp] : 0;

	// A register that the rule does not name keeps its value, even one that a call may change:
	// assembly code keeps its frame's address in such, across calls to its own helpers.
	regs->value[abi->sp] = scope.cfa;
	uint64_t known = has_others ? restore_others(stack, others, base, popped_below, regs)
				    : regs->known & ~(uint64_t)others->saved;
	known &= ~(others->lost | UINT64_C(1) << abi->fp);
	regs->known = known | (uint64_t)has_fp << abi->fp | UINT64_C(1) << abi->sp;
	regs->value[abi->fp] = fp;
	regs->value[abi->pc] = pc;
	regs->interrupted = rule->kind != OP_CFI_CALLED;
	regs->vague_sp = false;
	return true;
}

bool op_step_by_frame_pointer(const struct op_stack_copy *stack, struct op_registers *regs)
{
	const struct op_abi *abi = stack->abi;
	uint64_t record, fp, pc;
	if (!op_register_get(regs, abi->fp, &record) || record < regs->value[abi->sp] ||
	    record % abi->word || !op_stack_read(stack, record, &fp) ||
	    !op_stack_read(stack, record + abi->word, &pc))
		return false;
	op_enter_caller(abi, regs, pc, record + abi->word + abi->word);
	op_register_set(regs, abi->fp, fp);
	// With a link register, the record may lie anywhere in its frame.
	regs->vague_sp = abi->link != OP_NO_REGISTER;
	return true;
}

/* Offsets in arm64's struct rt_sigframe, where sp and pc follow x30, and the magic after them. */
#define SIGFRAME_X0 312
#define SIGFRAME_FPSIMD 592
#define FPSIMD_MAGIC 0x46508001

bool op_step_over_arm64_signal(const struct op_stack_copy *stack, struct op_registers *regs)
{
	const struct op_abi *abi = stack->abi;
	if (abi->machine != EM_AARCH64 || regs->vague_sp)
		return false;
	struct op_cursor frame = op_stack_from(stack, regs->value[abi->sp]);
	frame = op_cursor_part(&frame, SIGFRAME_FPSIMD + sizeof(uint32_t));
	op_cursor_seek(&frame, SIGFRAME_FPSIMD);
	if (op_cursor_u32(&frame) != FPSIMD_MAGIC)
		return false;

	op_cursor_seek(&frame, SIGFRAME_X0);
	for (uint8_t reg = 0; reg <= abi->pc; reg++)
		op_register_set(regs, reg, op_cursor_u64(&frame));
	regs->interrupted = true;
	return true;
}
