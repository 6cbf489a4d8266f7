/*
 * Threads for calls that somebody else's file system can block. The thread that drains never makes
 * one: it posts a job, and takes the result when it is there. All state stays with that thread, so
 * nothing but this file needs a lock.
 *
 * Jobs are queued in lanes, one for each kind of work on each file system. A lane runs one job at a
 * time, and lanes run side by side, so a file system that stalls holds up only its own files.
 */
#pragma once

#include "daemon/host/mounts.h"

enum op_work {
	OP_WORK_FIND_MOUNT,
	OP_WORK_OPEN,
	OP_WORK_SEARCH, // In other containers' roots, which may lie anywhere.
	OP_WORK_DIGEST, // Of a large file.
	OP_WORK_RULES,
	OP_WORK_DEBUG_FILE, // Looking for one, on any file system.
	OP_WORK_JIT,
	OP_WORK_MEMORY, // Of a process.
	OP_WORK_STACKS, // Of blocked threads.
	OP_WORK_COPY,
	OP_WORK_LEASE,
	OP_WORK_CLOSE,
};

/** For a job that may touch any file system. */
#define OP_ANY_MOUNT ((struct op_mount){ .known = true, .is_fuse = true })

/** The first member of a struct that holds the job's input and output. */
struct op_job {
	void (*run)(struct op_job *job); // On a worker. Skipped if too many wait behind a stall.
	void (*done)(struct op_job *job); // Back on the thread that posted it. It may free the job.
	enum op_work work;
	const char *path; // Borrowed.
	struct op_mount mount; // Where @path lies. Left zeroed, it is looked up first:
	uint32_t tid; // as this thread sees it,
	uint64_t time; // or saw it then.

	/* These are the pool's. */
	bool busy; // From posting until done() is called. Only run() may touch its data meanwhile.
	bool overdue; // It has stalled, or is behind one that has.
	uint64_t posted_at;
	struct op_job *next;
};

struct op_workers;

/** @root is the host's, and borrowed. A job that makes no progress for @patience has stalled. */
OP_CHECKED struct op_error *op_workers_new(const char *root, uint64_t patience,
					   struct op_workers **ret);
void op_workers_post(struct op_workers *workers, struct op_job *job);
/** How many jobs have been posted so far. */
uint64_t op_workers_posted(const struct op_workers *workers);
/** Close *@pin, if it is open, and set it to -1. The last close of a removed file frees its blocks.
 */
void op_workers_close(struct op_workers *workers, int *pin, struct op_mount mount);

/** Readable when a job has finished. */
int op_workers_fd(const struct op_workers *workers);
/** Call done() for the finished jobs. */
void op_workers_reap(struct op_workers *workers);
/** Call it for each pass: it reaps jobs, and warns of those that have stalled. */
void op_workers_watch(struct op_workers *workers);
/** Reap jobs until @job is done, for @nanoseconds at most. @job must outlive its done(). */
void op_workers_wait_for(struct op_workers *workers, const struct op_job *job,
			 uint64_t nanoseconds);
/**
 * Whether @job is still busy, and worth waiting for. One that is new is first given a few
 * milliseconds: a local file answers in far less, and that is cheaper than holding samples.
 */
bool op_workers_await(struct op_workers *workers, const struct op_job *job);
/** Wait up to @nanoseconds for a job to finish, and reap it. False if none can be expected to. */
bool op_workers_wait(struct op_workers *workers, uint64_t nanoseconds);
/** Reap jobs until all that are left have stalled, for a minute at most. */
void op_workers_finish(struct op_workers *workers);

/** False if jobs are left: then the pool stays, and so must all that their run() uses. */
bool op_workers_free(struct op_workers *workers);
