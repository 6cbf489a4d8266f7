// A thread for work that may block on somebody else's file system, and must not hold up the rings.
#pragma once

#include <stdatomic.h>

#include "libop/base/alloc.h"

/** The first member of a struct that holds the job's input and output. */
struct op_job {
	void (*run)(struct op_job *job); // On the worker's thread.
	void (*destroy)(struct op_job *job); // On whichever thread drops the last reference.
	atomic_uint refs;
	atomic_bool busy; // While it is, only the worker may touch the job's other data.
	struct op_job *next;
};

void op_job_init(struct op_job *job, void (*run)(struct op_job *),
		 void (*destroy)(struct op_job *));
/** Takes a struct op_job, or NULL. */
void op_job_unref(void *any);

struct op_worker;

/** @patience is how long, in nanoseconds, any one job is waited for. */
OP_ALLOCATES struct op_worker *op_worker_new(uint64_t patience);
/**
 * Queue @job, which is not busy. The worker holds a reference until it is done. One that is stuck
 * may be so for ever, and keeps only so many jobs: the rest never run.
 */
void op_worker_post(struct op_worker *worker, struct op_job *job);
/** How many jobs have been queued so far. */
uint64_t op_worker_posted(struct op_worker *worker);
/** Wait for @job, or with NULL for all. False if the worker is stuck; later calls then never wait.
 */
bool op_worker_wait(struct op_worker *worker, const struct op_job *job);
/** Finish the queue. False if the worker is stuck: then leave it, and all that its jobs use. */
bool op_worker_free(struct op_worker *worker);
