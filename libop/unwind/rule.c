// Making rules: the packing that all their sources share, and those that an ABI fixes.
#include "libop/unwind/rule.h"

struct op_cfi_place op_cfi_sum(uint8_t reg, uint64_t offset, bool in_memory)
{
	if ((int64_t)offset != (int32_t)offset)
		return (struct op_cfi_place){ .how = OP_CFI_LOST };
	return (struct op_cfi_place){ (int32_t)offset, OP_CFI_SUM, reg, 0, in_memory };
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
	// On x86 the register may have been saved there only to be put to another use. Tables say
	// so; in code without them, an epilogue looks the same either way.
	return abi->link != OP_NO_REGISTER || rule->inferred ||
	       (rule->cfa.how == OP_CFI_SUM && rule->cfa.reg == abi->fp);
}

/** A function saves its registers side by side. Any that is somewhere else is given up. */
static struct op_cfi_others pack(const struct op_abi *abi, const struct op_cfi_place *places,
				 uint32_t changed)
{
	struct op_cfi_others others = { .base = OP_NO_REGISTER, .offset = INT32_MAX };
	for (uint32_t left = changed; left; left &= left - 1) {
		const struct op_cfi_place *place = &places[__builtin_ctz(left)];
		if (others.base == OP_NO_REGISTER && is_saved_at(place, place->reg))
			others.base = place->reg;
		if (is_saved_at(place, others.base))
			others.offset = OP_MIN(others.offset, place->offset);
	}
	size_t count = 0;
	for (uint32_t left = changed; left && count < OP_MAX_SAVED; left &= left - 1) {
		int reg = __builtin_ctz(left);
		int64_t above = (int64_t)places[reg].offset - others.offset;
		if (is_saved_at(&places[reg], others.base) && above % abi->word == 0 &&
		    above / abi->word <= UINT8_MAX) {
			others.saved |= 1U << reg;
			others.slots[count++] = (uint8_t)(above / abi->word);
		}
	}
	others.lost = changed & ~others.saved;
	return others;
}

void op_cfi_set_registers(struct op_cfi_rule *rule, const struct op_abi *abi,
			  const struct op_cfi_place places[OP_MAX_REGISTERS])
{
	// Only across a signal frame may the caller's stack pointer differ from the CFA.
	uint32_t changed = 0;
	for (uint8_t reg = 0; reg < abi->pc; reg++)
		if (places[reg].how != OP_CFI_SAME && reg != abi->fp &&
		    (reg != abi->sp || rule->kind == OP_CFI_SIGNAL))
			changed |= 1U << reg;
	rule->others = pack(abi, places, changed);
	rule->fp = places[abi->fp];
	rule->chained = is_chained(abi, rule);
}

struct op_cfi_rule op_cfi_entry_rule(const struct op_abi *abi)
{
	bool is_pushed = abi->link == OP_NO_REGISTER;
	return (struct op_cfi_rule){
		.kind = OP_CFI_CALLED,
		.cfa = op_cfi_sum(abi->sp, is_pushed ? abi->word : 0, false),
		.return_address = is_pushed ? op_cfi_sum(OP_CFI_CFA, -(uint64_t)abi->word, true)
					    : op_cfi_sum(abi->link, 0, false),
		.fp = { .how = OP_CFI_SAME },
	};
}

struct op_cfi_rule op_cfi_x86_64_signal_rule(const struct op_abi *abi)
{
	// The stack pointer is at a struct ucontext, whose registers start at its sixth word.
	static const uint8_t order[] = { 8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16 };
	struct op_cfi_place places[OP_MAX_REGISTERS] = { 0 };
	for (size_t i = 0; i < OP_ARRAY_LEN(order); i++)
		places[order[i]] = op_cfi_sum(abi->sp, (5 + i) * abi->word, true);
	struct op_cfi_rule rule = { .kind = OP_CFI_SIGNAL,
				    .cfa = places[abi->sp],
				    .return_address = places[abi->pc] };
	op_cfi_set_registers(&rule, abi, places);
	return rule;
}
