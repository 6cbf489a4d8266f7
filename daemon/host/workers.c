// The pool of worker threads: its lanes, and how it tells a stalled job from a long one.
#include "daemon/host/workers.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#include "daemon/host/detached.h"
#include "libop/base/clock.h"

#define MAX_THREADS 128
#define THREAD_STACK_SIZE ((size_t)2 << 20)
#define MAX_JOBS_BEHIND_STALL 1000
#define PAUSE_PER_JOB (10 * OP_MILLISECOND)
#define PAUSE_PER_PASS (25 * OP_MILLISECOND)
#define WATCH_INTERVAL (100 * OP_MILLISECOND)
#define COPY_PATIENCE_FACTOR 3 // A busy disk of our own holds up a write for seconds.
#define LONGEST_FINISH (60 * OP_SECOND)
#define WARNING_INTERVAL (60 * OP_SECOND)

struct jobs {
	struct op_job *first, *last;
	size_t count;
};

struct lane {
	uint64_t device;
	enum op_work work;
	struct jobs waiting;

	struct op_job *running;
	clockid_t clock; // The CPU time of the thread that runs it,
	_Atomic pid_t process; // or the process, if it is detached.
	uint64_t cpu_time, progress_at; // As last seen, and when it last moved.
	bool stalled;
};

struct op_workers {
	pthread_mutex_t lock; // For this paragraph.
	pthread_cond_t posted;
	struct OP_VEC(struct lane *) lanes; // Those that have jobs.
	struct OP_VEC(pthread_t) threads;
	struct jobs finished;
	bool closing;

	struct op_mounts mounts; // For the one lane of OP_WORK_FIND_MOUNT.
	int finished_fd;

	/* These are the posting thread's. */
	uint64_t patience, paused, jobs_posted, jobs_reaped;
	struct OP_MAP(uint64_t, uint64_t) warned_at; // By device.
};

static void push(struct jobs *jobs, struct op_job *job)
{
	job->next = NULL;
	*(jobs->count++ ? &jobs->last->next : &jobs->first) = job;
	jobs->last = job;
}

static struct op_job *pop(struct jobs *jobs)
{
	if (!jobs->count)
		return NULL;
	struct op_job *job = jobs->first;
	jobs->first = job->next;
	jobs->count--;
	return job;
}

static void finish(struct op_workers *workers, struct op_job *job)
{
	push(&workers->finished, job);
	eventfd_write(workers->finished_fd, 1);
}

static struct lane *lane_for(struct op_workers *workers, const struct op_job *job)
{
	enum op_work work = job->mount.known ? job->work : OP_WORK_FIND_MOUNT;
	op_each(lane, &workers->lanes)
		if ((*lane)->work == work && (*lane)->device == job->mount.device)
			return *lane;
	struct lane *lane = op_new(struct lane);
	lane->device = job->mount.device;
	lane->work = work;
	op_vec_push(&workers->lanes, lane);
	return lane;
}

static void *work(void *context);

static void add_thread(struct op_workers *workers)
{
	pthread_attr_t attr;
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, THREAD_STACK_SIZE);
	sigset_t all, old; // Signals are for the main thread.
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	pthread_t thread;
	if (pthread_create(&thread, &attr, work, workers) == 0)
		op_vec_push(&workers->threads, thread);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	pthread_attr_destroy(&attr);
}

// There is a thread for each lane that has jobs.
static void enqueue(struct op_workers *workers, struct op_job *job)
{
	struct lane *lane = lane_for(workers, job);
	if (lane->stalled && lane->work != OP_WORK_CLOSE &&
	    lane->waiting.count >= MAX_JOBS_BEHIND_STALL) {
		finish(workers, job);
		return;
	}
	push(&lane->waiting, job);
	if (workers->threads.len < OP_MIN(workers->lanes.len, MAX_THREADS))
		add_thread(workers);
	if (!lane->running)
		pthread_cond_signal(&workers->posted);
}

static void run_job(void *job)
{
	((struct op_job *)job)->run(job);
}

static void drop_lane(struct op_workers *workers, struct lane *lane)
{
	size_t index = 0;
	while (workers->lanes.at[index] != lane)
		index++;
	(void)op_vec_splice(&workers->lanes, index, 1, 0);
	free(lane);
}

