// Reads the offsets of time namespaces.
#include "daemon/host/clock.h"

#include <pthread.h>

#include "daemon/host/proc.h"
#include "libop/base/text.h"

uint64_t op_clock_offset_of(const char *root, uint32_t tid)
{
	// The file describes the namespace of future children, which may not be the thread's own.
	op_autofree char *own = op_proc_link(root, tid, "ns/time");
	op_autofree char *next = op_proc_link(root, tid, "ns/time_for_children");
	op_autofree char *text = op_proc_text(root, tid, "timens_offsets");
	char *rest = text; // The first line is "monotonic SECONDS NANOSECONDS".
	if (!op_streq(own, next) || !op_text_word(&rest))
		return 0;
	uint64_t seconds = (uint64_t)strtoll(rest, &rest, 10);
	return seconds * OP_SECOND + strtoull(rest, NULL, 10);
}

static uint64_t own_offset;

static void read_own_offset(void)
{
	own_offset = op_clock_offset_of("", OP_PROC_SELF);
}

uint64_t op_kernel_time(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, read_own_offset);
	return op_clock_now(CLOCK_MONOTONIC) - own_offset;
}
