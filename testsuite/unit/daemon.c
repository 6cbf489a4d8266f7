// The sampler's parts, in states that a running kernel seldom puts them in.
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