// Called with the lock held, which it lets go of meanwhile. False if no lane has a job to start.
static bool run_next(struct op_workers *workers)
{
	struct lane *lane = NULL;
	op_each(candidate, &workers->lanes)
		lane = lane || (*candidate)->running ? lane : *candidate;
	if (!lane)
		return false;
	struct op_job *job = lane->running = pop(&lane->waiting);
	pthread_getcpuclockid(pthread_self(), &lane->clock);
	lane->progress_at = op_clock_now(CLOCK_MONOTONIC);
	pthread_mutex_unlock(&workers->lock);

	bool finds_mount = lane->work == OP_WORK_FIND_MOUNT;
	if (finds_mount)
		job->mount = op_mounts_find(&workers->mounts, job->tid, job->path, job->time);
	else if (job->mount.is_fuse)
		op_run_detached(run_job, job, &lane->process);
	else
		job->run(job);

	pthread_mutex_lock(&workers->lock);
	lane->running = NULL;
	lane->stalled = false;
	if (!lane->waiting.count)
		drop_lane(workers, lane);
	(finds_mount ? enqueue : finish)(workers, job);
	return true;
}

static void *work(void *context)
{
	struct op_workers *workers = context;
	pthread_mutex_lock(&workers->lock);
	while (!workers->closing)
		if (!run_next(workers))
			pthread_cond_wait(&workers->posted, &workers->lock);
	pthread_mutex_unlock(&workers->lock);
	return NULL;
}

struct op_error *op_workers_new(const char *root, uint64_t patience, struct op_workers **ret)
{
	int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (fd < 0)
		return op_error_hint(op_error_errno(errno, "starting the worker threads"),
				     "Raise the limit on open files (ulimit -n).");
	struct op_workers *workers = *ret = op_new(struct op_workers);
	workers->mounts.root = root;
	workers->finished_fd = fd;
	workers->patience = patience;
	pthread_mutex_init(&workers->lock, NULL);
	pthread_cond_init(&workers->posted, NULL);
	return NULL;
}

void op_workers_post(struct op_workers *workers, struct op_job *job)
{
	job->busy = true;
	job->overdue = false;
	job->posted_at = op_clock_now(CLOCK_MONOTONIC);
	workers->jobs_posted++;
	pthread_mutex_lock(&workers->lock);
	enqueue(workers, job);
	// If we may not have even one thread, a risk of stalling is better than no names.
	while (!workers->threads.len && run_next(workers))
		continue;
	pthread_mutex_unlock(&workers->lock);
}

uint64_t op_workers_posted(const struct op_workers *workers)
{
	return workers->jobs_posted;
}

static bool is_busy(const struct op_workers *workers)
{
	return workers->jobs_reaped != workers->jobs_posted;
}

struct closing {
	struct op_job job;
	int fd;
};

static void close_pin(struct op_job *job)
{
	op_close(&((struct closing *)job)->fd);
}

static void free_job(struct op_job *job)
{
	free(job);
}

void op_workers_close(struct op_workers *workers, int *pin, struct op_mount mount)
{
	if (*pin < 0)
		return;
	struct closing *closing = op_new(struct closing);
	*closing = (struct closing){
		{ close_pin, free_job, OP_WORK_CLOSE, "a mapped file", { mount.device, true } },
		op_steal_fd(pin),
	};
	op_workers_post(workers, &closing->job);
}

int op_workers_fd(const struct op_workers *workers)
{
	return workers->finished_fd;
}

void op_workers_reap(struct op_workers *workers)
{
	eventfd_read(workers->finished_fd, &(eventfd_t){ 0 });
	pthread_mutex_lock(&workers->lock);
	struct jobs finished = workers->finished;
	workers->finished = (struct jobs){ 0 };
	pthread_mutex_unlock(&workers->lock);
	for (struct op_job *job; (job = pop(&finished));) {
		workers->jobs_reaped++;
		job->busy = false;
		job->done(job);
	}
}

// A job that digests gigabytes is slow too, but only one that has stalled stops using CPU time.
static bool has_stalled(const struct op_workers *workers, struct lane *lane, uint64_t now)
{
	clockid_t clock = lane->clock;
	pid_t process = lane->process;
	if (process)
		clock_getcpuclockid(process, &clock);
	uint64_t cpu_time = op_clock_now(clock);
	if (cpu_time != lane->cpu_time)
		lane->progress_at = now;
	lane->cpu_time = cpu_time;
	uint64_t factor = lane->work == OP_WORK_COPY || lane->work == OP_WORK_LEASE
				  ? COPY_PATIENCE_FACTOR
				  : 1;
	return now - lane->progress_at > factor * workers->patience;
}

