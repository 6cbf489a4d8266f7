// When the sampler wakes.
#include "daemon/source/pace.h"

#include "libop/base/clock.h"
#include "testsuite/unit/harness.h"

static uint64_t sleep_after(struct op_pace *pace, enum op_activity activity, unsigned times)
{
	while (times--)
		op_pace_update(pace, activity);
	return pace->sleep / OP_MILLISECOND;
}

TEST(after_a_new_program_the_sampler_backs_off_by_degrees)
{
	struct op_pace pace = { 0 };
	EXPECT_EQ(sleep_after(&pace, OP_ACTIVITY_URGENT, 1), 20);
	EXPECT(pace.wakeups_off);
	EXPECT_EQ(sleep_after(&pace, OP_ACTIVITY_NONE, 1), 80);
	EXPECT(!pace.wakeups_off);
	EXPECT_EQ(sleep_after(&pace, OP_ACTIVITY_NONE, 100), 1000);
}

TEST(familiar_programs_wake_it_less_until_a_new_one_comes)
{
	struct op_pace pace = { 0 };
	EXPECT_EQ(sleep_after(&pace, OP_ACTIVITY_ROUTINE, 7), 20);
	EXPECT_EQ(sleep_after(&pace, OP_ACTIVITY_ROUTINE, 100), 100);
	EXPECT_EQ(sleep_after(&pace, OP_ACTIVITY_NONE, 1), 1000);
	EXPECT(!pace.wakeups_off); // So the first program after a lull is still opened at once.
	EXPECT_EQ(sleep_after(&pace, OP_ACTIVITY_URGENT, 1), 20);
	EXPECT_EQ(sleep_after(&pace, OP_ACTIVITY_ROUTINE, 1), 20);
}
