// A session's `abi` file, with which OProfile's opimport converts sample files between machines.
#pragma once

#include "libop/legacy/file.h"

/** The text for sample files in @layout. */
OP_ALLOCATES char *op_legacy_abi_text(const struct op_legacy_layout *layout);
/** Write @session_dir/abi for the files that op_legacy_write() makes. */
OP_CHECKED struct op_error *op_legacy_abi_write(const char *session_dir);
/** Whether the abi file at @path describes @layout. */
OP_CHECKED struct op_error *op_legacy_abi_matches(const char *path,
						  const struct op_legacy_layout *layout, bool *ret);
