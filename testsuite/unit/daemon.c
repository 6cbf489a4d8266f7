// The sampler's parts, in states that a running kernel seldom puts them in.
#include <sched.h>
#include <semaphore.h>

#include "daemon/host/worker.h"
#include "daemon/source/ring.h"
#include "libop/base/clock.h"
#include "testsuite/unit/harness.h"

TEST(a_ring_that_fills_while_it_is_being_read_says_so)
{
	struct perf_event_mmap_page page = { .data_tail = 10000, .data_head = 11000 };
	struct op_ring ring = { .control = &page, .size = 16384, .position = 11000 };
	page.data_head = 10000 + 16384 - 8;
	EXPECT_EQ(op_ring_release(&ring), 8);
	EXPECT_EQ(op_ring_release(&ring), 1008);
}

static sem_t unstick;
static atomic_uint jobs_run;

static void hang_at_first(struct op_job *job OP_UNUSED)
{
	if (!jobs_run)
		sem_wait(&unstick);
	jobs_run++;
}

TEST(a_stuck_worker_does_not_collect_jobs_without_end)
{
	sem_init(&unstick, 0, 0);
	struct op_worker *worker = op_worker_new(OP_MILLISECOND);
	for (int i = 0; i < 5000; i++) {
		struct op_job *job = op_new(struct op_job);
		op_job_init(job, hang_at_first, NULL);
		op_worker_post(worker, job);
		EXPECT(i || !op_worker_wait(worker, job));
		op_job_unref(job);
	}
	sem_post(&unstick);
	while (!op_worker_free(worker))
		sched_yield();
	EXPECT_EQ(jobs_run, 1001);
}
