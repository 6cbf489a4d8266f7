/*
 * The mapped files that have been found, one record for each state of each file. All of this is for
 * the thread that drains; only a job's use() runs on a worker.
 */
#pragma once

#include "daemon/host/opener.h"
#include "daemon/host/workers.h"
#include "libop/record/object.h"

struct op_mapped_file;

/** Work on a file's content. Set its kind of work and its functions, and zero the rest. */
struct op_file_job {
	struct op_job job;
	void (*use)(struct op_file_job *job,
		    int fd); // On a worker, with the file open for reading.
	void (*done)(struct op_file_job *job); // May be NULL.
	bool reads_other_files; // Which may lie on any file system.

	struct op_mapped_file *file;
	bool used; // use() ran, and the file stayed as it was mapped.
	bool lost; // The file has changed or gone. With neither, another try may succeed.
	bool short_of_descriptors;
};

struct op_mapped_file {
	struct op_files *files;
	struct op_mmap map; // One that leads to it.
	struct op_mount mount;
	struct op_found found; // Its binary is valid once op_file_identify() says so.
	struct op_cfi *cfi; // Likewise, by op_file_read_rules(). NULL if it has none.
	unsigned refs;

	/* These are private. */
	struct op_file_job identify, read_rules, read_split_rules, check;
	struct op_cfi *split_cfi; // With its debug file's rules.
	bool has_final_rules;
	uint64_t checked_at; // When @check was last posted, on the samples' clock.
	bool touched; // What it found.
	struct op_file_job *after_identify;
	unsigned jobs, idle_sweeps;
};

struct op_files;

/** Both are borrowed. @root is the host's. */
OP_ALLOCATES struct op_files *op_files_new(const char *root, struct op_workers *workers);
/** A new reference to the file that @map was @found to show. Takes its pin. */
struct op_mapped_file *op_files_add(struct op_files *files, const struct op_mmap *map,
				    struct op_mount mount, struct op_found *found);
/** A file could not be opened for lack of descriptors: give some up, and say so once. */
void op_files_lack_descriptors(struct op_files *files);
/** Call it every second or so: it drops the files that have no reference. With @all, at once. */
void op_files_sweep(struct op_files *files, bool all);
/** No job may be left. */
void op_files_free(struct op_files *files);

struct op_workers *op_file_workers(const struct op_mapped_file *file);
/** Start @job, which is not busy. It must last until it is done. */
void op_file_post(struct op_mapped_file *file, struct op_file_job *job);
/** How @job stands. It is started if need be, and given a moment to finish. */
enum op_object_state op_file_await(struct op_mapped_file *file, struct op_file_job *job);

/** Start @job, which is not busy, once the file is identified; NULL cancels that. False if it
 * cannot be. */
bool op_file_post_when_identified(struct op_mapped_file *file, struct op_file_job *job);

/* These are as op_file_await(). A file that is not ELF has failed. */
enum op_object_state op_file_identify(struct op_mapped_file *file);
enum op_object_state op_file_read_rules(struct op_mapped_file *file);
/** Ready if the file was still as it had been found at @time, which is past. Else it has failed. */
enum op_object_state op_file_check(struct op_mapped_file *file, uint64_t time);
/** Whether no check so far has found it changed. */
bool op_file_seems_unchanged(const struct op_mapped_file *file);
