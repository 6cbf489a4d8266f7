// Stacks that have a runtime's frames among the native ones.
#pragma once

#include "libop/record/stack.h"

/** What @reader has to be asked about @walk's sample. */
struct op_question op_mixed_question(struct op_stack_walk *walk, const struct op_reader *reader);
/**
 * Set @walk's reader and answer, if its process has a runtime that has a part in the sample. The
 * sample may have to wait.
 */
void op_mixed_prepare(struct op_stack_walk *walk);

/** Push the sample's own address, if it is in code that the runtime has generated. */
bool op_mixed_push_leaf(struct op_stack_walk *walk);
/**
 * This needs an answer. Push the user frames, but not the first machine frame if @skip_first. True
 * if they are whole.
 */
bool op_mixed_push_frames(struct op_stack_walk *walk, bool skip_first);
