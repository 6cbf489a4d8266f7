// Builds from the servers in $DEBUGINFOD_URLS. Private to this folder.
#pragma once

#include "libop/base/error.h"

/** Download a build's executable or debug file. The caller frees its path; NULL if there is none.
 */
char *op_debuginfod_fetch(const char *build_id, bool debug_file,
			  const struct op_warnings *warnings);
