// The operf that records for optop: a child process that writes a stream into a pipe.
#pragma once

#include "libop/base/child.h"

struct op_top_operf {
	struct op_child child;
	int stream; // Non-blocking, like the next.
	int output; // Its standard error, with its command's output; -1 if that is ours.
};

#define OP_NO_TOP_OPERF ((struct op_top_operf){ .stream = -1, .output = -1 })

/** With @detached, it neither reads nor writes our terminal. @operf must not move. */
OP_CHECKED struct op_error *op_top_operf_start(struct op_top_operf *operf,
					       const struct op_strings *arguments, bool detached);
bool op_top_operf_has_ended(const struct op_top_operf *operf);
/** Wait for its end, and return its status as a shell would give it. */
int op_top_operf_wait(struct op_top_operf *operf);
void op_top_operf_free(struct op_top_operf *operf);
