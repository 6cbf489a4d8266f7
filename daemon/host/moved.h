/*
 * Text that a program has moved to anonymous memory, as databases and runtimes do to have it in
 * huge pages. The kernel reports the same when a JIT takes the addresses of an unloaded library, so
 * only the bytes tell.
 */
#pragma once

#include "libop/record/host.h"

/* As struct op_host describes replaces() and prepare(). */
void op_moved_text_suspect(struct op_object *region, const struct op_mmap *map,
			   const struct op_mapping *replaced);
enum op_object_state op_moved_text_prepare(struct op_object *region);
