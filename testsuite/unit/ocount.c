// ocount's report on made-up readings: software events are never multiplexed.
#include "libop/base/clock.h"
#include "testsuite/unit/harness.h"
#include "utils/ocount/report.h"

static const char *printed(struct row *rows, size_t count, uint64_t longest)
{
	const struct counters counters = { .rows = { rows, count }, .longest = longest };
	const struct target target = { TARGET_THREADS, (char *)"them", .separate = true };
	op_autofree char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	report_print(&(struct report){ &counters, &target }, out);
	fclose(out);
	return test_format("%s", text);
}

TEST(multiplexed_counts_are_scaled_and_say_so)
{
	struct row rows[] = {
		{ "HALF", 7, { 1000002, 1000, 500 } },
		{ "BIG", 7, { 300, 1000, 250 }, .some_cores = true },
		{ "NEVER", 7, { 0, 1000, 0 } },
	};
	EXPECT_STR(printed(rows, 3, 1500 * OP_MILLISECOND),
		   "\nEvents were actively counted for 1.5 seconds.\n"
		   "Event counts (scaled) for them:\n"
		   "\tEvent         Task ID   Count                    % time counted\n"
		   "\tHALF          7         2,000,004                50.00\n"
		   "\tBIG           7         300                      25.00\n"
		   "\tNEVER         7         0                        Event not counted\n");
}

TEST(a_gap_of_under_one_percent_is_not_scaled)
{
	struct row row = { "MOST", 7, { 999, 1000, 995 } };
	const char *text = printed(&row, 1, 125 * OP_SECOND);
	EXPECT_CONTAINS(text, "for  2 minutes and 5 seconds.\nEvent counts (actual)");
	EXPECT_CONTAINS(text, " 999 ");
}
