/*
 * Weaves a runtime's answer into what the unwinder finds. Language frames are pushed as the callers
 * of the machine frame that runs them, so the leaf stays the code that ran.
 *
 * An interpreter's frames are native, and the unwinder walks them all. Generated code is the
 * runtime's to walk: the unwinder stops where it begins, and goes on where the runtime says.
 */
#include "libop/record/mixed.h"

#include "libop/unwind/abi.h"

static bool has_copy(const struct op_stack_walk *walk)
{
	return walk->sample->registers.size && walk->recorder->config.unwind != OP_UNWIND_FP;
}

// Without a copy of the stack, the runtime can still name the leaf.
static bool find_generated_leaf(struct op_stack_walk *walk, struct op_generated_frame *ret)
{
	const struct op_sample *sample = walk->sample;
	const struct op_abi *abi = op_abi_find(walk->recorder->config.machine, false);
	const struct op_mapping *mapping = op_stack_mapping(walk, sample->ip);
	if (!abi || sample->mode != OP_MODE_USER || !mapping ||
	    mapping->object->image.kind != OP_IMAGE_ANON)
		return false;
	op_register_set(&ret->regs, abi->pc, sample->ip);
	return true;
}

struct op_question op_mixed_question(struct op_stack_walk *walk, const struct op_reader *reader)
{
	struct op_question question = { .time = walk->sample->time,
					.captured = walk->sample->captured };
	if (!op_reader_type(reader)->generates_code) {
		question.is_asked = question.captured.size;
	} else if (has_copy(walk)) {
		op_stack_unwind(walk, NULL, &question.generated);
		question.is_asked = question.generated.index != SIZE_MAX;
	} else {
		question.is_asked = find_generated_leaf(walk, &question.generated);
	}
	return question;
}

void op_mixed_prepare(struct op_stack_walk *walk)
{
	static const struct op_answer no_answer = { OP_RUNTIME_CUT };
	struct op_recorder *recorder = walk->recorder;
	walk->reader = op_reader_of(recorder, walk->process, walk->sample->time);
	if (!walk->reader)
		return;
	const struct op_answer *answer = recorder->answer;
	if (!answer && op_mixed_question(walk, walk->reader).is_asked && !recorder->waiting) {
		answer = &no_answer;
		if (!op_reader_has_stalled(walk->reader) && op_recorder_wait(recorder))
			recorder->awaited = walk->reader;
	}
	if (answer && (answer->host_count || answer->end != OP_RUNTIME_FOREIGN))
		walk->answer = answer;
}

static void push_language_frames(const struct op_stack_walk *walk, const struct op_host_frame *host)
{
	for (uint32_t i = 0; i < host->count; i++)
		op_vec_push(&walk->recorder->stack,
			    op_reader_frame(walk->recorder, walk->reader,
					    &walk->answer->language[host->first + i]));
}

/* An interpreter's frames */

static bool is_interpreter(const struct op_stack_walk *walk, size_t index,
			   const struct op_host_frame *host)
{
	const struct op_unwound *frame = &walk->recorder->unwound.at[index];
	if (frame->image == OP_UNWOUND_UNKNOWN)
		return false;
	const struct op_mapping *mapping = &walk->process->maps.at[frame->image];
	return op_mapping_address(mapping, frame->offset) - host->code.start < host->code.size;
}

// The frame from @index on whose part of the stack holds @address; the last, if the walk ended
// first.
static size_t frame_holding(const struct op_unwound_frames *frames, size_t index, uint64_t address)
{
	while (index + 1 < frames->len && frames->at[index + 1].sp <= address)
		index++;
	return index;
}

static size_t next_interpreter(const struct op_stack_walk *walk, size_t index)
{
	while (index + 1 < walk->recorder->unwound.len &&
	       !is_interpreter(walk, index, walk->answer->hosts))
		index++;
	return index;
}

/*
 * Where runs have no address, they are matched with the interpreter's frames in order. The
 * innermost of those may not have begun its run yet, so a whole stack is matched from its start.
 * Returns how many more frames there are than runs.
 */
static ptrdiff_t surplus_of_interpreters(const struct op_stack_walk *walk)
{
	ptrdiff_t surplus = -(ptrdiff_t)walk->answer->host_count;
	for (size_t i = 0; i < walk->recorder->unwound.len; i++)
		surplus += is_interpreter(walk, i, walk->answer->hosts);
	return surplus;
}

