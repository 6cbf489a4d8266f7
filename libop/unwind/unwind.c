/*
 * The stack walker. It steps from frame to frame over the copy of the stack, by the rule for each
 * frame's address (cfi.c), or with untabled.c's help where no table has one. Where the copy ends,
 * and for samples without one, it reads the chain of frame records that the kernel followed.
 */
#include <elf.h>

#include "libop/unwind/walk.h"

/** More than any copy holds, so that rules that lead in a circle come to an end. */
#define MAX_FRAMES 32768

uint64_t op_unwind_register_mask(uint16_t machine)
{
	const struct op_abi *abi = op_abi_find(machine, false);
	return abi ? abi->sampled : 0;
}

uint64_t op_unwind_sp_and_pc_mask(uint16_t machine)
{
	const struct op_abi *abi = op_abi_find(machine, false);
	uint64_t mask = 0;
	for (int number = 0; abi && number < OP_MAX_REGISTERS; number++)
		if (abi->from_perf[number] == abi->sp + 1 || abi->from_perf[number] == abi->pc + 1)
			mask |= UINT64_C(1) << number;
	return mask;
}

uint64_t op_unwind_sampled_pc(uint16_t machine, uint64_t mask, struct op_cursor registers)
{
	uint64_t both = op_unwind_sp_and_pc_mask(machine), pc = both & (both - 1);
	op_cursor_array(&registers, __builtin_popcountll(mask & (pc - 1)), sizeof(uint64_t));
	return mask & pc ? op_cursor_u64(&registers) : 0;
}

static bool load_registers(struct op_walk *walk)
{
	const struct op_abi *abi = walk->stack.abi;
	struct op_cursor values = walk->sample->registers;
	if (!abi)
		return false;
	uint64_t known = 0, used_bits = abi->word == 8 ? UINT64_MAX : UINT32_MAX;
	for (uint64_t mask = walk->sample->register_mask; mask; mask &= mask - 1) {
		int number = __builtin_ctzll(mask);
		uint64_t value = op_cursor_u64(&values);
		if (number >= OP_MAX_REGISTERS || !abi->from_perf[number])
			continue;
		walk->regs.value[abi->from_perf[number] - 1] = value & used_bits;
		known |= UINT64_C(1) << (abi->from_perf[number] - 1);
	}
	walk->regs.known = known;
	walk->regs.value[abi->pc] = walk->sample->pc ?: walk->regs.value[abi->pc];
	walk->regs.interrupted = true;
	op_register_get(&walk->regs, abi->fp, &walk->first_fp);
	return !values.overrun && known >> abi->pc & known >> abi->sp & 1;
}

static struct op_stack_part part_of(struct op_cursor bytes, uint64_t address)
{
	size_t size = op_cursor_left(&bytes);
	return (struct op_stack_part){ op_cursor_bytes(&bytes, size), address, size };
}

static void load_stack(struct op_walk *walk)
{
	const struct op_unwind_sample *sample = walk->sample;
	uint64_t sp = walk->regs.value[walk->stack.abi->sp];
	walk->stack.parts[0] = part_of(sample->stack, sample->stack_address ?: sp);
	walk->stack.parts[1] = part_of(sample->second_stack, sample->second_stack_address);
	walk->stack.big_endian = sample->stack.big_endian;
}

static inline bool is_within(const struct op_code *code, uint64_t address)
{
	return address - code->start < code->end - code->start;
}

static bool look_up(struct op_walk *walk, uint64_t address)
{
	struct op_code found;
	if (!walk->unwinder->find(walk->unwinder->context, address, &found))
		return false;
	walk->code = found;
	return true;
}

bool op_walk_find_code(struct op_walk *walk, uint64_t *address)
{
	if (is_within(&walk->code, *address) || look_up(walk, *address))
		return true;
	// A sample does not say how many bits of an arm64 address are left to its signature.
	static const uint8_t address_bits[] = { 48, 47, 42, 39 };
	for (size_t i = 0; walk->sample->machine == EM_AARCH64 && i < OP_ARRAY_LEN(address_bits);
	     i++) {
		uint64_t stripped = *address & ((UINT64_C(1) << address_bits[i]) - 1);
		if (stripped != *address && look_up(walk, stripped)) {
			*address = stripped;
			return true;
		}
	}
	return false;
}

static inline bool append(struct op_walk *walk, struct op_unwound frame)
{
	if (walk->frames->len == walk->limit)
		return false;
	op_vec_push(walk->frames, frame);
	return true;
}

static bool append_unknown(struct op_walk *walk)
{
	return append(walk, (struct op_unwound){ .image = OP_UNWOUND_UNKNOWN });
}

/** Append the frame at @address; false if that is in no mapping or there is no room. */
static inline bool append_at(struct op_walk *walk, uint64_t address, uint64_t sp)
{
	const struct op_code *code = &walk->code;
	return (is_within(code, address) || op_walk_find_code(walk, &address)) &&
	       append(walk,
		      (struct op_unwound){ address - code->start + code->offset, sp, code->image });
}

