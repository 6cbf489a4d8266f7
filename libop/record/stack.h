// From a sample's addresses to a stack in the profile.
#pragma once

#include "libop/record/state.h"

/** The mode that @sample was taken in. Only its address tells Xen from the kernel. */
enum op_mode op_sample_mode(const struct op_recorder *recorder, const struct op_sample *sample);

/** The sample whose stack is being built, in the recorder's @stack. */
struct op_stack_walk {
	struct op_recorder *recorder;
	struct op_process *process;
	const struct op_sample *sample;
	struct op_reader *reader; // Of its process's runtime,
	const struct op_answer *answer; // and what that says, if it has a part in the sample.
};

/** The user mapping at @address, or NULL. Borrowed. */
const struct op_mapping *op_stack_mapping(const struct op_stack_walk *walk, uint64_t address);
/**
 * Fill the recorder's @unwound, from @start or else from the leaf. With @generated, stop at the
 * first frame of generated code. Returns whether the start of the stack was reached.
 */
bool op_stack_unwind(struct op_stack_walk *walk, const struct op_registers *start,
		     struct op_generated_frame *generated);
/** Push the unwound frames from @first up to @end. */
void op_stack_push_unwound(const struct op_stack_walk *walk, size_t first, size_t end);
void op_stack_push_unknown(const struct op_stack_walk *walk, enum op_mode mode);
/** Push the user frames as the unwinder alone finds them. Returns whether they are whole. */
bool op_stack_push_native(struct op_stack_walk *walk, bool skip_first);

/** The leaf of @sample's stack. Its callers are added to the profile; it is not, yet. */
struct op_frame op_sample_stack(struct op_recorder *recorder, const struct op_sample *sample,
				struct op_process *process, enum op_mode mode);
/** Forget the threads' last stacks, which refer to the profile's frames. */
void op_last_stacks_free(struct op_recorder *recorder);
