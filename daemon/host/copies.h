// Keeping sampled files in the image store, for as long as they are mapped.
#pragma once

#include "daemon/host/files.h"

struct op_copies;

/** @workers is borrowed. */
OP_ALLOCATES struct op_copies *op_copies_new(struct op_workers *workers);
/** Have @file copied, once it has been identified. Asking again costs next to nothing. */
void op_copies_add(struct op_copies *copies, struct op_mapped_file *file);
/**
 * Call it every second or so: it tries failed copies again, renews the leases of the others, and
 * drops the files that nothing else refers to.
 */
void op_copies_sweep(struct op_copies *copies);
/** Before the end: give each failed copy one more try. */
void op_copies_retry(struct op_copies *copies);
/** After that: drop all the files that are not being copied, and end their leases. */
void op_copies_release(struct op_copies *copies);
/** No job may be left. */
void op_copies_free(struct op_copies *copies);
