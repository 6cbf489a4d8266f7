#include "libop/unwind/unwind.h"

#include <elf.h>

#include "libop/unwind/frame.h"

/** More than any copy holds, so that rules that lead in a circle come to an end. */
#define MAX_FRAMES 32768
/** The default of kernel.perf_event_max_stack: a chain this long was cut there. */
#define KERNEL_CHAIN_LIMIT 127

struct walk {
	const struct op_unwinder *unwinder;
	const struct op_unwind_sample *sample;
	struct op_unwound_frames *frames;
	size_t room; // For more frames.

	struct op_stack_copy stack;
	struct op_registers regs;
	uint64_t first_fp; // Where the kernel's chain began.

	struct op_code code; // The current frame's mapping, and most often the next one's too.
	uint64_t offset; // The current frame's.
};

uint64_t op_unwind_register_mask(uint16_t machine)
{
	const struct op_abi *abi = op_abi_find(machine, false);
	return abi ? abi->sampled : 0;
}

static bool load_registers(struct walk *walk)
{
	const struct op_abi *abi = walk->stack.abi;
	struct op_cursor values = walk->sample->registers;
	if (!abi)
		return false;
	for (uint64_t mask = walk->sample->register_mask; mask; mask &= mask - 1) {
		int number = __builtin_ctzll(mask);
		uint64_t value = op_cursor_u64(&values);
		if (number < OP_MAX_REGISTERS && abi->from_perf[number])
			op_register_set(&walk->regs, abi->from_perf[number] - 1,
					abi->word == 8 ? value : (uint32_t)value);
	}
	uint64_t pc;
	op_register_get(&walk->regs, abi->fp, &walk->first_fp);
	return !values.overrun && op_register_get(&walk->regs, abi->pc, &pc) &&
	       op_register_get(&walk->regs, abi->sp, &walk->stack.address);
}

static inline bool find_code(struct walk *walk, uint64_t address)
{
	struct op_code *code = &walk->code;
	if (address - code->start >= code->end - code->start) {
		struct op_code found;
		if (!walk->unwinder->find(walk->unwinder->context, address, &found))
			return false;
		*code = found;
	}
	walk->offset = address - code->start + code->offset;
	return true;
}

/** A sample does not say how many bits of an arm64 address are left to its signature. */
static bool find_signed_code(struct walk *walk, uint64_t address)
{
	static const uint8_t address_bits[] = { 48, 47, 42, 39 };
	for (size_t i = 0; i < OP_ARRAY_LEN(address_bits); i++)
		if (address >> address_bits[i] &&
		    find_code(walk, address & ((UINT64_C(1) << address_bits[i]) - 1)))
			return true;
	return false;
}

/** Append the frame at @pc and return its rule; NULL if it is in no mapping or there is no room. */
static inline const struct op_cfi_rule *visit(struct walk *walk, uint64_t pc, bool interrupted)
{
	pc -= !interrupted;
	if (!walk->room || !(find_code(walk, pc) ||
			     (walk->sample->machine == EM_AARCH64 && find_signed_code(walk, pc))))
		return NULL;
	const struct op_cfi_rule *rule =
		op_cfi_rule(walk->unwinder->rules, walk->code.cfi, walk->offset);
	// A handler returns to its trampoline's first instruction, which follows no call.
	bool at_trampoline = rule->kind == OP_CFI_SIGNAL && !interrupted;
	op_vec_push(walk->frames,
		    (struct op_unwound){ walk->offset + at_trampoline, walk->code.image });
	walk->room--;
	return rule;
}

/* The kernel's chain: the sampled address, then the return address in each frame record. */

static bool chain_has_more(const struct op_cursor *chain)
{
	return op_cursor_left(chain) >= sizeof(uint64_t);
}

static bool chain_was_cut(const struct op_cursor *chain)
{
	return chain->size / sizeof(uint64_t) == KERNEL_CHAIN_LIMIT;
}

/** The caller of a leaf that made no frame record, where a link register still holds it. */
static bool find_linked_caller(struct walk *walk, const struct op_cfi_rule *rule, uint64_t *ret)
{
	return walk->stack.abi && rule->kind == OP_CFI_CALLED &&
	       rule->return_address.how == OP_CFI_SUM && !rule->return_address.in_memory &&
	       rule->return_address.reg == walk->stack.abi->link &&
	       op_register_get(&walk->regs, walk->stack.abi->link, ret);
}

