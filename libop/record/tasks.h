// The processes and threads that are being profiled, as fork, exec and exit leave them.
#pragma once

#include "libop/record/backlog.h"
#include "libop/record/change.h"
#include "libop/record/maps.h"

struct op_jitted;
struct op_reader;

struct op_process {
	struct op_maps maps;
	struct op_object *app; // The first file that it mapped.
	struct op_jitted *jitted; // Its generated code, once it has any.
	struct op_reader *reader; // The first of them, if it may have a language runtime.
	struct op_backlog exec_samples; // Taken during exec, before it had mapped @app.
	uint64_t serial; // No other process of this recording has it.
	uint64_t started;
	uint64_t jit_replaced; // When exec last ended a program that had generated code.
	uint64_t mount_namespace; // The inode; 0 if not known.
	uint32_t pid;
	uint32_t threads; // That point here, exited ones too.
	uint32_t version; // Goes up when its threads' rows in the profile go out of date.
	uint32_t map_changes;
	uint32_t recent_map; // For op_maps_find_near().
	bool mapped; // Its maps are known: it was seen to start, or was looked up.
	bool skipped; // It is about to become the profiled command, and is not counted until then.
	bool in_exec; // It has its new name, but has not mapped its program yet.
	bool inspected; // The host has been asked for its namespace since it last ran exec.
	char comm[OP_COMM_SIZE];
};

struct op_thread {
	struct op_process *process;
	uint64_t cgroup;
	uint64_t exited; // When; 0 while it runs.
	uint32_t tid;
	uint32_t row; // Its index among the profile's tasks,
	uint32_t row_epoch, row_version; // as of this epoch and this version of the process.
	uint32_t kept_stack; // The frame for OP_STACK_REPEAT, or OP_NONE.
	char comm[OP_COMM_SIZE];
};

/** Zeroed means empty. Threads and processes do not move until they are swept or replaced. */
struct op_tasks {
	struct OP_MAP(uint64_t, struct op_thread *) threads; // By pid and tid.
	struct OP_MAP(uint32_t, struct op_process *) processes;
	struct op_thread *recent;
	uint64_t last_serial;
};

static inline uint64_t op_thread_key(uint32_t pid, uint32_t tid)
{
	return (uint64_t)pid << 32 | tid;
}

/** Created if it is new. */
struct op_thread *op_tasks_lookup(struct op_tasks *tasks, uint32_t pid, uint32_t tid);

static inline struct op_thread *op_tasks_thread(struct op_tasks *tasks, uint32_t pid, uint32_t tid)
{
	struct op_thread *recent = tasks->recent;
	return recent && recent->tid == tid && recent->process->pid == pid
		       ? recent
		       : op_tasks_lookup(tasks, pid, tid);
}

/** @parent has started a thread or a process. Whoever had that id before is forgotten. */
struct op_thread *op_tasks_fork(struct op_tasks *tasks, const struct op_thread *parent,
				uint32_t pid, uint32_t tid, uint64_t time);
void op_thread_rename(struct op_thread *thread, const char *comm);
/** A snapshot of @from, which is in no table. Release it with op_process_clear(). */
void op_process_copy(struct op_process *to, const struct op_process *from);
/** Forget the address space and the program, as exec does. */
void op_process_clear(struct op_process *process);

/** Free the threads that exited before @time, and the processes that this leaves without any. */
void op_tasks_sweep(struct op_tasks *tasks, uint64_t time);
void op_tasks_free(struct op_tasks *tasks);