/** Append the frame at @pc and return its rule; NULL if it could not be appended. */
static inline const struct op_cfi_rule *visit(struct op_walk *walk, uint64_t pc, uint64_t sp,
					      bool is_return)
{
	if (!append_at(walk, pc - is_return, sp))
		return NULL;
	struct op_unwound *frame = op_vec_last(walk->frames);
	const struct op_cfi_rule *rule = op_cfi_rule(walk->unwinder->rules, walk->code.cfi,
						     frame->offset + is_return, is_return);
	if (rule->kind == OP_CFI_SIGNAL || rule->kind == OP_CFI_PLANTED || rule->starts_function)
		frame->offset += is_return; // What precedes it is no call, and another function.
	return rule;
}

/* The kernel's chain: the sampled address, then the return address in each frame record. */

static bool chain_has_more(const struct op_cursor *chain)
{
	return op_cursor_left(chain) >= sizeof(uint64_t);
}

/** Whether the last frame, which is a caller's, is where a stack starts. */
static bool has_reached_start(const struct op_walk *walk)
{
	return op_is_first_frame(op_cfi_rule(walk->unwinder->rules, walk->code.cfi,
					     op_vec_last(walk->frames)->offset + 1, true));
}

/** Take the chain on trust, unless it leads to what is no code, as a missing record makes it do. */
static bool follow_chain(struct op_walk *walk)
{
	struct op_cursor chain = walk->sample->chain;
	if (chain_has_more(&chain) && !append_at(walk, op_cursor_u64(&chain), 0))
		append_unknown(walk);
	while (chain_has_more(&chain)) {
		uint64_t pc = op_cursor_u64(&chain);
		if (!append_at(walk, pc - 1, 0))
			return pc == 0 && !walk->sample->chain_cut;
		if (walk->sample->chain_cut && has_reached_start(walk))
			return true;
	}
	return !walk->sample->chain_cut;
}

/** Step @chain to the current frame's caller, by retracing the kernel's walk inside the copy. */
static bool find_place_in_chain(const struct op_walk *walk, struct op_cursor *chain)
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

/**
 * Go on past the copy, from the record that the frame pointer is at, for as long as no frame is
 * missing from the chain unnoticed. With @has_gap, the current frame made no record.
 */
static bool splice_chain(struct op_walk *walk, bool has_gap)
{
	struct op_cursor chain = walk->sample->chain;
	if (walk->unwinder->method == OP_UNWIND_DWARF || !find_place_in_chain(walk, &chain))
		return false;
	while (chain_has_more(&chain) && (!has_gap || append_unknown(walk))) {
		const struct op_cfi_rule *rule = visit(walk, op_cursor_u64(&chain), 0, true);
		if (!rule || op_is_first_frame(rule))
			return rule;
		has_gap = rule->skips_frames && !rule->chained;
		if (!rule->chained && !has_gap && rule->kind != OP_CFI_NONE)
			break;
	}
	return false;
}

/** The same past a gap, but only if that leads to the start of the stack. */
static bool splice_gap(struct op_walk *walk)
{
	size_t count = walk->frames->len;
	if (splice_chain(walk, true))
		return true;
	walk->frames->len = count;
	return false;
}

/* The copy */

static enum op_step_result step_by_table(struct op_walk *walk, const struct op_cfi_rule *rule)
{
	if (op_step_by_rule(&walk->stack, walk->code.cfi, rule, &walk->regs))
		// A null return address is the usual mark at the start of a coroutine's stack.
		return walk->regs.value[walk->stack.abi->pc] || walk->regs.interrupted
			       ? OP_STEP_TAKEN
			       : OP_STEP_NONE;
	const struct op_abi *abi = walk->stack.abi;
	if (rule->cfa.reg == abi->fp &&
	    walk->sample->register_mask == op_unwind_sp_and_pc_mask(walk->sample->machine) &&
	    !(walk->regs.known >> abi->fp & 1))
		return op_step_by_prologue(walk, rule);
	if (rule->chained)
		return OP_STEP_BY_CHAIN;
	// A handler on a stack of its own interrupted a function that has made no record.
	bool is_frameless = walk->regs.interrupted && rule->fp.how == OP_CFI_SAME;
	return is_frameless && splice_gap(walk) ? OP_STEP_NONE : OP_STEP_FAILED;
}

/** A goroutine's stack is copied from its return address up, if the function made no frame. */
static bool step_to_goroutine(struct op_walk *walk)
{
	const struct op_abi *abi = walk->stack.abi;
	uint64_t start = walk->stack.parts[1].address, fp, pc;
	if (!op_register_get(&walk->regs, abi->fp, &fp) ||
	    !op_leads_to_second_stack(&walk->stack, walk->regs.value[abi->sp], fp) ||
	    !op_stack_read(&walk->stack, start, &pc))
		return false;
	op_enter_caller(abi, &walk->regs, pc, start + abi->word);
	op_register_set(&walk->regs, abi->fp, fp);
	return true;
}

