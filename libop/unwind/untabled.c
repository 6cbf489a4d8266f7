/*
 * Stepping from a frame that no table covers: assembly code, generated code, and programs built
 * without unwind tables.
 *
 * The frame pointer alone will not do. In a function that has made no frame record, or not yet, it
 * is still some caller's, and following it drops the frames between without a sign. So a rule
 * inferred from the instructions comes first. Where there is none, the top of the stack is checked
 * for a return address that the frame pointer would skip. One found there may be stale, so in case
 * of doubt the stack is cut.
 */
#include <elf.h>

#include "libop/unwind/infer.h"
#include "libop/unwind/walk.h"

/** How much of a frame is searched for a return address. */
#define SEARCHED_WORDS 32

static size_t read_generated(const void *context, uint64_t address, uint8_t *out, size_t size)
{
	const struct op_walk *walk = context;
	if (address < walk->code.start || address >= walk->code.end)
		return 0;
	return walk->unwinder->read_code(walk->unwinder->context, address, out,
					 OP_MIN(size, walk->code.end - address));
}

/** The rule at @pc, which is in the walk's mapping. */
static const struct op_cfi_rule *rule_at(struct op_walk *walk, uint64_t pc, bool is_return)
{
	const struct op_unwinder *unwinder = walk->unwinder;
	const struct op_code *code = &walk->code;
	if (!code->generated || !unwinder->read_code)
		return op_cfi_rule(unwinder->rules, code->cfi, pc - code->start + code->offset,
				   is_return);
	const struct op_code_reader reader = { read_generated, walk };
	return op_cfi_generated_rule(unwinder->rules, walk->stack.abi, &reader,
				     unwinder->code_version, pc, is_return);
}

static bool has_table(const struct op_cfi_rule *rule)
{
	return rule->kind != OP_CFI_NONE && !rule->inferred;
}

/** If @value may be a return address, the rule there, borrowed until the next look-up. */
static const struct op_cfi_rule *as_return_address(struct op_walk *walk, uint64_t value)
{
	value--;
	if (!op_walk_find_code(walk, &value))
		return NULL;
	const struct op_cfi_rule *rule = rule_at(walk, value + 1, true);
	bool follows_no_call =
		rule->kind == OP_CFI_PLANTED || (rule->inferred && !rule->follows_call);
	return follows_no_call && rule->kind != OP_CFI_SIGNAL ? NULL : rule;
}

static bool is_code(struct op_walk *walk, uint64_t return_address)
{
	return_address--;
	return op_walk_find_code(walk, &return_address);
}

static uint64_t slot_address(const struct op_walk *walk, size_t slot)
{
	return walk->regs.value[walk->stack.abi->sp] + slot * walk->stack.abi->word;
}

/** The word that is @slot words above the stack pointer, or 0. */
static uint64_t word_at(const struct op_walk *walk, size_t slot)
{
	uint64_t value;
	return op_stack_read(&walk->stack, slot_address(walk, slot), &value) ? value : 0;
}

/** The frame pointer, or an address that no frame record can have. */
static uint64_t frame_pointer(const struct op_walk *walk)
{
	uint64_t fp;
	return op_register_get(&walk->regs, walk->stack.abi->fp, &fp) ? fp : 1;
}

/** The return address in the record that the frame pointer is at; 0 if the copy has none there. */
static uint64_t recorded_return_address(struct op_walk *walk)
{
	uint64_t fp = frame_pointer(walk), word = walk->stack.abi->word, pc;
	return fp >= slot_address(walk, 0) && fp % word == 0 &&
			       op_stack_read(&walk->stack, fp + word, &pc) && is_code(walk, pc)
		       ? pc
		       : 0;
}

/** The lowest slot below @end that may hold a return address; SEARCHED_WORDS if there is none. */
static size_t find_return_address(struct op_walk *walk, uint64_t end)
{
	for (size_t slot = 0; slot < SEARCHED_WORDS && slot_address(walk, slot) < end; slot++)
		if (as_return_address(walk, word_at(walk, slot)))
			return slot;
	return SEARCHED_WORDS;
}

