// Making a trail during a walk, and finishing a later walk by it.
#include "libop/unwind/walk.h"

#define FP_UNCHANGED UINT32_MAX
#define FEWEST_FRAMES 3 // Fewer are not worth checking.

static bool is_saved_in_frame(const struct op_cfi_place *place)
{
	return place->how == OP_CFI_SUM && place->in_memory && place->reg == OP_CFI_CFA;
}

// Fill in how @rule leads from @frame to its caller. False if a trail cannot say that.
static bool describe(const struct op_walk *walk, const struct op_cfi_rule *rule,
		     struct op_trail_frame *frame)
{
	const struct op_abi *abi = walk->stack.abi;
	if (rule->kind != OP_CFI_CALLED || rule->inferred || rule->skips_frames ||
	    rule->cfa.how != OP_CFI_SUM || rule->cfa.in_memory ||
	    !is_saved_in_frame(&rule->return_address) ||
	    (rule->fp.how != OP_CFI_SAME && !is_saved_in_frame(&rule->fp)))
		return false;
	if (rule->cfa.reg != abi->sp &&
	    (rule->cfa.reg != abi->fp || !op_register_get(&walk->regs, abi->fp, &frame->fp) ||
	     !frame->fp))
		return false;
	uint64_t size = (frame->fp ? frame->fp - frame->sp : 0) + (uint64_t)rule->cfa.offset;
	uint64_t return_slot = size + (uint64_t)rule->return_address.offset;
	uint64_t fp_slot = size + (uint64_t)rule->fp.offset;
	frame->return_slot = (uint32_t)return_slot;
	frame->fp_slot = rule->fp.how == OP_CFI_SAME ? FP_UNCHANGED : (uint32_t)fp_slot;
	return return_slot <= INT32_MAX && (rule->fp.how == OP_CFI_SAME || fp_slot <= INT32_MAX);
}

void op_trail_note(const struct op_walk *walk, struct op_trail_maker *maker,
		   const struct op_cfi_rule *rule)
{
	const struct op_registers *regs = &walk->regs;
	const struct op_unwound *unwound = op_vec_last(walk->frames);
	maker->count %= OP_TRAIL_FRAMES; // The outer ones matter most.
	struct op_trail_frame *frame = &maker->frames[maker->count++];
	*frame = (struct op_trail_frame){ regs->value[walk->stack.abi->pc], unwound->sp, 0,
					  unwound->offset, unwound->image };
	if (regs->interrupted || regs->vague_sp ||
	    (!op_is_first_frame(rule) && !describe(walk, rule, frame)))
		maker->count = 0;
}

void op_trail_finish(const struct op_walk *walk, const struct op_trail_maker *maker, size_t kept)
{
	struct op_trail *trail = walk->unwinder->trail;
	trail->len = kept;
	for (size_t i = maker->count; i-- && trail->len < OP_TRAIL_FRAMES;)
		op_vec_push(trail, maker->frames[i]);
}

// How many of the trail's first @count frames lie beyond the first place where this stack differs.
static size_t find_difference(const struct op_walk *walk, size_t count)
{
	const struct op_trail_frame *frames = walk->unwinder->trail->at;
	uint64_t fp = 0, pc;
	op_register_get(&walk->regs, walk->stack.abi->fp, &fp);
	while (--count) {
		const struct op_trail_frame *frame = &frames[count];
		if ((frame->fp && frame->fp != fp) ||
		    !op_stack_read(&walk->stack, frame->sp + frame->return_slot, &pc) ||
		    pc != frame[-1].pc)
			return count;
		if (frame->fp_slot != FP_UNCHANGED)
			op_stack_read(&walk->stack, frame->sp + frame->fp_slot, &fp);
	}
	return 0;
}

bool op_trail_follow(struct op_walk *walk, struct op_trail_maker *maker)
{
	const struct op_trail_frame *frames = walk->unwinder->trail->at;
	const struct op_registers *regs = &walk->regs;
	uint64_t sp = regs->value[walk->stack.abi->sp];
	while (maker->ahead && frames[maker->ahead - 1].sp < sp)
		maker->ahead--;
	size_t count = maker->ahead;
	if (count < FEWEST_FRAMES || frames[count - 1].sp != sp ||
	    frames[count - 1].pc != regs->value[walk->stack.abi->pc] || regs->interrupted ||
	    regs->vague_sp || count > walk->limit - walk->frames->len)
		return false;
	maker->ahead = find_difference(walk, count);
	if (maker->ahead)
		return false;
	op_vec_reserve(walk->frames, count);
	for (size_t i = count; i--;)
		walk->frames->at[walk->frames->len++] =
			(struct op_unwound){ frames[i].offset, frames[i].sp, frames[i].image };
	op_trail_finish(walk, maker, count);
	return true;
}
