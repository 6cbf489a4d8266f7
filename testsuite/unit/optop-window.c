// optop's window of recent seconds.
#include "pp/optop/window.h"

#include "libop/base/clock.h"
#include "testsuite/unit/harness.h"

#define START (1700000000 * OP_SECOND)

// One CPU was busy in @stack for the second that ends at @end.
static void add_second(struct op_window *window, uint32_t stack, uint64_t end)
{
	op_window_add(window, (struct op_count){ 1, OP_SECOND, stack },
		      (struct op_slice){ end - OP_SECOND, end }, end);
}

static uint64_t percent_of_a_cpu(const struct op_window *window, uint32_t stack, uint64_t now)
{
	op_autovec struct op_counts counts = { 0 };
	uint64_t time = op_window_recent(window, now, &counts), weight = 0;
	op_each(count, &counts)
		weight += count->stack == stack ? count->weight : 0;
	return 100 * weight / time;
}

TEST(a_steady_load_has_its_true_rate_from_the_first_second)
{
	op_scoped(op_window_free) struct op_window window = { START + OP_SECOND };
	for (uint64_t now = START + OP_SECOND; now < START + 30 * OP_SECOND; now += OP_SECOND) {
		add_second(&window, 0, now);
		op_window_expire(&window, now);
		EXPECT_EQ(percent_of_a_cpu(&window, 0, now + OP_SECOND / 2), 100);
	}
	EXPECT_EQ(window.recent.len, OP_WINDOW_SECONDS);
}

TEST(recent_seconds_weigh_most_and_silence_empties_the_window)
{
	op_scoped(op_window_free) struct op_window window = { START };
	uint64_t now = START;
	for (int i = 0; i < 22; i++)
		add_second(&window, i >= 20, now += OP_SECOND);
	EXPECT_EQ(percent_of_a_cpu(&window, 1, now), 51);
	EXPECT_EQ(percent_of_a_cpu(&window, 1, now + 4 * OP_SECOND), 25);
	op_window_expire(&window, now + 12 * OP_SECOND);
	EXPECT_EQ(window.recent.len, 0);

	op_autovec struct op_counts all = { 0 };
	EXPECT_EQ(op_window_all(&window, &all), 22 * OP_SECOND);
	EXPECT_EQ(all.at[0].weight, 20 * OP_SECOND);
}

TEST(moving_a_window_keeps_only_the_recent_stacks)
{
	op_scoped(op_profile_free) struct op_profile from = { 0 }, to = { 0 };
	uint32_t origin = op_profile_add_origin(&from, (struct op_origin){ "host" });
	op_profile_add_event(&from, (struct op_event){ .name = "TIMER", .origin = origin });
	op_profile_add_task(&from, (struct op_task){ .app = OP_NONE, .origin = origin });
	uint32_t image = op_profile_add_image(&from, (struct op_image){ .name = "/bin/app" });
	op_scoped(op_window_free) struct op_window window = { START };
	uint64_t now = START;
	for (uint64_t offset = 0; offset < 100; offset++)
		add_second(&window,
			   op_profile_add_frame(&from, (struct op_frame){ offset, image, OP_NONE }),
			   now += OP_SECOND);
	op_window_expire(&window, now);
	op_window_move(&window, &from, &to);
	EXPECT_EQ(to.frames.len, OP_WINDOW_SECONDS);
	EXPECT_EQ(op_profile_frame(&to, op_vec_last(&window.recent)->count.stack)->offset, 99);
	op_autovec struct op_counts all = { 0 };
	EXPECT_EQ(op_window_all(&window, &all), OP_WINDOW_SECONDS * OP_SECOND);
}