/** On x86, if the leaf's return address is nowhere below the frame record, it is in it. */
static bool record_is_own(struct op_walk *walk)
{
	uint64_t fp = frame_pointer(walk);
	if (walk->stack.abi->link != OP_NO_REGISTER || fp < slot_address(walk, 0) ||
	    fp > slot_address(walk, SEARCHED_WORDS))
		return false;
	for (size_t slot = 0; slot_address(walk, slot) < fp; slot++)
		if (is_code(walk, word_at(walk, slot)))
			return false;
	return true;
}

static enum op_step_result follow_frame_pointer(struct op_walk *walk)
{
	return op_step_by_frame_pointer(&walk->stack, &walk->regs) ? OP_STEP_TAKEN
								   : OP_STEP_BY_CHAIN;
}

/** Return to @pc, from a frame of @words that has left the frame pointer alone. */
static enum op_step_result return_to(struct op_walk *walk, uint64_t pc, size_t words)
{
	const struct op_abi *abi = walk->stack.abi;
	uint64_t fp;
	bool has_fp = op_register_get(&walk->regs, abi->fp, &fp);
	op_enter_caller(abi, &walk->regs, pc, slot_address(walk, words));
	if (has_fp)
		op_register_set(&walk->regs, abi->fp, fp);
	return OP_STEP_TAKEN;
}

/** The same, on evidence that the rest of the walk has to confirm. */
static enum op_step_result guess(struct op_walk *walk, uint64_t pc, size_t words)
{
	walk->certain = OP_MIN(walk->certain, walk->frames->len);
	return return_to(walk, pc, words);
}

static enum op_step_result step_from_x86_leaf(struct op_walk *walk, const struct op_cfi_rule *rule,
					      bool generated)
{
	uint64_t top = word_at(walk, 0), fp = frame_pointer(walk);
	if (top == fp && as_return_address(walk, word_at(walk, 1))) // It has pushed it, no more.
		return return_to(walk, word_at(walk, 1), 2);

	bool has_record = recorded_return_address(walk);
	const struct op_cfi_rule *caller = as_return_address(walk, top);
	if (caller && rule->may_jump_away && caller->follows_call) // An interpreter's handler.
		return return_to(walk, top, 1);
	if (caller)
		return !has_record && has_table(caller) ? guess(walk, top, 1) : OP_STEP_FAILED;
	// A JIT's frames are full of stale return addresses, and its leaves rarely lack a record.
	if (!generated && find_return_address(walk, fp) < SEARCHED_WORDS)
		return OP_STEP_FAILED;
	return follow_frame_pointer(walk);
}

/** Once a leaf has called anything, the link register points into the leaf, which has no table. */
static enum op_step_result step_from_linked_leaf(struct op_walk *walk)
{
	uint64_t link;
	if (!op_register_get(&walk->regs, walk->stack.abi->link, &link) ||
	    link == recorded_return_address(walk))
		return follow_frame_pointer(walk);
	const struct op_cfi_rule *caller = as_return_address(walk, link);
	return caller && has_table(caller) ? guess(walk, link, 0) : follow_frame_pointer(walk);
}

/**
 * The smallest frame that can make a call is two words, and has no record unless the frame pointer
 * is at it. CPython 3.12's trampolines are of this shape.
 */
static bool may_be_trampoline(struct op_walk *walk)
{
	if (walk->stack.abi->machine != EM_X86_64 || frame_pointer(walk) == slot_address(walk, 0))
		return false;
	const struct op_cfi_rule *caller = as_return_address(walk, word_at(walk, 1));
	return caller && has_table(caller);
}

/** A function that never returns has no epilogue to read. Start-up code calls several such. */
static enum op_step_result step_to_start(struct op_walk *walk)
{
	size_t slot = find_return_address(walk, UINT64_MAX);
	if (slot == SEARCHED_WORDS) // Code that starts a stack clears the frame pointer.
		return frame_pointer(walk) ? follow_frame_pointer(walk) : OP_STEP_NONE;
	if (as_return_address(walk, word_at(walk, slot))->kind == OP_CFI_OUTERMOST)
		return return_to(walk, word_at(walk, slot), slot + 1);
	return follow_frame_pointer(walk);
}

