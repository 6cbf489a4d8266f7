#include "utils/ocount/counters.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/event/open.h"

// What is being opened.
struct site {
	const struct op_planned_counter *planned;
	const char *label;
	pid_t pid;
	int cpu;
};

static int open_attr(struct counters *c, const struct site *site, struct perf_event_attr *attr)
{
	int fd = op_event_open(attr, site->pid, site->cpu, -1, 0);
	if (fd >= 0 || errno != EACCES || site->pid < 0 || attr->exclude_kernel ||
	    attr->exclude_user)
		return fd;
	attr->exclude_kernel = 1;
	fd = op_event_open(attr, site->pid, site->cpu, -1, 0);
	// A clock runs on in the kernel whatever is excluded.
	bool clock = attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_CPU_CLOCK;
	if (fd >= 0 && !clock && !c->user_only) {
		op_warn("counting user space only, since kernel.perf_event_paranoid is above 1; "
			"context switches and migrations happen in the kernel, and will be 0");
		c->user_only = true;
	}
	return fd;
}

static struct op_error *open_error(int errnum, const struct site *site,
				   const struct perf_event_attr *attr)
{
	struct op_error *err = op_event_open_error(errnum, site->label, attr, site->pid);
	if (errnum == EACCES || errnum == EPERM || errnum == ENOSYS || errnum == EINVAL ||
	    op_event_is_unsupported(errnum))
		return err;
	// OProfile failed only for what was asked for or permitted, and scripts rely on that.
	return op_error_status(op_error_hint(err, "Error running ocount"), 0);
}

static struct op_error *open_one(struct counters *c, const struct site *site, enum target_kind kind,
				 bool alternate)
{
	struct perf_event_attr attr = site->planned->attr;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr.inherit = kind == TARGET_COMMAND || kind == TARGET_PROCESSES;
	attr.enable_on_exec = kind == TARGET_COMMAND;
	attr.disabled = 1;
	if (c->verbose)
		fprintf(stderr, "ocount: %s: type=%u config=0x%" PRIx64 " pid=%d cpu=%d\n",
			site->label, attr.type, (uint64_t)attr.config, site->pid, site->cpu);
	int fd = open_attr(c, site, &attr);
	if (fd >= 0)
		op_vec_push(&c->open, { fd, c->rows.len - 1, alternate });
	else if (errno != ESRCH) // A thread may end.
		return open_error(errno, site, &attr);
	return NULL;
}

// All the counters of one event on one CPU or thread, for the last row.
static struct op_error *open_on(struct counters *c, const struct op_plan *plan, uint32_t event,
				enum target_kind kind, uint32_t id)
{
	bool task = kind != TARGET_CPUS, alternate = false;
	struct site site = { NULL, op_vec_last(&c->rows)->label, task ? (pid_t)id : -1,
			     task ? -1 : (int)id };
	op_each(planned, &plan->counters) {
		if (planned->event != event)
			continue;
		if (task && planned->shared)
			return op_error_new("%s counts for a whole package, not for a task: use "
					    "--system-wide",
					    site.label);
		if (!task && planned->cpus.len && !op_u32s_contain(&planned->cpus, id))
			continue;
		site.planned = planned;
		OP_TRY(open_one(c, &site, kind, alternate));
		alternate = task;
	}
	return NULL;
}

static bool misses_cores(const struct op_plan *plan, uint32_t event)
{
	long covered = 0;
	op_each(planned, &plan->counters)
		covered += planned->event == event ? (long)planned->cpus.len : 0;
	return covered && covered < sysconf(_SC_NPROCESSORS_ONLN);
}

struct op_error *counters_open(struct counters *c, const struct op_plan *plan,
			       const struct target *target)
{
	op_fd_raise_limit();
	for (uint32_t event = 0; event < plan->events.len; event++) {
		bool some_cores = target->kind != TARGET_CPUS && misses_cores(plan, event);
		op_each(id, &target->ids) {
			if (target->separate || id == target->ids.at)
				op_vec_push(&c->rows, { plan->events.at[event].label, *id,
							.some_cores = some_cores });
			OP_TRY(open_on(c, plan, event, target->kind, *id));
		}
	}
	if (!c->open.len)
		return op_error_new("there is nothing to count for %s", target->subject);
	if (target->kind != TARGET_COMMAND && prctl(PR_TASK_PERF_EVENTS_ENABLE) != 0)
		return op_error_errno(errno, "starting the counters");
	return NULL;
}

struct op_error *counters_read(struct counters *c)
{
	op_each(row, &c->rows)
		row->sum = (struct reading){ 0 };
	op_each(counter, &c->open) {
		struct row *row = &c->rows.at[counter->row];
		struct reading now;
		ssize_t got = read(counter->fd, &now, sizeof(now));
		if (got != sizeof(now))
			return op_error_errno(got < 0 ? errno : EIO, "reading %s", row->label);
		row->sum.value += now.value - counter->last.value;
		row->sum.running += now.running - counter->last.running;
		if (!counter->alternate) // Its time is the other's too; they take turns at running.
			row->sum.enabled += now.enabled - counter->last.enabled;
		c->longest = OP_MAX(c->longest, now.enabled);
		counter->last = now;
	}
	return NULL;
}

void counters_free(struct counters *c)
{
	op_each(counter, &c->open)
		op_close(&counter->fd);
	op_vec_free(&c->open);
	op_vec_free(&c->rows);
}
