// Callers come before their callees, so one pass builds each filtered stack on its caller's.
#include "pp/query/frames.h"

#include "libop/base/text.h"

bool op_has_language_frames(const struct op_profile *profile, const char *runtime)
{
	op_each(image, &profile->images)
		if (image->key.kind == OP_IMAGE_LANGUAGE &&
		    (!runtime || op_streq(image->key.name, runtime)))
			return true;
	return false;
}

static const struct op_image *image_of(const struct op_profile *profile, uint32_t frame)
{
	return op_profile_image(profile, op_profile_frame(profile, frame)->image);
}

// Generated code that is recorded below the Java methods which it was compiled from.
static bool repeats_its_caller(const struct op_profile *profile, uint32_t frame)
{
	uint32_t caller = op_profile_frame(profile, frame)->caller;
	return image_of(profile, frame)->kind == OP_IMAGE_ANON && caller < OP_TRUNCATED &&
	       image_of(profile, caller)->kind == OP_IMAGE_LANGUAGE &&
	       op_streq(image_of(profile, caller)->name, "[java]");
}

// A function's time in the kernel keeps its mode, in an image that differs in nothing else.
static uint32_t in_mode(struct op_profile *profile, uint32_t index, enum op_mode mode)
{
	if (index >= OP_TRUNCATED || image_of(profile, index)->mode == mode)
		return index;
	struct op_image image = *image_of(profile, index);
	struct op_frame frame = *op_profile_frame(profile, index);
	image.mode = mode;
	frame.image = op_profile_add_image(profile, image);
	return op_profile_add_frame(profile, frame);
}

static uint32_t filter_frame(const struct op_frame_filter *filter, struct op_profile *profile,
			     uint32_t index)
{
	struct op_frame frame = *op_profile_frame(profile, index);
	bool all = filter->kind == OP_FRAMES_ALL;
	if (all && op_frame_has_caller(&frame) && repeats_its_caller(profile, frame.caller))
		frame.caller = op_profile_frame(profile, frame.caller)->caller;
	if (op_frame_has_caller(&frame))
		frame.caller = filter->kept.at[frame.caller];
	bool is_language = image_of(profile, index)->kind == OP_IMAGE_LANGUAGE;
	bool wanted = all || is_language == (filter->kind == OP_FRAMES_LANGUAGE);
	if (wanted && frame.caller == op_profile_frame(profile, index)->caller)
		return index;
	if (wanted)
		return op_profile_add_frame(profile, frame);
	return is_language ? frame.caller
			   : in_mode(profile, frame.caller, image_of(profile, index)->mode);
}

void op_frame_filter_update(struct op_frame_filter *filter, struct op_profile *profile)
{
	const char *runtime = filter->kind == OP_FRAMES_ALL ? "[java]" : NULL;
	if (filter->kind == OP_FRAMES_RECORDED || !op_has_language_frames(profile, runtime))
		return;
	// The frames that this adds to the profile are filtered in their turn.
	while (filter->kept.len < profile->frames.len) {
		uint32_t index = (uint32_t)filter->kept.len,
			 kept = filter_frame(filter, profile, index);
		op_vec_push(&filter->kept, kept);
		filter->changes_stacks |= op_frame_filter_apply(filter, index) != index;
	}
}
