// The sampler's parts, in states that a running kernel seldom puts them in.
#include <sched.h>
#include <semaphore.h>

#include "daemon/host/worker.h"
#include "daemon/source/ring.h"
#include "libop/base/clock.h"
#include "libop/record/recorder.h"
#include "testsuite/unit/harness.h"

TEST(a_ring_that_fills_while_it_is_being_read_says_so)
{
	struct perf_event_mmap_page page = { .data_tail = 10000, .data_head = 11000 };
	struct op_ring ring = { .control = &page, .size = 16384, .position = 11000 };
	page.data_head = 10000 + 16384 - 8;
	EXPECT_EQ(op_ring_release(&ring), 8);
	EXPECT_EQ(op_ring_release(&ring), 1008);
}

TEST(an_exec_among_lost_records_does_not_vouch_for_the_maps)
{
	op_scoped(op_profile_free) struct op_profile profile = { 0 };
	struct op_system system = { 0 };
	op_auto(op_recorder) recorder =
		op_recorder_new(&(struct op_recorder_config){ 0 }, &system, &profile);
	const struct {
		struct perf_event_header header;
		uint32_t pid, tid;
		char comm[8];
	} exec = { { PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, sizeof(exec) }, 10, 10, "a" };
	const struct op_feed feed = { .big_endian = OP_HOST_BIG_ENDIAN, .event = OP_NONE };
	struct op_record record = op_record_at((const uint8_t *)&exec, &feed, OP_HOST_BIG_ENDIAN);

	op_recorder_distrust(recorder, 200);
	for (record.time = 100; record.time < 400; record.time += 200) {
		op_recorder_take(recorder, &record);
		EXPECT_EQ(op_tasks_thread(&recorder->tasks, 10, 10)->process->mapped,
			  record.time > 200);
	}
}

TEST(lost_and_throttled_time_is_covered_for_its_own_event_alone)
{
	op_scoped(op_profile_free) struct op_profile profile = { 0 };
	op_auto(op_recorder) recorder = op_recorder_new(&(struct op_recorder_config){ 0 },
							&(struct op_system){ 0 }, &profile);
	op_recorder_add_event(recorder, (struct op_event){ .count = 10, .name = "A" });
	op_recorder_add_event(recorder, (struct op_event){ .count = 10, .name = "B" });
	op_recorder_add_tally(recorder, 1, (struct op_tally){ .lost = 7, .throttled_ns = 3 });
	EXPECT_EQ(recorder->events.at[0].covered_ns, 0);
	EXPECT_EQ(recorder->events.at[1].covered_ns, 73);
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
