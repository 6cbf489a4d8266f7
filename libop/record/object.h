// Something that holds code. It outlives the profile's rows, which start afresh with each segment.
#pragma once

#include "libop/base/buffer.h"
#include "libop/model/profile.h"

struct op_cfi;
struct op_identity;

/** How far the host has got with an object's identity, content and unwind rules. */
enum op_object_state {
	OP_OBJECT_PENDING, // It has not been asked, or will answer soon: samples wait.
	OP_OBJECT_OVERDUE, // It may yet answer. Meanwhile samples are counted with what is known.
	OP_OBJECT_READY,
	OP_OBJECT_FAILED,
};

/** Whether a file holds a language runtime. */
enum op_holds {
	OP_HOLDS_UNTRIED,
	OP_HOLDS_UNCLEAR, // No process that mapped it has been read yet.
	OP_HOLDS_RUNTIME,
	OP_HOLDS_NO_RUNTIME,
};

struct op_object {
	struct op_image image; // Its strings are the object's own.
	struct op_buffer content; // A vDSO's.
	struct op_cfi *cfi; // Borrowed from @source; set once the object is ready.
	uint64_t function_size; // If it is one function, named image.digest, as a BPF program is.

	// If set, and owned: its mappings have turned out to show that one, at these greater
	// offsets.
	struct op_object *actual;
	uint64_t actual_shift;
	struct op_object *otherwise; // If set, and owned: @actual, should this prove no binary.

	void *source; // The host's record of it,
	void (*release_source)(void *source); // released with the object.

	uint32_t refs;
	uint32_t row, row_epoch; // Its index among the profile's images, and in which profile.
	enum op_object_state state;
	enum op_holds runtime;
	bool guessed; // Its mapping gave no build-id: what is known of it goes by its path.
	int8_t wanted; // By the image filter: 1, -1, or 0 before it has been asked.
};

static inline bool op_object_is_settled(const struct op_object *object)
{
	return object->state == OP_OBJECT_READY || object->state == OP_OBJECT_FAILED;
}

/** Whether its code may have been generated: it is anonymous, or in a file that is no known binary.
 */
static inline bool op_object_may_be_generated(const struct op_object *object)
{
	const struct op_image *image = &object->image;
	return image->kind == OP_IMAGE_ANON || (image->kind == OP_IMAGE_FILE && !image->build_id &&
						!image->digest && op_object_is_settled(object));
}

/** A copy of @image, with one reference. */
OP_ALLOCATES struct op_object *op_object_new(struct op_image image);
/** Replace one of the strings in the object's image; "" is taken for NULL. */
void op_object_set(const char **member, const char *text);
void op_object_set_identity(struct op_object *object, const struct op_identity *identity);
/** Give @object, which has no source, @cfi to keep. That may be NULL. */
void op_object_own_rules(struct op_object *object, struct op_cfi *cfi);

/* Both take NULL. */
struct op_object *op_object_ref(struct op_object *object);
void op_object_unref(struct op_object *object);
