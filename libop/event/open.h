// perf_event_open(2), with errors that say what to do.
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "libop/base/error.h"
#include "libop/base/vec.h"

#define OP_MAX_CPU_ID 65535

/** The call, close-on-exec: a descriptor, or -1 and errno. It sets exclude_guest if it must. */
int op_event_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group, unsigned long flags);

/** Whether @errnum from that call means that the machine has no such event, whoever asks. */
bool op_event_is_unsupported(int errnum);

/** Why opening event @name for @pid (-1: a whole CPU) gave @errnum, and the remedy. */
OP_ALLOCATES struct op_error *op_event_open_error(int errnum, const char *name,
						  const struct perf_event_attr *attr, pid_t pid);

/** Append the CPUs that are online now, in order. The list may have holes. */
OP_CHECKED struct op_error *op_cpus_online(struct op_u32s *cpus);
