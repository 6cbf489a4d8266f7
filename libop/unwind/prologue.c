/*
 * Stepping from a function whose rule needs the frame pointer, when the sample lacks that register,
 * as a look at a blocked thread does. The function's prologue says how large its frame is. That is
 * wrong after alloca(), so it is a guess, which the rest of the walk has to confirm.
 */
#include "libop/unwind/instruction.h"
#include "libop/unwind/walk.h"

#define PROLOGUE_BYTES 128

/** How far the straight code at the start of a function moves the stack pointer; 0 if unknown. */
static int64_t measure_frame(const struct op_abi *abi, const uint8_t *code, size_t size)
{
	int64_t depth = 0;
	for (size_t at = 0; at < size;) {
		struct op_decoded next = op_decode(abi, code + at, size - at);
		for (size_t i = 0; i < next.effect_count; i++) {
			const struct op_effect *effect = &next.effects[i];
			if (effect->kind == OP_EFFECT_STORE || effect->reg != abi->sp)
				continue;
			if (effect->kind != OP_EFFECT_SET || effect->base != abi->sp ||
			    effect->offset > 0)
				return 0;
			depth -= effect->offset;
		}
		// A function may test for an early return before it makes its frame.
		if (next.flow != OP_FLOW_NEXT && next.flow != OP_FLOW_NOP &&
		    (depth || next.flow != OP_FLOW_BRANCH))
			break;
		at += next.size;
	}
	return depth;
}

static struct op_cfi_rule measured_rule(const struct op_walk *walk, struct op_cfi_rule rule,
					uint64_t offset)
{
	const struct op_abi *abi = walk->stack.abi;
	const struct op_unwinder *unwinder = walk->unwinder;
	uint8_t code[PROLOGUE_BYTES];
	uint64_t into = op_cfi_offset_in_function(walk->code.cfi, offset);
	uint64_t start = offset - into - walk->code.offset + walk->code.start;
	size_t size =
		unwinder->read_code(unwinder->context, start, code, OP_MIN(into, sizeof(code)));
	int64_t depth = measure_frame(abi, code, size);
	rule.cfa =
		op_cfi_sum(abi->sp, (uint64_t)(depth + op_cfi_entry_rule(abi).cfa.offset), false);
	rule.kind = depth ? rule.kind : OP_CFI_NONE;
	// A failure to read is not remembered: the next process with this code may allow it.
	return size ? *op_cfi_remember_variant(unwinder->rules, walk->code.cfi, offset, rule)
		    : rule;
}

enum op_step_result op_step_by_prologue(struct op_walk *walk, const struct op_cfi_rule *by_table)
{
	if (!walk->unwinder->read_code || by_table->cfa.in_memory)
		return OP_STEP_FAILED;
	uint64_t offset = op_vec_last(walk->frames)->offset;
	const struct op_cfi_rule *known =
		op_cfi_find_variant(walk->unwinder->rules, walk->code.cfi, offset);
	const struct op_cfi_rule rule = known ? *known : measured_rule(walk, *by_table, offset);
	if (rule.kind == OP_CFI_NONE ||
	    !op_step_by_rule(&walk->stack, walk->code.cfi, &rule, &walk->regs) ||
	    !walk->regs.value[walk->stack.abi->pc])
		return OP_STEP_FAILED;
	walk->certain = OP_MIN(walk->certain, walk->frames->len);
	return OP_STEP_TAKEN;
}
