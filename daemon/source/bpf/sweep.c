// Reads the task iterator, and empties the sweep's ring whenever that is full.
#include "daemon/source/bpf/sweep.h"

#include <errno.h>
#include <unistd.h>

#include "daemon/source/bpf/ring.h"
#include "libop/base/clock.h"

#define PATIENCE (200 * OP_MILLISECOND) // Without a capture.

struct read_job {
	struct op_job job;
	struct op_bpf_sweeper *sweeper; // NULL once that is freed.
	int iterator;
	int failure; // An errno, or 0 once all threads have been visited.
};

struct op_bpf_sweeper {
	const struct op_bpf_programs *programs;
	struct op_wall *wall;
	struct op_bpf_ring ring;
	struct read_job *reading;
	bool has_warned;
};

static int read_iterator(int iterator)
{
	char nothing; // The program writes only to its ring.
	return read(iterator, &nothing, 1) < 0 ? errno : 0;
}

static void run_job(struct op_job *job)
{
	struct read_job *reading = (struct read_job *)job;
	reading->failure = read_iterator(reading->iterator);
}

static void free_if_unowned(struct op_job *job)
{
	struct read_job *reading = (struct read_job *)job;
	if (reading->sweeper || job->busy)
		return;
	op_close(&reading->iterator);
	free(reading);
}

struct op_error *op_bpf_sweeper_new(const struct op_bpf_programs *programs, size_t ring_size,
				    struct op_wall *wall, struct op_bpf_sweeper **ret)
{
	op_auto(op_bpf_sweeper) sweeper = op_new(struct op_bpf_sweeper);
	*sweeper = (struct op_bpf_sweeper){ programs, wall, .reading = op_new(struct read_job) };
	*sweeper->reading = (struct read_job){
		{ run_job,
		  free_if_unowned,
		  OP_WORK_STACKS,
		  "a blocked thread's stack",
		  { .known = true } },
		sweeper,
		.iterator = -1,
	};
	OP_TRY(op_bpf_ring_map(&sweeper->ring, op_bpf_programs_ring(programs, true), ring_size));
	*ret = op_steal(&sweeper);
	return NULL;
}

void op_bpf_sweeper_collect(struct op_bpf_sweeper *sweeper)
{
	for (const struct op_capture *capture;
	     (capture = op_bpf_ring_next(&sweeper->ring, UINT64_MAX));)
		op_wall_count_capture(sweeper->wall, capture);
	op_bpf_ring_release(&sweeper->ring);
}

// Returns an errno, which is ETIMEDOUT if the job is still busy.
static int read_on_worker(struct op_bpf_sweeper *sweeper)
{
	struct op_workers *workers = sweeper->wall->context->live->workers;
	struct op_job *job = &sweeper->reading->job;
	op_workers_post(workers, job);
	for (uint64_t seen = UINT64_MAX; job->busy && seen != sweeper->ring.position;) {
		seen = sweeper->ring.position;
		op_workers_wait_for(workers, job, PATIENCE);
		op_bpf_sweeper_collect(sweeper);
	}
	return job->busy ? ETIMEDOUT : sweeper->reading->failure;
}

static struct op_error *sweep(struct op_bpf_sweeper *sweeper, const struct op_bpf_sweep *request)
{
	op_autoclose int own = -1;
	int *iterator = request->may_sleep ? &sweeper->reading->iterator : &own;
	op_close(iterator);
	OP_TRY(op_bpf_programs_sweep(sweeper->programs, request, iterator));
	int failure;
	do {
		failure = request->may_sleep ? read_on_worker(sweeper) : read_iterator(own);
		op_bpf_sweeper_collect(sweeper);
	} while (failure == EAGAIN || failure == EINTR);
	return failure ? op_error_errno(failure, "visiting the threads") : NULL;
}

void op_bpf_sweep(struct op_bpf_sweeper *sweeper, struct op_bpf_sweep request)
{
	request.cgroup = op_cgroup_id_at(sweeper->wall->context->scope.cgroup);
	request.may_sleep =
		(request.mode == OP_BPF_SWEEP_REPORT || request.mode == OP_BPF_SWEEP_PYTHON) &&
		!sweeper->reading->job.busy;
	op_auto(op_error) err = sweep(sweeper, &request);
	if (op_error_code(err) == ETIMEDOUT) {
		op_error_free(err);
		request.may_sleep = false;
		err = sweep(sweeper, &request);
	}
	if (err && !sweeper->has_warned)
		op_warn("%s; meanwhile WALL has only the waits that end", op_error_message(err));
	sweeper->has_warned = err;
}

void op_bpf_sweeper_free(struct op_bpf_sweeper *sweeper)
{
	sweeper->reading->sweeper = NULL;
	free_if_unowned(&sweeper->reading->job);
	op_bpf_ring_unmap(&sweeper->ring);
	free(sweeper);
}
