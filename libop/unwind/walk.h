// The state of one sample's walk. Private to this folder.
#pragma once

#include "libop/unwind/unwind.h"

struct op_walk {
	const struct op_unwinder *unwinder;
	const struct op_unwind_sample *sample;
	struct op_unwound_frames *frames;
	size_t limit; // Of frames->len.
	size_t certain; // How many frames were found before the first guess; SIZE_MAX without one.

	struct op_stack_copy stack;
	struct op_registers regs;
	uint64_t first_fp; // Where the kernel's chain began.

	struct op_code code; // The mapping last looked up, and most often the next one too.
};

/** Make the mapping that holds *@address the walk's, and strip any signature from the address. */
bool op_walk_find_code(struct op_walk *walk, uint64_t *address);

/** op_unwind_from(), taking the registers as they are. */
bool op_walk_stack(const struct op_unwinder *unwinder, const struct op_unwind_sample *sample,
		   const struct op_registers *start, struct op_unwound_frames *frames);
/** op_unwind(), for a sample whose own address is not @interrupted. */
bool op_unwind_precise(const struct op_unwinder *unwinder, const struct op_unwind_sample *sample,
		       uint64_t interrupted, struct op_unwound_frames *frames);

enum op_step_result {
	OP_STEP_TAKEN,
	OP_STEP_NONE, // The stack begins with this frame.
	OP_STEP_BY_CHAIN, // The frame pointer is sound, but leads out of the copy.
	OP_STEP_FAILED,
};

/** Step from a frame that no table covers. @rule is what its file's code gave, if anything. */
enum op_step_result op_step_without_table(struct op_walk *walk, struct op_cfi_rule rule);
/** Step from a frame whose rule, @by_table, needs a frame pointer that the walk does not have. */
enum op_step_result op_step_by_prologue(struct op_walk *walk, const struct op_cfi_rule *by_table);

static inline bool op_is_first_frame(const struct op_cfi_rule *rule)
{
	return rule->kind == OP_CFI_OUTERMOST || rule->kind == OP_CFI_PLANTED;
}

/** A walk's part in its unwinder's trail. */
struct op_trail_maker {
	size_t ahead; // How many of the old trail's frames the walk may yet come to.
	size_t count;
	struct op_trail_frame
		frames[OP_TRAIL_FRAMES]; // The latest that were noted, innermost first.
};

/** If the rest of the walk is on the trail, append it, bring the trail up to date, and say so. */
bool op_trail_follow(struct op_walk *walk, struct op_trail_maker *maker);
/** The walk has appended its current frame, whose rule is @rule. */
void op_trail_note(const struct op_walk *walk, struct op_trail_maker *maker,
		   const struct op_cfi_rule *rule);
/** The walk is whole: the trail is now its first @kept frames, and then those that were noted. */
void op_trail_finish(const struct op_walk *walk, const struct op_trail_maker *maker, size_t kept);
