// The profile specification: the operands that say what to read and which samples to keep.
#pragma once

#include "libop/base/error.h"
#include "libop/base/vec.h"
#include "pp/query/moment.h"

enum op_tag {
	OP_TAG_ARCHIVE,
	OP_TAG_SESSION,
	OP_TAG_SESSION_EXCLUDE,
	OP_TAG_INPUT,
	OP_TAG_IMAGE,
	OP_TAG_LIB_IMAGE,
	OP_TAG_IMAGE_EXCLUDE,
	OP_TAG_EVENT,
	OP_TAG_EVENT_COUNT,
	OP_TAG_UNIT_MASK,
	OP_TAG_CPU,
	OP_TAG_TID,
	OP_TAG_TGID,
	OP_TAG_TIME,
	OP_TAG_COMM,
	OP_TAG_CGROUP,
	OP_TAG_CONTAINER,
	OP_TAG_HOST,
	OP_TAG_MODE,
	OP_TAG_STATE,
	OP_TAG_NONE, // Words without a tag: images, as application or as dependent.
	OP_TAG_COUNT,
};

/** Zeroed selects all of the current session. An empty list is no filter. */
struct op_spec {
	struct op_strings words; // As they were typed.
	struct op_strings items[OP_TAG_COUNT];
	struct op_u64s numbers[OP_TAG_COUNT]; // The same items, for numbers, modes and states.
	struct op_moment from, to;
	struct op_strings images, paths; // The items that name images, and their real paths.
	bool given[OP_TAG_NONE]; // While parsing: the tags that this group of words has had.
	bool replaced[OP_TAG_NONE]; // A word overrode an earlier one in the same group.
	/** Set before parsing: input: and session: add to what they gave before, as --runs needs.
	 */
	bool sources_add_up;
};

/** Parse @words into the empty @spec, which the caller frees even on failure. Refuses braces. */
OP_CHECKED struct op_error *op_spec_parse(const struct op_strings *words, struct op_spec *spec);
/** Whether @words have braces, and so are for op_spec_parse_pair(). */
bool op_spec_is_pair(const struct op_strings *words);
/** Parse "COMMON... { FIRST... } { SECOND... }". */
OP_CHECKED struct op_error *op_spec_parse_pair(const struct op_strings *words,
					       struct op_spec *first, struct op_spec *second);
/** The folder that archive: names, or NULL. */
const char *op_spec_archive(const struct op_spec *spec);
/** The real path that @item, one of those that name images, has from the current folder. */
const char *op_spec_path(const struct op_spec *spec, const char *item);
/** "image:", ...; or nothing, for OP_TAG_NONE. */
const char *op_tag_prefix(enum op_tag tag);
/** Whether @tag, which is not OP_TAG_NONE, takes several items with commas between them. */
bool op_tag_takes_list(enum op_tag tag);
void op_spec_free(struct op_spec *spec);
