// Something that holds code. It outlives the profile's rows, which start afresh with each segment.
#pragma once

#include "libop/base/buffer.h"
#include "libop/model/profile.h"

struct op_cfi;

struct op_object {
	struct op_image image; // Its strings are the object's own.
	struct op_buffer content; // A vDSO's.
	struct op_cfi *cfi; // Borrowed from @source; set when the object is first used.
	uint64_t function_size; // If it is one function, named image.digest, as a BPF program is.

	void *source; // The host's record of it,
	void (*release_source)(void *source); // released with the object.

	uint32_t refs;
	uint32_t row, row_epoch; // Its index among the profile's images, and in which profile.
	bool used; // The host has been asked to prepare it.
	bool guessed; // Its mapping gave no build-id: what is known of it goes by its path.
	int8_t wanted; // By the image filter: 1, -1, or 0 before it has been asked.
};

/** A copy of @image, with one reference. */
OP_ALLOCATES struct op_object *op_object_new(struct op_image image);
/** Replace one of the strings in the object's image; "" is taken for NULL. */
void op_object_set(const char **member, const char *text);
/** Give @object, which has no source, @cfi to keep. That may be NULL. */
void op_object_own_rules(struct op_object *object, struct op_cfi *cfi);

/* Both take NULL. */
struct op_object *op_object_ref(struct op_object *object);
void op_object_unref(struct op_object *object);
