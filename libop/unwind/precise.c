/*
 * Stacks for IBS's and precise samples. Their address is that of an earlier instruction than the
 * interrupt's, and the kernel writes it over the interrupt's in the registers. The stack pointer
 * and the copy stay the interrupt's, as does the first address of the chain.
 */
#include "libop/unwind/walk.h"

/** The interrupt comes within some hundreds of instructions: no more calls than this. */
#define MAX_CALLS_SINCE 8

static enum op_cfi_relation relation_to(const struct op_unwinder *unwinder, uint64_t address,
					const struct op_unwound *frame)
{
	struct op_code code;
	if (!unwinder->find(unwinder->context, address, &code) || code.image != frame->image)
		return OP_CFI_UNRELATED;
	return op_cfi_relate(code.cfi, address - code.start + code.offset, frame->offset);
}

static void shift_generated_frame(const struct op_unwinder *unwinder, size_t first, size_t removed,
				  size_t added)
{
	struct op_generated_frame *frame = unwinder->first_generated;
	if (frame && frame->index != SIZE_MAX)
		frame->index =
			frame->index >= first + removed ? frame->index - removed + added : SIZE_MAX;
}

// Make frames[@first], which is where the interrupt came, stand for the function at @address.
static void line_up(const struct op_unwinder *unwinder, uint64_t address,
		    struct op_unwound_frames *frames, size_t first)
{
	if (frames->len <= first ||
	    relation_to(unwinder, address, &frames->at[first]) != OP_CFI_UNRELATED)
		return;
	for (size_t calls = 1; calls <= MAX_CALLS_SINCE && first + calls < frames->len; calls++) {
		if (relation_to(unwinder, address, &frames->at[first + calls]) ==
		    OP_CFI_SAME_FUNCTION) {
			(void)op_vec_splice(frames, first, calls, 0);
			shift_generated_frame(unwinder, first, calls, 0);
			return;
		}
	}
	// It has returned: to the interrupted function, or to one that has called that since.
	*op_vec_splice(frames, first + 1, 0, 1) =
		(struct op_unwound){ .image = OP_UNWOUND_UNKNOWN };
	shift_generated_frame(unwinder, first, 1, 2);
}

bool op_unwind_precise(const struct op_unwinder *unwinder, const struct op_unwind_sample *sample,
		       uint64_t interrupted, struct op_unwound_frames *frames)
{
	size_t first = frames->len;
	struct op_unwind_sample from_interrupt = *sample;
	from_interrupt.pc = interrupted;
	bool whole = op_walk_stack(unwinder, &from_interrupt, NULL, frames);
	if (!whole && sample->registers.size) {
		// Newer kernels give PEBS's own registers, which belong with the sample's address.
		frames->len = first;
		if (op_walk_stack(unwinder, sample, NULL, frames))
			return true;
		frames->len = first;
		op_walk_stack(unwinder, &from_interrupt, NULL, frames);
	}
	line_up(unwinder, sample->sampled_ip, frames, first);
	return whole;
}
