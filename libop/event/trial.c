/*
 * The kernel checks a group against an empty PMU. One that needs the counter of the NMI watchdog,
 * or one that a hypervisor keeps, is accepted and then never runs. Only running it tells.
 */
#include "libop/event/trial.h"

#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "libop/event/open.h"

struct descriptors OP_VEC(int);

static void close_all(struct descriptors *fds)
{
	while (fds->len)
		op_close(&fds->at[--fds->len]);
	op_vec_free(fds);
}

static int open_group(const struct op_planned_counter *counters, size_t count, int cpu,
		      struct descriptors *fds)
{
	for (size_t i = 0; i < count; i++) {
		struct perf_event_attr attr = counters[i].attr;
		attr.disabled = i == 0;
		attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
		pid_t pid = counters->shared ? -1 : 0;
		int fd = op_event_open(&attr, pid, cpu, i ? fds->at[0] : -1, 0);
		if (fd < 0 && errno == EACCES && !attr.exclude_kernel) {
			attr.exclude_kernel = true;
			fd = op_event_open(&attr, pid, cpu, i ? fds->at[0] : -1, 0);
		}
		if (fd < 0)
			return errno;
		op_vec_push(fds, fd);
	}
	return 0;
}

static int run(const struct op_planned_counter *counters, size_t count, int cpu, bool can_run)
{
	op_scoped(close_all) struct descriptors fds = { 0 };
	int errnum = open_group(counters, count, cpu, &fds);
	if (errnum || count < 2 || !can_run)
		return errnum;
	uint64_t value_and_running[2];
	if (ioctl(fds.at[0], PERF_EVENT_IOC_ENABLE, 0) != 0 ||
	    read(fds.at[0], value_and_running, sizeof(value_and_running)) < 0)
		return errno;
	return value_and_running[1] ? 0 : ENOSPC;
}

int op_trial_run(const struct op_planned_counter *counters, size_t count)
{
	const struct op_u32s *cpus = &counters->cpus;
	if (!cpus->len || counters->shared)
		return run(counters, count, cpus->len ? (int)cpus->at[0] : -1, true);

	// One type of core counts only while we are on it.
	cpu_set_t before, one;
	bool known = sched_getaffinity(0, sizeof(before), &before) == 0;
	op_each(cpu, cpus) {
		if (!known || !CPU_ISSET(*cpu, &before))
			continue;
		CPU_ZERO(&one);
		CPU_SET(*cpu, &one);
		bool moved = sched_setaffinity(0, sizeof(one), &one) == 0;
		int errnum = run(counters, count, (int)*cpu, moved);
		sched_setaffinity(0, sizeof(before), &before);
		return errnum;
	}
	return run(counters, count, (int)cpus->at[0], false);
}