static bool push_interpreted(struct op_stack_walk *walk, bool skip_first)
{
	const struct op_answer *answer = walk->answer;
	const struct op_unwound_frames *frames = &walk->recorder->unwound;
	bool whole = op_stack_unwind(walk, NULL, NULL), is_cut = answer->end != OP_RUNTIME_WHOLE;
	size_t pushed = OP_MIN((size_t)skip_first, frames->len), from = 0;
	if (!answer->host_count || !frames->len) {
		op_stack_push_unwound(walk, pushed, frames->len);
		return whole && !is_cut;
	}
	bool by_address = answer->hosts->sp && frames->at[0].sp;
	ptrdiff_t surplus = by_address || !whole || is_cut ? 0 : surplus_of_interpreters(walk);
	for (; surplus > 0; surplus--)
		from = next_interpreter(walk, from) + 1;
	for (size_t i = 0; i < answer->host_count; i++) {
		const struct op_host_frame *host = &answer->hosts[i];
		from = OP_MIN(from, frames->len - 1);
		size_t index = by_address && host->sp ? frame_holding(frames, from, host->sp)
						      : next_interpreter(walk, from);
		op_stack_push_unwound(walk, pushed, index + 1);
		pushed = OP_MAX(pushed, index + 1);
		push_language_frames(walk, host);
		from = index + (surplus++ >= 0);
	}
	if (!is_cut)
		op_stack_push_unwound(walk, pushed, frames->len);
	return whole && !is_cut;
}

/* Generated code */

static void push_generated(struct op_stack_walk *walk, const struct op_host_frame *host)
{
	const struct op_mapping *mapping = op_stack_mapping(walk, host->pc);
	if (mapping)
		op_vec_push(&walk->recorder->stack,
			    op_jitted_frame(walk->recorder, walk->process, mapping, host->pc,
					    walk->sample->time, &host->code));
	else
		op_stack_push_unknown(walk, OP_MODE_USER);
}

bool op_mixed_push_leaf(struct op_stack_walk *walk)
{
	const struct op_host_frame *host = walk->answer ? walk->answer->hosts : NULL;
	if (!host || host->kind != OP_HOST_GENERATED || host->pc != walk->sample->ip)
		return false;
	push_generated(walk, host);
	return true;
}

// Native code has called the runtime's. Returns whether that leads to the start of the stack.
static bool push_native_callers(struct op_stack_walk *walk, const struct op_host_frame *host,
				bool is_last)
{
	const struct op_abi *abi = op_abi_find(walk->recorder->config.machine, false);
	struct op_registers regs;
	op_enter_caller(abi, &regs, host->pc, host->sp);
	op_register_set(&regs, abi->fp, host->fp);
	struct op_generated_frame generated;
	bool whole = op_stack_unwind(walk, &regs, &generated);
	bool is_joined = generated.index != SIZE_MAX;
	op_stack_push_unwound(walk, 0, walk->recorder->unwound.len - (is_joined && !is_last));
	if (!is_joined && !is_last)
		op_stack_push_unknown(walk, OP_MODE_USER);
	return whole;
}

static bool push_compiled(struct op_stack_walk *walk, bool skip_first)
{
	const struct op_answer *answer = walk->answer;
	struct op_generated_frame generated;
	op_stack_unwind(walk, NULL, &generated);
	if (!answer->host_count || generated.index == SIZE_MAX) {
		op_stack_push_unwound(walk, skip_first, walk->recorder->unwound.len);
		return false;
	}
	op_stack_push_unwound(walk, skip_first, generated.index);
	skip_first &= !generated.index;
	bool whole = false;
	for (size_t i = 0; i < answer->host_count; i++) {
		const struct op_host_frame *host = &answer->hosts[i];
		whole = host->kind == OP_HOST_RETURN &&
			push_native_callers(walk, host, i + 1 == answer->host_count);
		if (host->kind == OP_HOST_GENERATED && (i || !skip_first))
			push_generated(walk, host);
		push_language_frames(walk, host);
	}
	return whole;
}

bool op_mixed_push_frames(struct op_stack_walk *walk, bool skip_first)
{
	if (!op_reader_type(walk->reader)->generates_code)
		return push_interpreted(walk, skip_first);
	return has_copy(walk) ? push_compiled(walk, skip_first)
			      : op_stack_push_native(walk, skip_first);
}
