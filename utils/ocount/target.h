// What ocount counts on.
#pragma once

#include "libop/base/error.h"
#include "libop/base/vec.h"

enum target_kind {
	TARGET_COMMAND,
	TARGET_PROCESSES,
	TARGET_THREADS,
	TARGET_CPUS
};

struct target {
	enum target_kind kind;
	char *subject; // For the report's heading.
	struct op_u32s ids; // The CPUs or threads, in order. A command adds its own once forked.
	struct op_u32s processes;
	struct OP_VEC(const char *) argv; // Borrowed strings, then NULL.
	bool separate; // Each id has counts of its own.
};

/* These fill in a @target that is zeroed but for separate. The caller frees it either way. */
OP_CHECKED struct op_error *target_of_command(const struct op_strings *words,
					      struct target *target);
/** A @list of NULL means all that are online. */
OP_CHECKED struct op_error *target_of_cpus(const char *list, struct target *target);
OP_CHECKED struct op_error *target_of_tasks(enum target_kind kind, const char *list,
					    struct target *target);
void target_free(struct target *target);

/** Whether the processes or threads that were named have all ended. */
bool target_has_ended(const struct target *target);
