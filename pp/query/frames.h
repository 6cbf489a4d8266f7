// --frames: showing stacks without a runtime's frames, or with nothing else.
#pragma once

#include "libop/model/profile.h"

enum op_frames {
	OP_FRAMES_ALL, // Both kinds; but no caller twice, as a Java method and as its compiled
		       // code.
	OP_FRAMES_NATIVE,
	OP_FRAMES_LANGUAGE,
	OP_FRAMES_RECORDED, // For copies of a profile, from which the other three can be had.
};

/** Whether @profile has frames of @runtime, such as "[java]"; or if that is NULL, of any. */
bool op_has_language_frames(const struct op_profile *profile, const char *runtime);

/** Set @kind and zero the rest. */
struct op_frame_filter {
	enum op_frames kind;
	struct op_u32s kept; // By frame: what is left of its stack. Empty if nothing is filtered.
	bool changes_stacks; // Some stack is not shown as it is.
};

/** Filter @profile's new stacks. Those that result are added to it. */
void op_frame_filter_update(struct op_frame_filter *filter, struct op_profile *profile);

/** The stack to show for @frame. One with no frame of the wanted kind stays as it is. */
static inline uint32_t op_frame_filter_apply(const struct op_frame_filter *filter, uint32_t frame)
{
	return frame < filter->kept.len && filter->kept.at[frame] < OP_TRUNCATED
		       ? filter->kept.at[frame]
		       : frame;
}
