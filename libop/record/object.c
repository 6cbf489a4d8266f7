// Counts references to objects, and owns their strings.
#include "libop/record/object.h"

#include "libop/image/binary.h"
#include "libop/unwind/cfi.h"

#define STRINGS_OF(image)                                                              \
	{                                                                              \
		&(image)->name, &(image)->alias, &(image)->build_id, &(image)->digest, \
			&(image)->anchor, &(image)->host                               \
	}

static const char *copy_of(const char *text)
{
	return text && *text ? op_strdup(text) : NULL;
}

struct op_object *op_object_new(struct op_image image)
{
	struct op_object *object = op_new(struct op_object);
	object->image = image;
	object->refs = 1;
	const char **strings[] = STRINGS_OF(&object->image);
	for (size_t i = 0; i < OP_ARRAY_LEN(strings); i++)
		*strings[i] = copy_of(*strings[i]);
	return object;
}

void op_object_set(const char **member, const char *text)
{
	const char *copy = copy_of(text);
	free((char *)*member);
	*member = copy;
}

void op_object_set_identity(struct op_object *object, const struct op_identity *identity)
{
	op_object_set(&object->image.build_id, identity->build_id);
	op_object_set(&object->image.digest,
		      *identity->build_id ? identity->names_digest : identity->digest);
}

static void free_rules(void *cfi)
{
	op_cfi_free(cfi);
}

void op_object_own_rules(struct op_object *object, struct op_cfi *cfi)
{
	object->source = object->cfi = cfi;
	object->release_source = free_rules;
}

struct op_object *op_object_ref(struct op_object *object)
{
	if (object)
		object->refs++;
	return object;
}

void op_object_unref(struct op_object *object)
{
	if (!object || --object->refs)
		return;
	op_object_unref(object->actual);
	op_object_unref(object->otherwise);
	if (object->release_source)
		object->release_source(object->source);
	const char **strings[] = STRINGS_OF(&object->image);
	for (size_t i = 0; i < OP_ARRAY_LEN(strings); i++)
		free((char *)*strings[i]);
	op_vec_free(&object->content);
	free(object);
}
