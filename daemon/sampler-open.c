// Making a sampler: its sources, opened on the target, and the recorder that they feed.
#include "daemon/sampler-state.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/resource.h>

#include "daemon/host/proc.h"
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/event/machine.h"
#include "libop/image/binary.h"

#define PRIORITY (-10) // The workload must not starve us, or the rings overflow.

// Per-CPU events on a cgroup see even the shortest process. A task's own timer starts afresh in
// each child, and never fires in one that lives less than a period.
static bool open_on_own_cgroup(struct op_sampler *sampler)
{
	if (!op_command_cgroup_create(&sampler->cgroups, &sampler->cgroup))
		return false;
	op_auto(op_error) err = op_cgroup_open(&sampler->cgroups, sampler->cgroup.path,
					       &sampler->context.scope.cgroup);
	if (!err)
		err = op_sources_open(&sampler->context, &sampler->sources);
	if (!err &&
	    op_command_cgroup_enter(&sampler->cgroups, &sampler->cgroup, sampler->config.pid))
		return true;
	op_sources_free(&sampler->sources);
	op_close(&sampler->context.scope.cgroup);
	op_command_cgroup_remove(&sampler->cgroups, &sampler->cgroup);
	return false;
}

// Where /proc hides the process, its main thread is all that we know of.
static void add_threads(const char *root, uint32_t pid, struct op_u32s *threads)
{
	size_t known = threads->len;
	op_list_threads(root, pid, threads);
	if (threads->len == known)
		op_vec_push(threads, pid);
}

static struct op_error *open_sources(struct op_sampler *sampler)
{
	const struct op_sampler_config *config = &sampler->config;
	struct op_scope *scope = &sampler->context.scope;
	if (config->target == OP_TARGET_COMMAND && open_on_own_cgroup(sampler))
		return NULL;
	if (config->target == OP_TARGET_CGROUP)
		OP_TRY(op_cgroup_open(&sampler->cgroups, config->cgroup, &scope->cgroup));
	if (config->target == OP_TARGET_PROCESS)
		op_each(pid, config->pids)
			add_threads(config->root, *pid, &scope->threads);
	scope->on_exec = config->target == OP_TARGET_COMMAND;
	if (scope->on_exec)
		op_vec_push(&scope->threads, (uint32_t)config->pid);
	return op_sources_open(&sampler->context, &sampler->sources);
}

static struct op_event event_of(const struct op_planned_event *planned, bool kernel_refused)
{
	return (struct op_event){
		.name = planned->name,
		.count = planned->count,
		.asked_name = planned->asked_name,
		.asked_count = planned->asked_count,
		.description = planned->description,
		.mask_description = planned->mask_description,
		.code = planned->code,
		.unit_mask = planned->unit_mask,
		.flags = (planned->kernel && !kernel_refused ? OP_EVENT_KERNEL : 0) |
			 (planned->user ? OP_EVENT_USER : 0) |
			 (planned->wall	   ? OP_EVENT_WALL
			  : planned->clock ? OP_EVENT_CLOCK
					   : 0) |
			 (planned->weighted    ? OP_EVENT_WEIGHTED
			  : planned->frequency ? OP_EVENT_FREQUENCY
					       : 0),
	};
}

static void make_recorder(struct op_sampler *sampler)
{
	const struct op_sampler_config *config = &sampler->config;
	const struct op_plan *plan = config->plan;
	uname(&sampler->system);
	sampler->live->namespaces_reported = sampler->context.reports_namespaces;
	sampler->recorder = op_recorder_new(
		&(struct op_recorder_config){
			.origin = { sampler->system.nodename, plan->cpu_type, plan->cpu_name,
				    sampler->system.release, sampler->context.sampler,
				    (uint32_t)op_machine_khz(op_machine_host()), config->separate,
				    plan->definitions },
			.kernel_alias = config->kernel_alias,
			.xen_alias = config->xen,
			.machine = op_native_machine(),
			.mount_namespace = op_proc_mount_namespace(config->root, OP_PROC_SELF),
			.depth = OP_MAX(config->depth, 1),
			.unwind = config->unwind,
			.images = config->images,
			.slice_ns = config->slice_ns ? config->slice_ns : OP_SECOND,
			.capturer = sampler->context.capturer,
			.warnings = &op_program_warnings,
		},
		&sampler->live->host, &sampler->profile);
	op_each(planned, &plan->events)
		op_recorder_add_event(sampler->recorder,
				      event_of(planned, sampler->context.kernel_refused));
	sampler->context.recorder = sampler->recorder;
}

// We hold a descriptor for each event on each CPU, and one for each mapped file.
static void claim_resources(void)
{
	op_fd_raise_limit();
	op_heap_favour_size();
	if (getpriority(PRIO_PROCESS, 0) > PRIORITY)
		setpriority(PRIO_PROCESS, 0, PRIORITY);
}

struct op_error *op_sampler_open(const struct op_sampler_config *config, struct op_sampler **ret)
{
	op_auto(op_sampler) sampler = op_new(struct op_sampler);
	claim_resources();
	sampler->config = *config;
	sampler->config.root = config->root ? config->root : "";
	op_cgroups_find(sampler->config.root, &sampler->cgroups);
	sampler->context = (struct op_source_context){
		.config = &sampler->config,
		.scope.cgroup = -1,
		.polls = { epoll_create1(EPOLL_CLOEXEC), epoll_create1(EPOLL_CLOEXEC) },
	};
	if (sampler->context.polls[0] < 0 || sampler->context.polls[1] < 0)
		return op_error_hint(op_error_errno(errno, "watching the rings"),
				     "Raise the limit on open files (ulimit -n).");
	sampler->next_flush = UINT64_MAX;
	OP_TRY(op_live_new(&sampler->config, &sampler->cgroups, &sampler->live));
	sampler->context.live = sampler->live;
	OP_TRY(open_sources(sampler));
	make_recorder(sampler);
	*ret = op_steal(&sampler);
	return NULL;
}

void op_sampler_free(struct op_sampler *sampler)
{
	if (sampler->recorder) // It may still call the capturer.
		op_recorder_free(sampler->recorder);
	op_sources_free(&sampler->sources);
	op_close(&sampler->context.scope.cgroup);
	op_vec_free(&sampler->context.scope.threads);
	op_command_cgroup_remove(&sampler->cgroups, &sampler->cgroup);
	if (sampler->writer)
		op_writer_free(sampler->writer);
	if (sampler->live)
		op_live_free(sampler->live);
	free(sampler->cgroups.folder);
	op_queue_free(&sampler->context.queue);
	for (size_t i = 0; i < OP_WAKEUPS; i++)
		op_close(&sampler->context.polls[i]);
	op_profile_free(&sampler->profile);
	op_error_free(sampler->write_failure);
	free(sampler);
}