/** The frames on the other stack are in the chain if they all made records. If not, leave a gap. */
static enum op_step_result step_over_other_stack(struct op_walk *walk, struct op_cfi_rule rule)
{
	if (!rule.chained && step_to_goroutine(walk))
		return OP_STEP_TAKEN;
	size_t count = walk->frames->len;
	if (splice_chain(walk, !rule.chained))
		return OP_STEP_NONE;
	if (!rule.chained)
		return OP_STEP_FAILED;
	walk->frames->len = count;
	return append_unknown(walk) && op_step_by_rule(&walk->stack, NULL, &rule, &walk->regs)
		       ? OP_STEP_TAKEN
		       : OP_STEP_FAILED;
}

static bool walk_copy(struct op_walk *walk)
{
	const struct op_abi *abi = walk->stack.abi;
	const struct op_registers *regs = &walk->regs;
	const struct op_trail *trail = walk->unwinder->trail;
	struct op_trail_maker maker; // Its frames are written before they are read.
	maker.ahead = trail ? trail->len : 0;
	maker.count = 0;
	enum op_step_result step;
	do {
		if (maker.ahead && op_trail_follow(walk, &maker))
			return true;
		const struct op_cfi_rule *rule =
			visit(walk, regs->value[abi->pc], regs->value[abi->sp], !regs->interrupted);
		if (!rule)
			return false;
		if (trail)
			op_trail_note(walk, &maker, rule);
		if (op_is_first_frame(rule)) {
			if (trail)
				op_trail_finish(walk, &maker, 0);
			return true;
		}
		if (rule->kind == OP_CFI_NONE || rule->inferred)
			step = op_step_without_table(walk, *rule);
		else if (rule->skips_frames)
			step = step_over_other_stack(walk, *rule);
		else
			step = step_by_table(walk, rule);
	} while (step == OP_STEP_TAKEN);
	return step == OP_STEP_NONE || (step == OP_STEP_BY_CHAIN && splice_chain(walk, false));
}

/*
 * A retpoline puts its target in place of a return address, which then looks like the start of a
 * coroutine's stack. Its caller's return address is the next word, as at the target's entry.
 */
static void pass_retpoline(struct op_walk *walk)
{
	const struct op_abi *abi = walk->stack.abi;
	struct op_unwound target = *op_vec_last(walk->frames);
	const struct op_cfi_rule entry = op_cfi_entry_rule(abi);
	if (walk->regs.interrupted ||
	    op_cfi_rule(walk->unwinder->rules, walk->code.cfi, target.offset, true)->kind !=
		    OP_CFI_PLANTED ||
	    !op_step_by_rule(&walk->stack, NULL, &entry, &walk->regs))
		return;
	size_t count = --walk->frames->len;
	if (walk_copy(walk) && walk->frames->len > count)
		return;
	walk->frames->len = count;
	op_vec_push(walk->frames, target);
	struct op_generated_frame *generated = walk->unwinder->first_generated;
	if (generated && generated->index >= count)
		generated->index = SIZE_MAX;
}

bool op_walk_stack(const struct op_unwinder *unwinder, const struct op_unwind_sample *sample,
		   const struct op_registers *start, struct op_unwound_frames *frames)
{
	if (unwinder->first_generated)
		unwinder->first_generated->index = SIZE_MAX;
	struct op_walk walk = {
		.unwinder = unwinder,
		.sample = sample,
		.frames = frames,
		.limit = frames->len + OP_MIN(unwinder->depth, MAX_FRAMES),
		.certain = SIZE_MAX,
		.stack.abi = op_abi_find(sample->machine, sample->is_32bit),
	};
	if (unwinder->method == OP_UNWIND_FP || !sample->registers.size)
		return follow_chain(&walk);
	if (!load_registers(&walk)) // Without a chain either, nothing shows that it has no callers.
		return follow_chain(&walk) && chain_has_more(&sample->chain);
	load_stack(&walk);
	if (start)
		walk.regs = *start;
	size_t leaf = frames->len;
	if (walk_copy(&walk)) {
		if (frames->len == leaf + 2 && sample->machine != EM_AARCH64)
			pass_retpoline(&walk);
		return true;
	}
	// Only reaching the start of the stack confirms a guess.
	if (frames->len < walk.limit)
		frames->len = OP_MIN(frames->len, walk.certain);
	return false;
}

bool op_unwind_from(const struct op_unwinder *unwinder, const struct op_unwind_sample *sample,
		    const struct op_registers *start, struct op_unwound_frames *frames)
{
	struct op_cursor chain = sample->chain;
	uint64_t interrupted = op_cursor_u64(&chain);
	if (!start && sample->sampled_ip && interrupted && interrupted != sample->sampled_ip)
		return op_unwind_precise(unwinder, sample, interrupted, frames);
	return op_walk_stack(unwinder, sample, start, frames);
}

bool op_unwind(const struct op_unwinder *unwinder, const struct op_unwind_sample *sample,
	       struct op_unwound_frames *frames)
{
	return op_unwind_from(unwinder, sample, NULL, frames);
}
