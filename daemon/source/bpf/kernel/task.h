// SPDX-License-Identifier: GPL-2.0-or-later
// A task's ids and cgroup, as perf_event would report them to the recorder.
#pragma once

#include "daemon/source/bpf/kernel/buffer.h"

#define MAX_CGROUP_DEPTH 256

struct task_ids {
	__u32 pid, tid;
};

static __always_inline struct upid *pid_at_level(struct pid *pid, __u32 level)
{
	return (void *)pid + bpf_core_field_offset(struct pid, numbers) +
	       level * bpf_core_type_size(struct upid);
}

struct level_search {
	struct pid *pid;
	__u32 level;
	bool found;
};

static long find_our_level(__u32 level, struct level_search *search)
{
	struct upid *number = pid_at_level(search->pid, level);
	search->level = level;
	search->found = BPF_CORE_READ(number, ns, ns.inum) == settings.pid_namespace;
	return search->found;
}

/** Zeros for an idle task, one outside the recorder's pid namespace, or one that is being reaped.
 */
static __always_inline struct task_ids read_task_ids(struct task_struct *task)
{
	if (settings.pid_namespace == OP_FIRST_PID_NAMESPACE)
		return (struct task_ids){ task->tgid, task->pid };
	struct pid *thread = BPF_CORE_READ(task, thread_pid);
	struct level_search search = { thread };
	bpf_loop(BPF_CORE_READ(thread, level) + 1, find_our_level, &search, 0);
	if (!search.found)
		return (struct task_ids){ 0 };
	struct upid *tid = pid_at_level(thread, search.level);
	struct upid *pid =
		pid_at_level(BPF_CORE_READ(task, group_leader, thread_pid), search.level);
	return (struct task_ids){ BPF_CORE_READ(pid, nr), BPF_CORE_READ(tid, nr) };
}

/** In the hierarchy that has the perf_event controller, which need not be the unified one. */
static __always_inline struct cgroup_subsys_state *task_cgroup(struct task_struct *task)
{
	if (!bpf_core_enum_value_exists(enum cgroup_subsys_id, perf_event_cgrp_id))
		return NULL;
	struct cgroup_subsys_state **all = task->cgroups->subsys;
	return all[bpf_core_enum_value(enum cgroup_subsys_id, perf_event_cgrp_id)];
}

static __always_inline __u64 task_cgroup_id(struct task_struct *task)
{
	struct cgroup_subsys_state *css = task_cgroup(task);
	return css ? css->cgroup->kn->id : 0;
}

struct cgroup_search {
	struct cgroup_subsys_state *css;
	__u64 id;
	bool found;
};

static long find_our_cgroup(__u32 index UNUSED, struct cgroup_search *search)
{
	struct cgroup_subsys_state *css = search->css;
	search->found = BPF_CORE_READ(css, cgroup, kn, id) == search->id;
	search->css = BPF_CORE_READ(css, parent);
	return search->found || !search->css;
}

/** Whether @task is in the cgroup with @id, or in one below it. */
static __always_inline bool is_in_cgroup(struct task_struct *task, __u64 id)
{
	struct cgroup_search search = { task_cgroup(task), id };
	bpf_loop(MAX_CGROUP_DEPTH, find_our_cgroup, &search, 0);
	return search.found;
}

static __always_inline bool has_user_mode(const struct task_struct *task)
{
	return task->mm && !(task->flags & (PF_KTHREAD | PF_IO_WORKER));
}

/** The member has been an int and a byte. Its first byte is the low one either way. */
static __always_inline bool is_on_cpu(const struct task_struct *task)
{
	__u8 on_cpu = 0;
	bpf_probe_read_kernel(&on_cpu, 1, (void *)task + bpf_core_field_offset(task->on_cpu));
	return on_cpu;
}
