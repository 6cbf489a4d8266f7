// SPDX-License-Identifier: LGPL-2.1-or-later
// One process's jitdump file. The caller serialises. Functions return 0, or -1 with errno set.
#pragma once

#include <sys/types.h>
#include <sys/uio.h>

#include "libop/image/jitdump.h"

struct op_dump {
	pid_t pid; // Whose it is; 0 before the first op_dump_create().
	int fd;
	off_t size;
};

/** Create the calling process's file and announce it to any recorder. */
int op_dump_create(struct op_dump *dump);
/** Append a record of @fields, then @text, then @blob (zeros if its base is NULL), or nothing. */
int op_dump_append(struct op_dump *dump, enum op_jitdump_record kind, struct iovec fields,
		   const char *text, struct iovec blob);
