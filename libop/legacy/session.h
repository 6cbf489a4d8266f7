// OProfile's sessions: a tree of sample files, to and from the model.
#pragma once

#include "libop/base/error.h"
#include "libop/profile/profile.h"

/** Whether @dir (SESSION/samples/current) holds {root} or {kern}. */
bool op_legacy_exists(const char *dir);

/**
 * Add every sample file below @dir to @profile, and its stats/ to the tallies.
 *
 * Images get OP_IMAGE_LEGACY. A file's application is its task's app, what its name gives as
 * "all" is OP_NONE or OP_NO_CPU, and the origin says OP_SEPARATE_ALL: these files are already
 * separated as far as they will be. Events come without descriptions; those are in the event
 * tables.
 */
OP_CHECKED struct op_error *op_legacy_read(const char *dir, struct op_profile *profile);
