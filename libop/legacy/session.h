// OProfile's sessions: a tree of sample files, to and from the model.
#pragma once

#include "libop/base/error.h"
#include "libop/model/profile.h"

/** Whether @dir (SESSION/samples/current) holds {root} or {kern}. */
bool op_legacy_exists(const char *dir);

/**
 * Add every sample file below @dir to @profile, and its stats/ to the tallies.
 *
 * Images get OP_IMAGE_LEGACY. A file's application is its task's app, what its name gives as
 * "all" is OP_NONE or OP_NO_CPU, and the origin says OP_SEPARATE_ALL: these files are already
 * separated as far as they will be. Events come without descriptions; those are in the event
 * tables.
 *
 * Offsets are the files' keys, and an anonymous region's end is as its name gives it. An arc's
 * caller is the return address less one, as everywhere in the model, unless the callee is in
 * another mode: that caller was interrupted, and its key is exact. A module's alias is its path,
 * such as "/ext4". A region that has a TGID.jo becomes that file, with OP_IMAGE_JIT_OBJECT.
 */
OP_CHECKED struct op_error *op_legacy_read(const char *dir, struct op_profile *profile,
					   const struct op_warnings *warnings);

/** Append the paths of @dir's sample files, relative to it, in byte order. */
OP_CHECKED struct op_error *op_legacy_list(const char *dir, struct op_strings *files,
					   const struct op_warnings *warnings);
/**
 * The same for those that @counts or @profile's arcs, which were read from @dir and then filtered,
 * still have samples of, and the JIT objects that go with them. @profile stays as it is.
 */
OP_CHECKED struct op_error *op_legacy_list_selected(const char *dir, struct op_profile *profile,
						    const struct op_counts *counts,
						    struct op_strings *files);

/** The file that OProfile's tools will take an image's symbols from. */
struct op_legacy_binary {
	const char *path; // NULL: the image's own name, with no file to be had.
	uint64_t mtime;
};

/**
 * Write @profile's @counts below @dir as sample files of version 0x13, separated as its origins
 * say.
 * @binaries has an entry for each image. Stacks become arcs; time and JIT names have no place.
 *
 * A count past 32 bits gets a warning and is spread over several nodes, which readers add up.
 */
OP_CHECKED struct op_error *op_legacy_write(const struct op_profile *profile,
					    const struct op_counts *counts,
					    const struct op_legacy_binary *binaries,
					    const char *dir, const struct op_warnings *warnings);
