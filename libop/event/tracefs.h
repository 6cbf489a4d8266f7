// The kernel's tracepoints, as tracefs describes them.
#pragma once

#include "libop/base/error.h"
#include "libop/base/vec.h"

/**
 * Open tracefs's folder "events" under @sys, normally "/sys". Where it is not mounted, root gets a
 * mount that is attached nowhere, which no other process sees and which ends with the descriptor.
 */
OP_CHECKED struct op_error *op_tracefs_open(const char *sys, int *ret);

/* Each of these takes that descriptor. @name is SUBSYSTEM:NAME. */

/** The config of a PERF_TYPE_TRACEPOINT event. The error's code is ENOENT if there is none. */
OP_CHECKED struct op_error *op_tracepoint_id(int events, const char *name, uint64_t *ret);
/** Where @field lies in the tracepoint's raw record, in bytes. */
OP_CHECKED struct op_error *op_tracepoint_field(int events, const char *name, const char *field,
						uint32_t *offset, uint32_t *size);
/** Append SUBSYSTEM:NAME for each tracepoint of @subsystem, which need not exist. */
void op_tracepoints_list(int events, const char *subsystem, struct op_strings *names);
