/*
 * What the recorder asks of the machine that is profiled: mapped files, running tasks and the
 * kernel's names. daemon/host/live.c answers from the running system, and libop/perf/imported.c
 * from what a recording says. A host returns data and never calls the recorder.
 */
#pragma once

#include "libop/image/jit.h"
#include "libop/record/change.h"
#include "libop/record/maps.h"
#include "libop/record/sample.h"
#include "libop/runtime/memory.h"

struct op_running_thread {
	uint32_t tid;
	char comm[OP_COMM_SIZE];
};

/** A process that was not seen to start. Zeroed means that it was not found. */
struct op_running_process {
	uint64_t started, mount_namespace;
	struct OP_VEC(struct op_running_thread) threads;
	struct op_mmaps maps; // The executable ones, the program's first.
	char *text; // What the maps' paths point into.
};

static inline void op_running_process_free(struct op_running_process *process)
{
	op_vec_free(&process->threads);
	op_vec_free(&process->maps);
	free(process->text);
}

/** A function of the kernel or of a module. */
struct op_kernel_code {
	struct op_mapping mapping; // The object is borrowed.
	const char *name; // Borrowed; NULL if only the object is known.
};

/** Work on a process's memory: the first member of a struct that holds its input and output. */
struct op_memory_job {
	void (*run)(struct op_memory_job *job, struct op_memory *memory); // On another thread.
	void (*done)(
		struct op_memory_job *job); // Back on this one, perhaps after the recorder's end.
	int error; // The errno, if the memory could not be opened; ESRCH if the process has gone.
};

/** The first member of the host's own state. Only the first two must be set. */
struct op_host {
	/** A new reference to what @map maps: a file, a vDSO for @app, or a kernel module. */
	struct op_object *(*object)(struct op_host *host, const struct op_mmap *map,
				    struct op_object *app);
	/**
	 * A frame lies in @object: give it its identity, content and unwind rules. This is asked
	 * again until it is ready or has failed.
	 */
	enum op_object_state (*prepare)(struct op_host *host, struct op_object *object);
	/** @object has entered the profile. */
	void (*keep)(struct op_host *host, struct op_object *object);
	/**
	 * @map has put the anonymous @region where a file was mapped. If it may be a copy of that,
	 * make it pending, and have prepare() decide.
	 */
	void (*replaces)(struct op_host *host, struct op_object *region, const struct op_mmap *map,
			 const struct op_mapping *replaced);

	/** Fill in a zeroed @ret. */
	void (*find_process)(struct op_host *host, uint32_t pid, struct op_running_process *ret);
	bool (*has_exited)(struct op_host *host, uint32_t tid);
	/** The path of cgroup *@id, which holds @tid, or NULL. Sets *@id if it is 0. */
	char *(*find_cgroup)(struct op_host *host, uint32_t tid, uint64_t *id);
	/** The inode of @tid's mount namespace, or 0. @known is what the sources last said. */
	uint64_t (*mount_namespace)(struct op_host *host, uint32_t tid, uint64_t known);
	/** What lay, at @time, at a kernel address that no change has described. */
	bool (*kernel_code)(struct op_host *host, uint64_t address, uint64_t time,
			    struct op_kernel_code *ret);

	/**
	 * Start following a process's JIT files, or add the jitdump that @map announces. Files last
	 * written before @since, unless that is 0, are an earlier program's.
	 */
	void *(*jit_follow)(struct op_host *host, void *files, const struct op_mmap *map,
			    uint64_t since);
	/** Its names, read as far as @time; NULL if there are none. False if they will come soon.
	 */
	bool (*jit_names)(struct op_host *host, void *files, uint64_t time, struct op_jit **ret);
	void (*jit_release)(void *files);
	/** Copy what can be had of @size bytes of the generated code of @sample's process. */
	size_t (*read_code)(struct op_host *host, const struct op_sample *sample, uint64_t address,
			    uint8_t *out, size_t size);

	/** The memory of process @pid, for jobs, which run one at a time. None of these blocks. */
	void *(*memory_new)(struct op_host *host, uint32_t pid);
	void (*memory_post)(void *memory, struct op_memory_job *job);
	bool (*memory_has_stalled)(void *memory);
	void (*memory_free)(void *memory); // No job may be left.
};
