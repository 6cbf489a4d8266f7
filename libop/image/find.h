// Finding the very file that ran, and its debug information.
#pragma once

#include "libop/image/binary.h"

/** Where to look, besides the image stores and the usual places. All borrowed; any may be NULL. */
struct op_search_path {
	const char *archive; // An oparchive folder.
	const char *root; // --root
	const struct op_strings *image_path; // --image-path: searched by build-id, at any depth.
	const struct op_warnings *warnings; // For places that cannot be used.
};

struct op_wanted {
	/**
	 * As the process saw it; "[kernel]", "[vdso]" or a module's "[NAME]" for those; NULL to
	 * search by identity alone.
	 */
	const char *path;
	const char *build_id; // With neither this nor @digest, whatever is at @path will do.
	const char *digest; // Of the content; with @build_id, of the symbols' names.
	bool padded_id; // @build_id may have been padded with zeros to 20 bytes.
};

struct op_finder; // Remembers what it has indexed.

OP_ALLOCATES struct op_finder *op_finder_new(const struct op_search_path *search);
/** The path of a matching file that has the code, which the caller frees; NULL if there is none. */
char *op_finder_binary(struct op_finder *finder, const struct op_wanted *wanted);
/**
 * The same for the best separate debug file of @binary (what op_finder_binary() gave, perhaps
 * NULL): by build-id or debug link, or an unstripped copy. NULL if none adds anything.
 */
char *op_finder_debug_file(struct op_finder *finder, const struct op_wanted *wanted,
			   const char *binary);
/**
 * Append the existing files that @path may stand for, unless @paths has them: in the archive, below
 * --root, here, and by that name below --image-path. The caller must check what they hold.
 */
void op_finder_namesakes(struct op_finder *finder, const char *path, struct op_strings *paths);
/** The copy of /proc/kallsyms that perf's cache has for the kernel @wanted; NULL if none. */
char *op_find_kallsyms(const struct op_wanted *wanted);
void op_finder_free(struct op_finder *finder);
OP_DEFINE_AUTO(op_finder);