static enum op_step_result step_from_caller(struct op_walk *walk, const struct op_cfi_rule *rule)
{
	uint64_t recorded = recorded_return_address(walk);
	if (!rule->inferred && may_be_trampoline(walk)) {
		if (!recorded)
			return guess(walk, word_at(walk, 1), 2);
		const struct op_cfi_rule *caller = as_return_address(walk, recorded);
		return caller && has_table(caller) ? OP_STEP_FAILED : follow_frame_pointer(walk);
	}
	if (recorded)
		return follow_frame_pointer(walk);
	if (rule->never_returns)
		return step_to_start(walk);
	return rule->inferred || frame_pointer(walk) ? follow_frame_pointer(walk) : OP_STEP_NONE;
}

static bool is_at_record(const struct op_abi *abi, const struct op_cfi_rule *rule)
{
	return rule->chained && rule->cfa.reg == abi->fp && !rule->cfa.in_memory;
}

static enum op_step_result step_by_inference(struct op_walk *walk, const struct op_cfi_rule *rule,
					     bool generated)
{
	const struct op_abi *abi = walk->stack.abi;
	if (rule->kind != OP_CFI_NONE) {
		if (is_at_record(abi, rule))
			return op_step_by_rule(&walk->stack, NULL, rule, &walk->regs)
				       ? OP_STEP_TAKEN
				       : OP_STEP_BY_CHAIN;
		struct op_registers caller = walk->regs;
		if (!op_step_by_rule(&walk->stack, NULL, rule, &caller))
			return rule->chained ? OP_STEP_BY_CHAIN : OP_STEP_FAILED;
		if (is_code(walk, caller.value[abi->pc])) {
			walk->regs = caller;
			return OP_STEP_TAKEN;
		}
		// The code has been replaced, or breaks the calling convention. If it showed no
		// frame record, there is no second opinion to be had.
		if (!rule->chained)
			return OP_STEP_FAILED;
	}
	if (!walk->regs.interrupted)
		return step_from_caller(walk, rule);
	return abi->link == OP_NO_REGISTER ? step_from_x86_leaf(walk, rule, generated)
					   : step_from_linked_leaf(walk);
}

// The runtime checks the frame, so it may also confirm a guess that has led to it.
static enum op_step_result stop_at_generated(struct op_walk *walk)
{
	*walk->unwinder->first_generated =
		(struct op_generated_frame){ walk->frames->len - 1, walk->regs, walk->stack };
	walk->certain = SIZE_MAX;
	return OP_STEP_FAILED;
}

enum op_step_result op_step_without_table(struct op_walk *walk, struct op_cfi_rule rule)
{
	const struct op_unwinder *unwinder = walk->unwinder;
	struct op_registers *regs = &walk->regs;
	bool is_return = !regs->interrupted, generated = walk->code.generated;
	if (generated && unwinder->first_generated)
		return stop_at_generated(walk);
	if (op_step_over_arm64_signal(&walk->stack, regs)) {
		op_vec_last(walk->frames)->offset += is_return;
		return OP_STEP_TAKEN;
	}
	if (unwinder->method == OP_UNWIND_DWARF)
		return is_return && !frame_pointer(walk) ? OP_STEP_NONE : OP_STEP_FAILED;
	if (generated) {
		// Leaves are at ever new addresses: spare most of them the reading of their code.
		const struct op_code code = walk->code;
		if (!is_return && record_is_own(walk))
			return follow_frame_pointer(walk);
		walk->code = code;
		uint64_t pc = op_vec_last(walk->frames)->offset - code.offset + code.start;
		rule = *rule_at(walk, pc + is_return, is_return);
	}
	return rule.kind == OP_CFI_OUTERMOST ? OP_STEP_NONE
					     : step_by_inference(walk, &rule, generated);
}
