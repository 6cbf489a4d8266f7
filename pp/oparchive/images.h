// The binaries and debug files of an archive.
#pragma once

#include "libop/legacy/session.h"
#include "pp/oparchive/archive.h"

/**
 * Add the files that name @query's selected samples, and say in @binaries, which has a zeroed entry
 * for each image, where they went. Names that no file gives are added to the profile as labels.
 */
OP_CHECKED struct op_error *archive_images(struct archive *archive, struct op_query *query,
					   struct op_legacy_binary *binaries);
