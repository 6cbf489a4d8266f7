// The samples of an archive.
#pragma once

#include "libop/legacy/session.h"
#include "pp/oparchive/archive.h"

/**
 * Add @query's selection as the session @name. @source is the one folder that it was read from, or
 * NULL. @binaries is from archive_images().
 */
OP_CHECKED struct op_error *archive_samples(struct archive *archive, struct op_query *query,
					    const struct op_legacy_binary *binaries,
					    const char *source, const char *name);
/** Add the abi file and the logs of @session_dir, which may be NULL. */
OP_CHECKED struct op_error *archive_logs(struct archive *archive, const char *session_dir);
