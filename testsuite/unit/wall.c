// Wall time: from made-up switches and looks, through the recorder, to counts.
#include "daemon/source/wall/threads.h"
#include "libop/base/clock.h"
#include "libop/event/plan.h"
#include "libop/record/host.h"
#include "testsuite/unit/harness.h"

#define PERIOD OP_MILLISECOND

enum {
	PID = 10,
	CODE = 0x1000,
	COMPUTING = 1, // Offsets in the code.
	BRIEF,
	LONG,
	ANYWHERE = -1,
};

static const struct op_task_id task = { PID, PID };

struct fixture {
	struct op_host host;
	struct op_profile profile;
	struct op_sampler_config config;
	struct op_source_context context;
	struct op_threads threads;
	uint64_t now, next_flush;
};

static struct op_object *make_object(struct op_host *host OP_UNUSED, const struct op_mmap *map,
				     struct op_object *app OP_UNUSED)
{
	struct op_object *object = op_object_new(
		(struct op_image){ .kind = OP_IMAGE_FILE, .name = map->path, .build_id = "01" });
	object->state = OP_OBJECT_READY;
	return object;
}

static void set_up(struct fixture *f, bool polls)
{
	*f = (struct fixture){ { make_object }, .config.depth = 10, .next_flush = OP_SECOND };
	struct op_recorder *recorder =
		op_recorder_new(&(struct op_recorder_config){ .depth = 10, .slice_ns = OP_SECOND },
				&f->host, &f->profile);
	op_recorder_add_event(recorder,
			      (struct op_event){ .count = PERIOD,
						 .name = "WALL",
						 .flags = OP_EVENT_WALL | OP_EVENT_USER |
							  (polls ? 0 : OP_EVENT_KERNEL) });
	op_recorder_map(recorder,
			&(struct op_mmap){ CODE, CODE, .path = "/a", .pid = PID, .tid = PID });
	f->context = (struct op_source_context){ .config = &f->config, .recorder = recorder };
	f->threads = (struct op_threads){ { &f->context, .period = PERIOD }, polls };
	op_threads_adopt(&f->threads, task, 0, OP_STATE_RUNNING);
}

static void tear_down(struct fixture *f)
{
	op_threads_free(&f->threads);
	op_recorder_free(f->context.recorder);
	op_profile_free(&f->profile);
}

#define FIXTURE(f, polls)                      \
	op_scoped(tear_down) struct fixture f; \
	set_up(&(f), polls)

static void flush(struct fixture *f, uint64_t time, enum op_flush_kind kind)
{
	op_threads_release(&f->threads);
	op_threads_report(&f->threads, time, kind);
	op_recorder_flush(f->context.recorder, 0);
}

static void pass(struct fixture *f, uint64_t time)
{
	for (f->now += time; f->next_flush <= f->now; f->next_flush += OP_SECOND)
		flush(f, f->next_flush, OP_FLUSH_ROUTINE);
}

static void compute(struct fixture *f, uint64_t periods)
{
	while (periods--) {
		pass(f, PERIOD);
		op_recorder_sample(
			f->context.recorder,
			&(struct op_sample){
				.pid = PID, .tid = PID, .time = f->now, .ip = CODE + COMPUTING });
	}
}

static void block(struct fixture *f, int offset)
{
	static const uint64_t places[] = { [BRIEF] = CODE + BRIEF, [LONG] = CODE + LONG };
	const struct op_sample sample = {
		.pid = PID,
		.tid = PID,
		.time = f->now,
		.user_chain = op_cursor_over(&places[offset], sizeof(uint64_t), OP_HOST_BIG_ENDIAN)
	};
	if (!f->threads.polls)
		op_threads_take_stack(&f->threads, &sample, OP_STATE_SLEEPING);
	op_threads_switch_out(&f->threads, task, 0, f->now, false);
}

static void resume(struct fixture *f)
{
	op_threads_switch_in(&f->threads, task, 0, f->now);
	op_threads_release(&f->threads);
}

static void look(struct fixture *f, int offset, uint64_t begin, enum op_state state)
{
	op_threads_take_look(&f->threads, &(struct op_look){ task, OP_LOOK_BLOCKED, begin, f->now,
							     PERIOD, state, .pc = CODE + offset });
}

// Offset 0 is that of [unknown].
static uint64_t weight_at(const struct fixture *f, int offset, int state)
{
	uint64_t sum = 0;
	op_each(count, &f->profile.counts)
		if ((offset == ANYWHERE ||
		     op_profile_frame(&f->profile, count->stack)->offset == (uint64_t)offset) &&
		    (state == ANYWHERE || count->attributes.state == (uint32_t)state))
			sum += count->weight;
	return sum;
}

static void expect_within(uint64_t got, uint64_t want, uint64_t percent)
{
	if (got < want - want * percent / 100 || got > want + want * percent / 100)
		FAIL("%llu ns, not within %d%% of %llu", (unsigned long long)got, (int)percent,
		     (unsigned long long)want);
}

// Looks come at random moments, a period apart on average.
static void wait_in(struct fixture *f, int offset, uint64_t length)
{
	block(f, offset);
	if (f->threads.polls && test_random_below(PERIOD) < length)
		look(f, offset, f->now, OP_STATE_SLEEPING);
	pass(f, length);
	resume(f);
}

