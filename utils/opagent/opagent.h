/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * libopagent: tell the profiler about code that a program generates as it runs.
 *
 * Link with `pkg-config --libs opagent`. Any thread may make any call. The calls that take a
 * handle return 0, or -1 with errno set: EINVAL for a handle that is not open.
 */
#ifndef OPAGENT_H
#define OPAGENT_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef void *op_agent_t;

/** The code from @vma up to the next entry's came from line @lineno of @filename. */
struct debug_line_info {
	unsigned long vma;
	unsigned int lineno;
	char const *filename;
};

/** Start this process's record of its code. NULL, with errno set, on failure. */
op_agent_t op_open_agent(void);
int op_close_agent(op_agent_t agent);

/** The function @name now takes @size bytes at @vma. @code is its instructions, or NULL. */
int op_write_native_code(op_agent_t agent, char const *name, uint64_t vma, void const *code,
			 unsigned int size);
/** Add @count source lines to the function that was announced with @code. */
int op_write_debug_line_info(op_agent_t agent, void const *code, size_t count,
			     struct debug_line_info const *lines);
/** The function at @vma is gone. */
int op_unload_native_code(op_agent_t agent, uint64_t vma);

/** The version of this interface: 1.0. */
int op_major_version(void);
int op_minor_version(void);

#ifdef __cplusplus
}
#endif

#endif
