/*
 * The clock of samples and changes: the kernel's own CLOCK_MONOTONIC. In a time namespace, what
 * clock_gettime() gives is offset from it.
 */
#pragma once

#include "libop/base/clock.h"

/** Now, on the samples' clock. */
uint64_t op_kernel_time(void);
/** What to add to a time on that clock to get nanoseconds since 1970. */
static inline uint64_t op_wall_offset(void)
{
	return op_clock_now(CLOCK_REALTIME) - op_kernel_time();
}

/** How far ahead @tid's CLOCK_MONOTONIC is, modulo 2^64. @root is the host's. */
uint64_t op_clock_offset_of(const char *root, uint32_t tid);
