// SPDX-License-Identifier: LGPL-2.1-or-later
// Time, in nanoseconds.
#pragma once

#include <stdint.h>
#include <sys/time.h>
#include <time.h>

#define OP_MILLISECOND UINT64_C(1000000)
#define OP_SECOND UINT64_C(1000000000)
/** A time before this one is no date: an imported recording's clock may start at boot. */
#define OP_EARLIEST_DATE (UINT64_C(1000000000) * OP_SECOND)

static inline uint64_t op_timespec_ns(struct timespec time)
{
	return (uint64_t)time.tv_sec * OP_SECOND + (uint64_t)time.tv_nsec;
}

static inline uint64_t op_clock_now(clockid_t clock)
{
	struct timespec now = { 0 };
	clock_gettime(clock, &now);
	return op_timespec_ns(now);
}

static inline struct timespec op_timespec(uint64_t ns)
{
	return (struct timespec){ (time_t)(ns / OP_SECOND), (long)(ns % OP_SECOND) };
}

static inline uint64_t op_timeval_ns(struct timeval time)
{
	return (uint64_t)time.tv_sec * OP_SECOND + (uint64_t)time.tv_usec * 1000;
}
