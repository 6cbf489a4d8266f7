// Opening an event, and explaining the kernel's refusals.
#include "libop/event/open.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/base/text.h"

static const struct {
	int errnum;
	const char *remedy;
} remedies[] = {
	{ ENOSYS, "This kernel, or the sandbox around this process, has no perf_event_open(2)." },
	{ EMFILE, "Each event needs a descriptor for each CPU or thread: raise 'ulimit -n'." },
	{ EBUSY, "Another program has exclusive use of the counters." },
	{ ENOSPC, "No counter is free for it: choose fewer events." },
	{ EOVERFLOW, "The call graph is deeper than kernel.perf_event_max_stack allows." },
	{ E2BIG, "This kernel is too old for what was asked." },
	{ ESRCH, "The process has ended, or never was." },
};

static int open_as_is(struct perf_event_attr *attr, pid_t pid, int cpu, int group,
		      unsigned long flags)
{
	attr->size = sizeof(*attr);
	return (int)syscall(SYS_perf_event_open, attr, pid, cpu, group,
			    flags | PERF_FLAG_FD_CLOEXEC);
}

int op_event_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group, unsigned long flags)
{
	int fd = open_as_is(attr, pid, cpu, group, flags), errnum = errno;
	if (fd >= 0 || attr->exclude_guest || (errnum != EOPNOTSUPP && errnum != EBUSY))
		return fd;
	// Apple's cores cannot count in a guest, nor can any while a guest has the PMU to itself.
	attr->exclude_guest = true;
	fd = open_as_is(attr, pid, cpu, group, flags);
	if (fd < 0) {
		attr->exclude_guest = false;
		errno = errno == EINVAL ? errnum : errno; // Some PMUs take no exclusions at all.
	}
	return fd;
}

bool op_event_is_unsupported(int errnum)
{
	return errnum == ENOENT || errnum == ENODEV || errnum == ENXIO || errnum == EOPNOTSUPP;
}

static struct op_error *explain_refusal(struct op_error *err, const struct perf_event_attr *attr,
					pid_t pid)
{
	op_autofree char *line = op_file_line("/proc/sys/kernel/perf_event_paranoid");
	long level = line ? strtol(line, NULL, 10) : 0;
	long needed = pid < 0 ? 0 : attr->exclude_kernel ? 2 : 1;
	if (level > needed && geteuid() != 0)
		return op_error_hint(
			err,
			"kernel.perf_event_paranoid is %ld, and this needs %ld or less. "
			"Lower it, or run as root or with CAP_PERFMON.",
			level, needed);
	if (level > 2)
		return op_error_hint(
			err,
			"kernel.perf_event_paranoid is %ld, at which some kernels ask for "
			"CAP_SYS_ADMIN. Add that, or lower the setting to 2.",
			level);
	if (pid > 0 && kill(pid, 0) != 0)
		return op_error_hint(err, "Process %d is another user's: run as root.", pid);
	return op_error_hint(err, "A security policy forbids it. In a container, add CAP_PERFMON "
				  "and allow perf_event_open in the seccomp profile.");
}

struct op_error *op_event_open_error(int errnum, const char *name,
				     const struct perf_event_attr *attr, pid_t pid)
{
	struct op_error *err = op_error_errno(errnum, "cannot open event %s", name);
	if (errnum == EACCES || errnum == EPERM)
		return explain_refusal(err, attr, pid);
	for (size_t i = 0; i < OP_ARRAY_LEN(remedies); i++)
		if (remedies[i].errnum == errnum)
			return op_error_hint(err, "%s", remedies[i].remedy);
	if (attr->type == PERF_TYPE_SOFTWARE)
		return err;
	if (errnum == EOPNOTSUPP && attr->precise_ip)
		return op_error_hint(err, "This machine cannot sample it precisely.");
	if (errnum == EINVAL && attr->inherit && (attr->sample_type & PERF_SAMPLE_READ))
		return op_error_hint(err, "Before Linux 6.12 it cannot be sampled for a task. Use "
					  "--cgroup or --system-wide, or count it with ocount.");
	if (attr->sample_period && (errnum == EOPNOTSUPP || errnum == EINVAL))
		return op_error_hint(err,
				     "Its PMU cannot sample it so; ocount may still count it.");
	return op_error_hint(err, "This machine cannot count it; ophelp lists what it can.");
}

struct op_error *op_cpus_online(struct op_u32s *cpus)
{
	static const char path[] = "/sys/devices/system/cpu/online";
	op_autofree char *list = op_file_line(path);
	if (list && !op_parse_ranges(list, OP_MAX_CPU_ID, cpus))
		return op_error_new("%s: expected a list of CPUs, found '%s'", path, list);
	if (!list) // A chroot without /sys.
		for (long cpu = 0, count = sysconf(_SC_NPROCESSORS_ONLN); cpu < count; cpu++)
			op_vec_push(cpus, (uint32_t)cpu);
	return NULL;
}
