// Opening a plan's counters, group by group, on each CPU or thread, and adding up what they read.
#include "utils/ocount/counters.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/event/open.h"

// Where a group is being opened.
struct site {
	const struct op_plan *plan;
	enum target_kind kind;
	size_t column; // Which of an event's rows gets the counts.
	pid_t pid;
	int cpu;
	int leader; // Its descriptor, once it is open.
	struct op_u32s *begun; // The events that have a counter for this task.
};

static int open_attr(struct counters *c, const struct site *site, struct perf_event_attr *attr)
{
	int fd = op_event_open(attr, site->pid, site->cpu, site->leader, 0);
	if (fd >= 0 || errno != EACCES || site->pid < 0 || attr->exclude_kernel ||
	    attr->exclude_user || attr->type == PERF_TYPE_TRACEPOINT)
		return fd;
	attr->exclude_kernel = 1;
	fd = op_event_open(attr, site->pid, site->cpu, site->leader, 0);
	// A clock runs on in the kernel whatever is excluded.
	bool clock = attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_CPU_CLOCK;
	if (fd >= 0 && !clock && !c->user_only) {
		op_warn("counting user space only, since kernel.perf_event_paranoid is above 1; "
			"context switches and migrations happen in the kernel, and will be 0");
		c->user_only = true;
	}
	return fd;
}

static struct op_error *open_error(int errnum, const char *label, pid_t pid,
				   const struct perf_event_attr *attr)
{
	struct op_error *err = op_event_open_error(errnum, label, attr, pid);
	if (errnum == EACCES || errnum == EPERM || errnum == ENOSYS || errnum == EINVAL ||
	    op_event_is_unsupported(errnum))
		return err;
	// OProfile failed only for what was asked for or permitted, and scripts rely on that.
	return op_error_status(op_error_hint(err, "Error running ocount"), 0);
}

// *@ret is -1 if the thread has ended.
static struct op_error *open_one(struct counters *c, const struct site *site,
				 const struct op_planned_counter *planned, int *ret)
{
	size_t row = planned->event * c->columns + site->column;
	const char *label = c->rows.at[row].label;
	struct perf_event_attr attr = planned->attr;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr.inherit = site->kind == TARGET_COMMAND || site->kind == TARGET_PROCESSES;
	attr.disabled = site->leader < 0; // The other members start with their leader.
	attr.enable_on_exec = attr.disabled && site->kind == TARGET_COMMAND;
	if (c->verbose)
		fprintf(stderr, "ocount: %s%s: type=%u config=0x%" PRIx64 " pid=%d cpu=%d%s\n",
			planned->helper ? "the leader of " : "", label, attr.type,
			(uint64_t)attr.config, site->pid, site->cpu,
			site->leader < 0 ? "" : ", in the same group");
	if ((*ret = open_attr(c, site, &attr)) < 0)
		return errno == ESRCH ? NULL : open_error(errno, label, site->pid, &attr);

	bool alternate = site->pid >= 0 && op_u32s_contain(site->begun, planned->event);
	op_vec_push(&c->open, { *ret, planned->helper ? NO_ROW : row, alternate });
	if (!planned->helper) {
		op_vec_push(site->begun, planned->event);
		c->rows.at[row].has_counter = true;
	}
	return NULL;
}

static struct op_error *open_group(struct counters *c, struct site site,
				   const struct op_planned_counter *leader)
{
	const struct op_plan *plan = site.plan;
	int fd;
	OP_TRY(open_one(c, &site, leader, &fd));
	site.leader = fd;
	op_each(member, &plan->counters)
		if (fd >= 0 && member != leader && &plan->counters.at[member->leader] == leader)
			OP_TRY(open_one(c, &site, member, &fd));
	return NULL;
}

// All the counters on one CPU or thread.
static struct op_error *open_on(struct counters *c, const struct op_plan *plan,
				enum target_kind kind, uint32_t id, size_t column)
{
	bool task = kind != TARGET_CPUS;
	op_autovec struct op_u32s begun = { 0 };
	struct site site = { plan, kind, column, task ? (pid_t)id : -1, .leader = -1, &begun };
	op_each(planned, &plan->counters) {
		if (task && planned->shared)
			return op_error_new("%s counts for a whole package, not for a task: use "
					    "--system-wide",
					    plan->events.at[planned->event].label);
		if (&plan->counters.at[planned->leader] != planned ||
		    (!task && planned->cpus.len && !op_u32s_contain(&planned->cpus, id)))
			continue;
		bool each_cpu = task && planned->per_cpu;
		for (size_t i = 0; i < (each_cpu ? planned->cpus.len : 1); i++) {
			site.cpu = each_cpu ? (int)planned->cpus.at[i] : task ? -1 : (int)id;
			OP_TRY(open_group(c, site, planned));
		}
	}
	return NULL;
}

static bool misses_cores(const struct op_plan *plan, uint32_t event)
{
	long covered = 0;
	op_each(planned, &plan->counters)
		covered +=
			planned->event == event && !planned->helper ? (long)planned->cpus.len : 0;
	return covered && covered < sysconf(_SC_NPROCESSORS_ONLN);
}

struct op_error *counters_open(struct counters *c, const struct op_plan *plan,
			       const struct target *target)
{
	op_fd_raise_limit();
	c->columns = target->separate ? target->ids.len : 1;
	for (uint32_t i = 0; i < plan->events.len; i++) {
		const struct op_planned_event *event = &plan->events.at[i];
		bool some_cores = target->kind != TARGET_CPUS && misses_cores(plan, i);
		for (size_t column = 0; column < OP_MIN(c->columns, target->ids.len); column++)
			op_vec_push(&c->rows,
				    { event->label, target->ids.at[column], .scale = event->scale,
				      .some_cores = some_cores, .hidden = event->copy });
	}
	for (size_t i = 0; i < target->ids.len; i++)
		OP_TRY(open_on(c, plan, target->kind, target->ids.at[i], target->separate ? i : 0));
	if (!c->open.len)
		return op_error_new("there is nothing to count for %s", target->subject);
	c->read_at = op_clock_now(CLOCK_MONOTONIC);
	if (target->kind != TARGET_COMMAND && prctl(PR_TASK_PERF_EVENTS_ENABLE) != 0)
		return op_error_errno(errno, "starting the counters");
	return NULL;
}

struct op_error *counters_read(struct counters *c)
{
	uint64_t time = op_clock_now(CLOCK_MONOTONIC);
	c->elapsed = time - c->read_at;
	c->read_at = time;
	op_each(row, &c->rows)
		row->sum = (struct reading){ 0 };
	op_each(counter, &c->open) {
		if (counter->row == NO_ROW)
			continue;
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
