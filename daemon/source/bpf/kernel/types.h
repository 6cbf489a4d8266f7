// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The members of the kernel's structures that the programs read. libbpf finds each one's offset in
 * the running kernel's BTF, by name, so neither their order nor what is left out matters.
 */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define UNUSED __attribute__((unused))

#define PF_VCPU 0x1
#define PF_IO_WORKER 0x10
#define PF_KTHREAD 0x200000
#define TASK_DEAD 0x80

enum cgroup_subsys_id {
	perf_event_cgrp_id,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
	unsigned int inum;
};

struct pid_namespace {
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct kernfs_node {
	__u64 id;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct kernfs_node *kn;
};

struct css_set {
	struct cgroup_subsys_state *subsys[1];
};

struct mm_struct {
	unsigned long start_stack, end_code;
};

struct thread_info {
	__u32 cpu;
};

struct thread_struct {
	unsigned long fsbase; // x86-64.
	struct {
		unsigned long tp_value;
	} uw; // arm64.
};

struct task_struct {
	struct thread_info thread_info;
	unsigned int __state;
	unsigned int flags;
	int on_cpu;
	int exit_state;
	int pid, tgid;
	struct mm_struct *mm;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct css_set *cgroups;
	unsigned long sas_ss_sp, sas_ss_size;
	struct thread_struct thread;
};

struct perf_event_attr {
	__u64 sig_data;
};

struct perf_event {
	struct perf_event_attr attr;
};

struct bpf_perf_event_data_kern {
	struct perf_event *event;
};

struct bpf_iter__task {
	struct task_struct *task;
};

#pragma clang attribute pop
