// One thread, and its queue of jobs.
#include "daemon/host/worker.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>

#include "libop/base/clock.h"

#define MAX_BEHIND_STUCK_JOB 1000

struct op_worker {
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t posted, finished;
	struct op_job *first, **last; // The first is the one that runs.
	uint64_t patience;
	_Atomic uint64_t jobs_posted;
	uint64_t jobs_done;
	bool threaded, stuck, closing;
};

void op_job_init(struct op_job *job, void (*run)(struct op_job *), void (*destroy)(struct op_job *))
{
	*job = (struct op_job){ .run = run, .destroy = destroy, .refs = 1 };
}

void op_job_unref(void *any)
{
	struct op_job *job = any;
	if (!job || atomic_fetch_sub(&job->refs, 1) != 1)
		return;
	if (job->destroy)
		job->destroy(job);
	free(job);
}

static void *work(void *context)
{
	struct op_worker *worker = context;
	pthread_mutex_lock(&worker->lock);
	while (worker->first || !worker->closing) {
		struct op_job *job = worker->first;
		if (!job) {
			pthread_cond_wait(&worker->posted, &worker->lock);
			continue;
		}
		pthread_mutex_unlock(&worker->lock);
		job->run(job);
		pthread_mutex_lock(&worker->lock);
		worker->first = job->next;
		if (!worker->first)
			worker->last = &worker->first;
		job->busy = worker->stuck = false;
		worker->jobs_done++;
		op_job_unref(job);
		pthread_cond_broadcast(&worker->finished);
	}
	pthread_mutex_unlock(&worker->lock);
	return NULL;
}

struct op_worker *op_worker_new(uint64_t patience)
{
	struct op_worker *worker = op_new(struct op_worker);
	worker->patience = patience;
	worker->last = &worker->first;
	pthread_mutex_init(&worker->lock, NULL);
	pthread_cond_init(&worker->posted, NULL);
	pthread_condattr_t monotonic;
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&worker->finished, &monotonic);

	sigset_t all, old; // Signals are the main thread's business.
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	worker->threaded = pthread_create(&worker->thread, NULL, work, worker) == 0;
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return worker;
}

void op_worker_post(struct op_worker *worker, struct op_job *job)
{
	if (!worker->threaded) { // Out of threads: a risk of stalling is better than no names.
		job->run(job);
		return;
	}
	pthread_mutex_lock(&worker->lock);
	if (!worker->stuck || worker->jobs_posted - worker->jobs_done <= MAX_BEHIND_STUCK_JOB) {
		job->refs++;
		job->busy = true;
		job->next = NULL;
		*worker->last = job;
		worker->last = &job->next;
		worker->jobs_posted++;
	}
	pthread_mutex_unlock(&worker->lock);
	pthread_cond_signal(&worker->posted);
}

uint64_t op_worker_posted(struct op_worker *worker)
{
	return worker->jobs_posted;
}

static bool is_pending(const struct op_worker *worker, const struct op_job *job)
{
	return job ? job->busy : worker->first != NULL;
}

bool op_worker_wait(struct op_worker *worker, const struct op_job *job)
{
	if (job && !job->busy)
		return true;
	pthread_mutex_lock(&worker->lock);
	while (is_pending(worker, job) && !worker->stuck) {
		uint64_t before = worker->jobs_done;
		struct timespec deadline =
			op_timespec(op_clock_now(CLOCK_MONOTONIC) + worker->patience);
		bool late = pthread_cond_timedwait(&worker->finished, &worker->lock, &deadline) ==
			    ETIMEDOUT;
		worker->stuck = late && worker->jobs_done == before;
	}
	bool done = !is_pending(worker, job);
	pthread_mutex_unlock(&worker->lock);
	return done;
}

bool op_worker_free(struct op_worker *worker)
{
	if (!op_worker_wait(worker, NULL))
		return false;
	pthread_mutex_lock(&worker->lock);
	worker->closing = true;
	pthread_mutex_unlock(&worker->lock);
	pthread_cond_signal(&worker->posted);
	if (worker->threaded)
		pthread_join(worker->thread, NULL);
	free(worker);
	return true;
}