TEST(brief_and_long_waits_weigh_by_their_time_and_add_up_to_the_threads_life)
{
	for (int polls = 0; polls < 2; polls++) {
		FIXTURE(f, polls);
		uint64_t spent[LONG + 1] = { 0 };
		for (int i = 0; i < 200000; i++) {
			int offset = test_random_below(100) ? BRIEF : LONG;
			uint64_t length =
				1 + test_random_below(offset == BRIEF ? PERIOD / 5 : 30 * PERIOD);
			wait_in(&f, offset, length);
			spent[offset] += length;
			if (!test_random_below(100))
				compute(&f, 5);
		}
		op_threads_exit(&f.threads, PID, f.now);
		flush(&f, f.now, OP_FLUSH_COMPLETE);
		EXPECT_EQ(weight_at(&f, ANYWHERE, ANYWHERE), f.now);
		expect_within(weight_at(&f, BRIEF, ANYWHERE), spent[BRIEF], 5);
		expect_within(weight_at(&f, LONG, ANYWHERE), spent[LONG], 5);
		expect_within(weight_at(&f, COMPUTING, OP_STATE_RUNNING),
			      f.now - spent[BRIEF] - spent[LONG], 1);
	}
}

TEST(a_wait_is_counted_while_it_lasts_and_only_once)
{
	FIXTURE(f, false);
	block(&f, LONG);
	pass(&f, 2500 * OP_MILLISECOND);
	EXPECT_EQ(weight_at(&f, LONG, OP_STATE_SLEEPING), 2 * OP_SECOND);
	op_threads_wake(&f.threads, PID, f.now);
	pass(&f, OP_SECOND);
	resume(&f);
	flush(&f, f.now, OP_FLUSH_COMPLETE);
	EXPECT_EQ(weight_at(&f, LONG, OP_STATE_SLEEPING), 2500 * OP_MILLISECOND);
	EXPECT_EQ(weight_at(&f, LONG, OP_STATE_RUNNABLE), OP_SECOND);
	EXPECT_EQ(f.profile.counts.at[0].samples, 1000);
}

TEST(a_look_that_a_thread_ran_during_names_nothing)
{
	FIXTURE(f, true);
	compute(&f, 1);
	block(&f, LONG);
	look(&f, BRIEF, f.now - 1, OP_STATE_SLEEPING);
	pass(&f, 50 * PERIOD);
	resume(&f);
	block(&f, LONG);
	look(&f, LONG, f.now, OP_STATE_DISK);
	pass(&f, 30 * PERIOD);
	flush(&f, f.now, OP_FLUSH_COMPLETE);
	EXPECT_EQ(weight_at(&f, 0, OP_STATE_SLEEPING), 50 * PERIOD);
	EXPECT_EQ(weight_at(&f, LONG, OP_STATE_DISK), 30 * PERIOD);
}

TEST(a_preempted_thread_that_gave_no_stack_waits_where_it_was_running)
{
	FIXTURE(f, true);
	compute(&f, 3);
	op_threads_switch_out(&f.threads, task, 0, f.now, true);
	pass(&f, 7 * PERIOD);
	resume(&f);
	flush(&f, f.now, OP_FLUSH_COMPLETE);
	EXPECT_EQ(weight_at(&f, COMPUTING, OP_STATE_RUNNABLE), 7 * PERIOD);
}

TEST(a_threads_time_ends_with_its_exit_or_with_another_threads_exec)
{
	FIXTURE(f, false);
	op_threads_adopt(&f.threads, (struct op_task_id){ PID, PID + 1 }, 0, OP_STATE_RUNNING);
	op_threads_exit(&f.threads, PID, PERIOD);
	op_threads_switch_out(&f.threads, task, 0, PERIOD + 1, false);
	op_threads_exec(&f.threads, PID, 2 * PERIOD);
	flush(&f, OP_SECOND, OP_FLUSH_COMPLETE);
	EXPECT_EQ(weight_at(&f, ANYWHERE, OP_STATE_RUNNING), OP_SECOND + PERIOD);
	EXPECT_EQ(weight_at(&f, ANYWHERE, OP_STATE_SLEEPING), 0);
}

TEST(what_a_thread_runs_after_its_exit_record_counts_up_to_its_last_switch)
{
	FIXTURE(f, false);
	op_threads_begin_exit(&f.threads, PID, 0, PERIOD);
	op_threads_switch_out(&f.threads, task, 0, 3 * PERIOD, true);
	op_threads_switch_in(&f.threads, task, 1, 10 * PERIOD);
	const struct op_task_id reaped = { OP_NONE, OP_NONE };
	op_threads_switch_out(&f.threads, reaped, 0, 11 * PERIOD, false); // Another thread's.
	op_threads_switch_out(&f.threads, reaped, 1, 14 * PERIOD, false);
	op_threads_switch_out(&f.threads, reaped, 1, 20 * PERIOD, false);
	flush(&f, OP_SECOND, OP_FLUSH_COMPLETE);
	EXPECT_EQ(weight_at(&f, ANYWHERE, OP_STATE_RUNNING), 7 * PERIOD);
	EXPECT_EQ(weight_at(&f, ANYWHERE, OP_STATE_SLEEPING), 0);
}

TEST(a_blocked_threads_registers_are_the_last_two_numbers_that_proc_gives)
{
	struct op_look look;
	EXPECT(!op_look_parse((char[]){ "running\n" }, &look));
	for (int i = 0; i < 1000; i++) {
		unsigned long long sp = test_random(), pc = test_random();
		op_autofree char *text = op_format(
			"%s 0x%llx 0x%llx\n", i % 2 ? "-1" : "7 0x1 0x2 0x0 0x4 0x5 0x6", sp, pc);
		op_autofree char *garbled = op_strdup(text);
		EXPECT(op_look_parse(text, &look) && look.sp == sp && look.pc == pc);
		garbled[strlen(garbled) - 2] = 'x';
		EXPECT(!op_look_parse(garbled, &look));
	}
}
