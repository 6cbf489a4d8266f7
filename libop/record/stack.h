// From a sample's addresses to a stack in the profile.
#pragma once

#include "libop/record/recorder.h"

/** The mode that @sample was taken in, by its record's tag and, for Xen, by its address. */
enum op_mode op_sample_mode(const struct op_recorder *recorder, const struct op_record *record,
			    const struct op_sample *sample);

/** The frame that @sample was taken in, without a caller. It is not added to the profile. */
struct op_frame op_sample_leaf(struct op_recorder *recorder, const struct op_sample *sample,
			       struct op_process *process, enum op_mode mode);

/** The index of the leaf of @sample's stack, whose frames are added to the profile if they are new.
 */
uint32_t op_sample_stack(struct op_recorder *recorder, const struct op_record *record,
			 const struct op_sample *sample, struct op_process *process,
			 enum op_mode mode);
