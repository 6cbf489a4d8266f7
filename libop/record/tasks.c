// The table of threads and processes.
#include "libop/record/tasks.h"

#include <stdio.h>

#include "libop/record/jitted.h"
#include "libop/record/reader.h"

void op_process_copy(struct op_process *to, const struct op_process *from)
{
	*to = *from;
	to->maps = (struct op_maps){ 0 };
	to->exec_samples = (struct op_backlog){ 0 };
	op_maps_copy(&to->maps, &from->maps);
	op_object_ref(to->app);
	op_jitted_ref(to->jitted);
	op_reader_ref(to->reader);
}

void op_process_clear(struct op_process *process)
{
	op_maps_free(&process->maps);
	op_object_unref(op_steal(&process->app));
	op_jitted_unref(op_steal(&process->jitted));
	op_reader_unref(op_steal(&process->reader));
	process->inspected = false;
	process->version++;
}

static void leave_process(struct op_tasks *tasks, struct op_process *process)
{
	if (!process || --process->threads)
		return;
	struct op_process **listed = op_map_find(&tasks->processes, process->pid);
	if (listed && *listed == process)
		op_map_remove(&tasks->processes, process->pid);
	op_process_clear(process);
	op_backlog_free(&process->exec_samples);
	free(process);
}

static struct op_process *start_process(struct op_tasks *tasks, uint32_t pid)
{
	struct op_process *process = op_new(struct op_process);
	process->pid = pid;
	process->serial = ++tasks->last_serial;
	return *op_map_slot(&tasks->processes, pid) = process;
}

static struct op_process *process_of(struct op_tasks *tasks, uint32_t pid)
{
	struct op_process **known = op_map_find(&tasks->processes, pid);
	return known ? *known : start_process(tasks, pid);
}

static struct op_thread *start_thread(struct op_tasks *tasks, struct op_process *process,
				      uint32_t tid)
{
	struct op_thread **slot = op_map_slot(&tasks->threads, op_thread_key(process->pid, tid));
	if (!*slot)
		*slot = op_new(struct op_thread);
	process->threads++;
	leave_process(tasks, (*slot)->process);
	// A thread's last samples have the id -1, and come after its exit record.
	**slot = (struct op_thread){
		.process = process,
		.tid = tid,
		.exited = tid == OP_NONE,
		.kept_stack = OP_NONE,
	};
	memcpy((*slot)->comm, process->comm, OP_COMM_SIZE);
	return *slot;
}

struct op_thread *op_tasks_lookup(struct op_tasks *tasks, uint32_t pid, uint32_t tid)
{
	struct op_thread **known = op_map_find(&tasks->threads, op_thread_key(pid, tid));
	return tasks->recent = known ? *known : start_thread(tasks, process_of(tasks, pid), tid);
}

struct op_thread *op_tasks_fork(struct op_tasks *tasks, const struct op_thread *parent,
				uint32_t pid, uint32_t tid, uint64_t time)
{
	struct op_thread original = *parent; // Bad input may make a thread its own child.
	struct op_process *process = original.process;
	if (pid != process->pid) {
		process = start_process(tasks, pid);
		op_maps_copy(&process->maps, &original.process->maps);
		process->app = op_object_ref(original.process->app);
		process->mapped = original.process->mapped;
		process->mount_namespace = original.process->mount_namespace;
		process->started = time;
	}
	struct op_thread *thread = start_thread(tasks, process, tid);
	thread->cgroup = original.cgroup;
	op_thread_rename(thread, original.comm);
	return thread;
}

void op_thread_rename(struct op_thread *thread, const char *comm)
{
	snprintf(thread->comm, OP_COMM_SIZE, "%s", comm);
	thread->row_epoch = 0;
	if (thread->tid == thread->process->pid) {
		memcpy(thread->process->comm, thread->comm, OP_COMM_SIZE);
		thread->process->version++;
	}
}

void op_tasks_sweep(struct op_tasks *tasks, uint64_t time)
{
	tasks->recent = NULL;
	for (size_t i = tasks->threads.len; i--;) {
		struct op_thread *thread = tasks->threads.at[i].value;
		if (!thread->exited || thread->exited >= time)
			continue;
		op_map_remove(&tasks->threads, tasks->threads.at[i].key);
		leave_process(tasks, thread->process);
		free(thread);
	}
}

void op_tasks_free(struct op_tasks *tasks)
{
	op_each(entry, &tasks->threads) {
		leave_process(tasks, entry->value->process);
		free(entry->value);
	}
	op_map_free(&tasks->threads);
	op_map_free(&tasks->processes);
	tasks->recent = NULL;
}