static void mark_overdue(const struct lane *lane)
{
	lane->running->overdue = true;
	for (struct op_job *job = lane->waiting.first; job; job = job->next)
		job->overdue = true;
}

// Once for each stall of a file system, and not too often for one that keeps stalling.
static bool is_warning_due(struct op_workers *workers, const struct lane *lane, uint64_t now)
{
	uint64_t *last = op_map_slot(&workers->warned_at, lane->device);
	bool due = !*last || (*last < lane->progress_at && now - *last > WARNING_INTERVAL);
	*last = due ? now : *last;
	return due;
}

// Returns whether any job can be expected to finish.
static bool watch_lanes(struct op_workers *workers)
{
	op_autostrings struct op_strings stalled = { 0 };
	pthread_mutex_lock(&workers->lock);
	uint64_t now = op_clock_now(CLOCK_MONOTONIC);
	bool expected = workers->finished.count;
	op_each(entry, &workers->lanes) {
		struct lane *lane = *entry;
		lane->stalled = lane->running && has_stalled(workers, lane, now);
		expected |= !lane->stalled;
		if (lane->stalled)
			mark_overdue(lane);
		if (lane->stalled && is_warning_due(workers, lane, now))
			op_vec_push(&stalled, op_strdup(lane->running->path));
	}
	pthread_mutex_unlock(&workers->lock);
	op_each(path, &stalled)
		op_warn("%s: its file system does not answer; code there may lack names and callers until it does",
			*path);
	return expected;
}

void op_workers_watch(struct op_workers *workers)
{
	workers->paused = 0;
	if (!is_busy(workers))
		return;
	op_workers_reap(workers);
	watch_lanes(workers);
}

static void reap_within(struct op_workers *workers, uint64_t nanoseconds)
{
	struct timespec timeout = op_timespec(nanoseconds);
	if (ppoll(&(struct pollfd){ workers->finished_fd, POLLIN }, 1, &timeout, NULL) > 0)
		op_workers_reap(workers);
}

void op_workers_wait_for(struct op_workers *workers, const struct op_job *job, uint64_t nanoseconds)
{
	uint64_t deadline = op_clock_now(CLOCK_MONOTONIC) + nanoseconds;
	for (uint64_t now; job->busy && (now = op_clock_now(CLOCK_MONOTONIC)) < deadline;)
		reap_within(workers, deadline - now);
}

bool op_workers_await(struct op_workers *workers, const struct op_job *job)
{
	if (job->busy && workers->paused < PAUSE_PER_PASS) {
		uint64_t start = op_clock_now(CLOCK_MONOTONIC), age = start - job->posted_at;
		op_workers_wait_for(workers, job, PAUSE_PER_JOB - OP_MIN(age, PAUSE_PER_JOB));
		workers->paused += op_clock_now(CLOCK_MONOTONIC) - start;
	}
	return job->busy && !job->overdue;
}

bool op_workers_wait(struct op_workers *workers, uint64_t nanoseconds)
{
	if (!watch_lanes(workers))
		return false;
	reap_within(workers, nanoseconds);
	return true;
}

void op_workers_finish(struct op_workers *workers)
{
	uint64_t deadline = op_clock_now(CLOCK_MONOTONIC) + LONGEST_FINISH;
	while (op_workers_wait(workers, WATCH_INTERVAL) && op_clock_now(CLOCK_MONOTONIC) < deadline)
		continue;
}

bool op_workers_free(struct op_workers *workers)
{
	pthread_mutex_lock(&workers->lock);
	workers->closing = true;
	pthread_mutex_unlock(&workers->lock);
	pthread_cond_broadcast(&workers->posted);
	if (is_busy(workers)) {
		op_detached_abandon();
		return false;
	}
	op_each(thread, &workers->threads)
		pthread_join(*thread, NULL);
	op_vec_free(&workers->threads);
	op_vec_free(&workers->lanes);
	op_map_free(&workers->warned_at);
	op_mounts_free(&workers->mounts);
	op_close(&workers->finished_fd);
	free(workers);
	return true;
}