/** Take the chain on trust. It usually ends in the C library, a frame or two from the entry. */
static bool follow_chain(struct walk *walk, bool has_registers)
{
	struct op_cursor chain = walk->sample->chain;
	uint64_t pc = op_cursor_u64(&chain);
	if (chain.overrun &&
	    !(has_registers && op_register_get(&walk->regs, walk->stack.abi->pc, &pc)))
		return false;
	const struct op_cfi_rule *rule = visit(walk, pc, true);
	if (!rule)
		return false;
	if (has_registers && find_linked_caller(walk, rule, &pc) &&
	    !(rule = visit(walk, pc, false)))
		return false;
	if (!chain_has_more(&chain))
		return rule->kind == OP_CFI_OUTERMOST ||
		       (rule->kind == OP_CFI_NONE && !chain.overrun);

	while (chain_has_more(&chain) && rule->kind != OP_CFI_OUTERMOST) {
		pc = op_cursor_u64(&chain);
		if (pc == 0)
			return true;
		if (!(rule = visit(walk, pc, false)))
			return false;
	}
	return !chain_was_cut(&chain);
}

/** Step @chain to the current frame's caller, by retracing the kernel's walk inside the copy. */
static bool find_place_in_chain(const struct walk *walk, struct op_cursor *chain)
{
	uint64_t wanted, record = walk->first_fp;
	if (!op_register_get(&walk->regs, walk->stack.abi->fp, &wanted))
		return false;
	for (op_cursor_u64(chain); chain_has_more(chain); op_cursor_u64(chain)) {
		if (record == wanted)
			return true;
		if (!op_stack_read(&walk->stack, record, &record))
			break;
	}
	return false;
}

/** Go on past the copy, for as long as no frame is known to be missing from the chain. */
static bool splice_chain(struct walk *walk, const struct op_cfi_rule *rule)
{
	struct op_cursor chain = walk->sample->chain;
	if (walk->unwinder->method == OP_UNWIND_DWARF || !find_place_in_chain(walk, &chain))
		return false;
	while (rule && (rule->chained || rule->kind == OP_CFI_NONE) && chain_has_more(&chain))
		rule = visit(walk, op_cursor_u64(&chain), false);
	return rule && rule->kind == OP_CFI_OUTERMOST;
}

/* The copy */

/** A leaf without rules or a frame, such as clone() at its system call, was just called. */
static bool step_as_entered(struct walk *walk)
{
	struct op_cfi_rule entry = op_cfi_entry_rule(walk->stack.abi);
	struct walk trial = *walk;
	if (!op_step_by_rule(&walk->stack, NULL, &entry, &trial.regs) ||
	    !find_code(&trial, trial.regs.value[walk->stack.abi->pc] - 1) ||
	    op_cfi_rule(walk->unwinder->rules, trial.code.cfi, trial.offset)->kind == OP_CFI_NONE)
		return false;
	walk->regs = trial.regs;
	return true;
}

static bool step_without_rule(struct walk *walk)
{
	bool was_interrupted = walk->regs.interrupted;
	if (op_step_over_arm64_signal(&walk->stack, &walk->regs)) {
		op_vec_last(walk->frames)->offset += !was_interrupted;
		return true;
	}
	return walk->unwinder->method == OP_UNWIND_AUTO &&
	       (op_step_by_frame_pointer(&walk->stack, &walk->regs) ||
		(was_interrupted && step_as_entered(walk)));
}

/** Code that starts a stack clears the frame pointer before its first call. */
static bool has_null_frame_pointer(const struct walk *walk)
{
	uint64_t fp;
	return !walk->regs.interrupted && op_register_get(&walk->regs, walk->stack.abi->fp, &fp) &&
	       fp == 0;
}

static bool walk_copy(struct walk *walk)
{
	static const struct op_cfi_rule no_rule = { .kind = OP_CFI_NONE };
	struct op_registers *regs = &walk->regs;
	for (;;) {
		uint64_t pc = regs->value[walk->stack.abi->pc];
		const struct op_cfi_rule *rule = visit(walk, pc, regs->interrupted);
		if (!rule)
			return false;
		if (rule->kind == OP_CFI_OUTERMOST)
			return true;
		if (rule->kind != OP_CFI_NONE) {
			if (!op_step_by_rule(&walk->stack, walk->code.cfi, rule, regs))
				return splice_chain(walk, rule);
		} else if (!step_without_rule(walk)) {
			return has_null_frame_pointer(walk) || splice_chain(walk, &no_rule);
		}
	}
}

bool op_unwind(const struct op_unwinder *unwinder, const struct op_unwind_sample *sample,
	       struct op_unwound_frames *frames)
{
	struct walk walk = {
		.unwinder = unwinder,
		.sample = sample,
		.frames = frames,
		.room = OP_MIN(unwinder->depth, MAX_FRAMES),
		.stack = { sample->stack, 0, op_abi_find(sample->machine, sample->is_32bit) },
		.regs.interrupted = true,
	};
	walk.stack.bytes = op_cursor_part(&walk.stack.bytes, op_cursor_left(&sample->stack));
	bool has_registers = load_registers(&walk);
	if (!has_registers || unwinder->method == OP_UNWIND_FP)
		return follow_chain(&walk, has_registers);
	return walk_copy(&walk);
}
