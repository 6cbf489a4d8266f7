// Keeps a folder of segments within its size, and seals what dead writers left open.
#pragma once

#include "libop/session/folder.h"

/** The size at which a segment is sealed, in a folder that is kept within @max_size. */
uint64_t op_seal_size(uint64_t max_size);

/** Do all that is due in @folder, unless another process is at it. Dropping anything warns. */
OP_CHECKED struct op_error *op_compact(const struct op_folder *folder, uint64_t max_size,
				       const struct op_warnings *warnings);

/** op_compact() on a thread, which exists only while there is work. Failures are warnings. */
struct op_compactor;

/** @folder and @warnings are borrowed. */
OP_ALLOCATES struct op_compactor *op_compactor_new(const struct op_folder *folder,
						   uint64_t max_size,
						   const struct op_warnings *warnings);
/** The folder has changed. */
void op_compactor_wake(struct op_compactor *compactor);
/** Waits until the work is done. */
void op_compactor_free(struct op_compactor *compactor);
