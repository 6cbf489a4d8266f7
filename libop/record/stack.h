// From a sample's addresses to a stack in the profile.
#pragma once

#include "libop/record/state.h"

/** The mode that @sample was taken in. Only its address tells Xen from the kernel. */
enum op_mode op_sample_mode(const struct op_recorder *recorder, const struct op_sample *sample);

/** The leaf of @sample's stack. Its callers are added to the profile; it is not, yet. */
struct op_frame op_sample_stack(struct op_recorder *recorder, const struct op_sample *sample,
				struct op_process *process, enum op_mode mode);
