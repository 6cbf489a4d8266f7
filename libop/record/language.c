// A language's frame in the profile: an offset in that language's image, with a label.
#include "libop/record/reader-state.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "libop/record/state.h"

static struct op_object *object_of(struct op_recorder *recorder, const struct op_runtime_type *type)
{
	struct op_object **slot = op_map_slot(&recorder->languages, type);
	if (!*slot) {
		*slot = op_object_new(
			(struct op_image){ .kind = OP_IMAGE_LANGUAGE, .name = type->image });
		(*slot)->state = OP_OBJECT_READY;
	}
	return *slot;
}

// The offset depends on nothing but the frame, so that all processes and profiles agree on it.
static uint64_t offset_of(const struct op_language_frame *frame)
{
	uint64_t hash = XXH64(frame->name, strlen(frame->name), frame->line);
	return (frame->file ? XXH64(frame->file, strlen(frame->file), hash) : hash) >> 1;
}

struct op_frame op_reader_frame(struct op_recorder *recorder, struct op_reader *reader,
				const struct op_language_frame *frame)
{
	uint32_t image = op_recorder_image(recorder, object_of(recorder, reader->type));
	if (!frame->name)
		return (struct op_frame){ 0, image, OP_NONE };
	if (reader->epoch != recorder->epoch)
		op_map_free(&reader->offsets);
	reader->epoch = recorder->epoch;
	uint64_t *offset = op_map_slot(
		&reader->offsets, { (uintptr_t)frame->name, (uintptr_t)frame->file, frame->line });
	if (!*offset) {
		*offset = offset_of(frame);
		op_profile_add_label(recorder->profile,
				     (struct op_label){ *offset, 1, frame->name, frame->file, image,
							frame->line });
	}
	return (struct op_frame){ *offset, image, OP_NONE };
}
