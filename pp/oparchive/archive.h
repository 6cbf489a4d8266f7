// The folder that oparchive fills. With --list-files there is none, and sources are only printed.
#pragma once

#include "libop/base/map.h"
#include "libop/session/session.h"
#include "pp/query/names.h"
#include "pp/query/open.h"

/** Zeroed, with @dir and @legacy set, means empty. */
struct archive {
	const char *dir; // NULL to list.
	bool legacy; // Samples are to be written as OProfile's files.

	struct op_session *session; // DIR/var/lib/oprofile, unless listing.
	struct op_pool pool;
	struct OP_MAP(const char *, const char *) builds; // By path: the build that is there.
	struct OP_MAP(const char *, bool) listed;
};

OP_CHECKED struct op_error *archive_open(struct archive *archive);
void archive_free(struct archive *archive);

/** Print @source, once, if that is all that is to be done. */
bool archive_list(struct archive *archive, const char *source);
/** Copy @source, with its mode and mtime, to @name below the folder @into; or list it. */
OP_CHECKED struct op_error *archive_copy(struct archive *archive, const char *source,
					 const char *into, const char *name);
