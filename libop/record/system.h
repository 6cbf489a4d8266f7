/*
 * All that differs between recording live and reading perf's recording: how to get at a mapped
 * file, a running task and the kernel's names. Members that an import has no use for are NULL.
 */
#pragma once

#include "libop/image/jit.h"
#include "libop/perf/decode.h"
#include "libop/record/tasks.h"

struct op_recorder;

/** A function of the kernel or of a module. */
struct op_kernel_code {
	struct op_mapping mapping; // The object is borrowed.
	const char *name; // Borrowed; NULL if only the object is known.
};

struct op_system {
	/** A new reference to what @map maps: a file, a vDSO for @app, or a module (pid OP_NONE).
	 */
	struct op_object *(*object)(struct op_system *system, const struct op_mmap *map,
				    struct op_object *app);
	/** Before a frame first lies in @object: settle its identity, content and unwind rules. */
	void (*prepare)(struct op_system *system, struct op_object *object);
	/** @object has entered the profile. */
	void (*keep)(struct op_system *system, struct op_object *object);

	/** Tell @recorder about a process that it has not seen start. */
	void (*scan)(struct op_system *system, struct op_recorder *recorder, uint32_t pid);
	/** Fill in what the records have not said about @thread's namespace and cgroup. */
	void (*inspect)(struct op_system *system, struct op_recorder *recorder,
			struct op_thread *thread);
	/** What lay, at @time, at a kernel address that no record has described. */
	bool (*kernel_code)(struct op_system *system, uint64_t address, uint64_t time,
			    struct op_kernel_code *ret);

	/** Start following a process's JIT files, or add the jitdump that @map announces. */
	void *(*jit_follow)(struct op_system *system, void *files, const struct op_mmap *map);
	/** Its names, read as far as @time; NULL if it has none so far. */
	struct op_jit *(*jit_names)(struct op_system *system, void *files, uint64_t time);
	void (*jit_release)(void *files);
};
