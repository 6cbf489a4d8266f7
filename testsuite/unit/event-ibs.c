#include "libop/base/buffer.h"
#include "libop/event/ibs.h"
#include "testsuite/unit/harness.h"

#define B(n) (UINT64_C(1) << (n))
#define LATENCY(n) ((uint64_t)(n) << 32)
#define MISSED_LOAD (B(0) | B(7) | LATENCY(200))

// Processors, as FAMILY << 8 | MODEL.
enum {
	K10 = 0x1002,
	BOBCAT = 0x1401,
	BULLDOZER = 0x1501,
	ZEN2 = 0x1731,
	MILAN = 0x1901,
	VERMEER = 0x1921,
	ZEN4 = 0x1911,
	ZEN5 = 0x1a02
};

// Every event that the registers add to, by code, with the amount if that is not 1.
static const char *derive(enum op_ibs_unit unit, uint32_t cpu, const uint64_t *registers,
			  size_t count)
{
	op_autovec struct op_buffer raw = { 0 };
	op_autovec struct op_buffer out = { 0 };
	op_buffer_uint(&raw, 0x1f, 4, false);
	for (size_t i = 0; i < count; i++)
		op_buffer_uint(&raw, registers[i], 8, false);
	struct op_ibs_sample sample =
		op_ibs_decode(unit, op_cursor_over(raw.at, raw.len, false), cpu >> 8, cpu & 0xff);
	const struct op_ibs_event *event;
	for (size_t i = 0; (event = op_ibs_event_at(i)); i++) {
		unsigned value = (unsigned)op_ibs_value(&sample, event->code);
		if (value)
			op_buffer_printf(&out, value == 1 ? " %03x" : " %03x=%u",
					 event->code & 0xfff, value);
	}
	return test_format("%s", op_text_trim(op_buffer_text(&out)));
}

static const char *fetch(uint32_t cpu, uint64_t control)
{
	return derive(OP_IBS_FETCH, cpu, (uint64_t[]){ control, 0x401000, 0 }, 3);
}

static const char *op(uint32_t cpu, uint64_t data, uint64_t data2, uint64_t data3)
{
	return derive(OP_IBS_OP, cpu, (uint64_t[]){ 0, 0x401000, data, data2, data3, 0, 0 }, 7);
}

// The northbridge events of a load that missed.
static const char *miss(uint32_t cpu, uint64_t data2)
{
	return op_text_after(op(cpu, 0, data2, MISSED_LOAD), "100 200 201 206 219=200 ");
}

TEST(ibs_fetch_events)
{
	EXPECT_STR(fetch(K10, 0), "000 001 002 004");
	EXPECT_STR(fetch(K10, B(50) | B(52) | LATENCY(7)), "000 002 003 005 009 00a 00e=7");
	EXPECT_STR(fetch(K10, B(50) | B(51) | B(52) | B(53) | B(55)), "000 002 003 006 008 00b");
	EXPECT_STR(fetch(K10, B(55) | B(56)), "000 002 004 007");
	EXPECT_STR(fetch(K10, B(52) | B(54)), "000 002 004 005");
}

TEST(ibs_branch_and_timing_events)
{
	EXPECT_STR(op(K10, 30 << 16 | 4, 0, 0), "100 101=30 102=4");
	EXPECT_STR(op(K10, B(37), 0, 0), "100 103");
	EXPECT_STR(op(K10, B(37) | B(36) | B(35), 0, 0), "100 103 104 105 106");
	EXPECT_STR(op(K10, B(37) | B(34) | B(33), 0, 0), "100 103 107");
	EXPECT_STR(op(K10, B(37) | B(34) | B(36), 0, 0), "100 103 104 107 108");
	EXPECT_STR(op(K10, B(32) | B(36) | B(35), 0, 0), "100 109");
	EXPECT_STR(op(K10, B(38), 0, 0), "100");
	EXPECT_STR(op(BULLDOZER, B(38) | B(37), 0, B(0)), "");
}

TEST(ibs_load_and_store_events)
{
	uint64_t load = B(0) | B(17);
	EXPECT_STR(op(K10, 0, 0, B(17) | B(8)), "100");
	EXPECT_STR(op(K10, 0, 0, load), "100 200 201 203 207 211");
	EXPECT_STR(op(K10, 0, 0, load | B(4)), "100 200 201 203 207 212");
	EXPECT_STR(op(K10, 0, 0, load | B(5)), "100 200 201 203 207 213");
	EXPECT_STR(op(K10, 0, 0, load | B(2)), "100 200 201 204 207 215");
	EXPECT_STR(op(K10, 0, 0, load | B(2) | B(6)), "100 200 201 204 207 216");
	EXPECT_STR(op(K10, 0, 0, load | B(2) | B(19)), "100 200 201 204 207 217");
	EXPECT_STR(op(K10, 0, 0, load | B(2) | B(3)), "100 200 201 205 207");
	EXPECT_STR(op(K10, 0, 0, B(0) | B(8) | B(9) | B(11) | B(12)),
		   "100 200 201 207 208 209 20b 20c");
	EXPECT_STR(op(K10, 0, 0, B(1) | B(10) | B(11) | B(13) | B(15)),
		   "100 200 202 207 20a 20e 20f");
	EXPECT_STR(op(K10, 0, 3, B(1) | B(7) | B(14) | B(16) | LATENCY(9)),
		   "100 200 202 206 20d 210");
	EXPECT_STR(op(K10, 0, 0, MISSED_LOAD), "100 200 201 206 219=200");
}

TEST(ibs_northbridge_events)
{
	EXPECT_STR(miss(K10, 1), "240 242 24b=200");
	EXPECT_STR(miss(K10, 2), "240 243 249 24b=200");
	EXPECT_STR(miss(K10, 2 | B(4) | B(5)), "241 244 24a 24c=200");
	EXPECT_STR(miss(K10, 3), "240 245 24b=200");
	EXPECT_STR(miss(K10, 3 | B(4)), "241 246 24c=200");
	EXPECT_STR(miss(K10, 7), "240 247 24b=200");
	EXPECT_STR(miss(K10, 7 | B(4)), "241 248 24c=200");
	EXPECT_STR(miss(BOBCAT, 3 | B(4)), "240 245 24b=200");
}

TEST(ibs_data_sources_on_zen)
{
	EXPECT_STR(miss(ZEN2, 2), "240 243 249 24b=200");
	EXPECT_STR(miss(ZEN2, 4), "241 244 24c=200");
	EXPECT_STR(miss(VERMEER, 2 | B(5)), "240 243 24b=200");
	EXPECT_STR(miss(ZEN4, 1), "240 242 24b=200");
	EXPECT_STR(miss(ZEN4, 5 | B(4)), "241 244 24c=200");
	EXPECT_STR(miss(ZEN4, B(6)), "240 247 24b=200"); // Source 8.
}

TEST(ibs_on_zen_drops_what_is_reserved_or_wrong)
{
	EXPECT_STR(op(ZEN2, B(32), 0, B(0) | B(9) | B(11) | B(16)), "100 200 201 207");
	EXPECT_STR(op(ZEN2, 0, 3, MISSED_LOAD | B(14)), "100 200 201 20d");
	EXPECT_STR(op(ZEN2, 0, 0, B(0) | B(14)), "100 200 201 20d");
	EXPECT_STR(op(MILAN, 0, 3, MISSED_LOAD | B(21)), "100 200 201 206 219=200");
	EXPECT_STR(op(ZEN5, 0, 0, B(0) | B(17) | B(2) | B(4) | B(19)), "100 200 201 204 207 216");
	EXPECT_STR(fetch(MILAN, B(50) | B(51) | B(52) | B(53)), "000 002 003 005");
	EXPECT_STR(fetch(MILAN, B(50) | B(52) | B(54)), "000 002 003 005 00b");
	EXPECT_STR(derive(OP_IBS_FETCH, MILAN, (uint64_t[]){ B(50), 0, 0 }, 3), "");
}

static const char *meaningless_on(uint32_t cpu)
{
	op_autovec struct op_buffer out = { 0 };
	const struct op_ibs_event *event;
	for (size_t i = 0; (event = op_ibs_event_at(i)); i++)
		if (!op_ibs_is_valid(event->code, cpu >> 8, cpu & 0xff))
			op_buffer_printf(&out, " %03x", event->code & 0xfff);
	return test_format("%s", op_text_trim(op_buffer_text(&out)));
}

TEST(ibs_events_without_a_meaning)
{
	EXPECT_STR(meaningless_on(K10), "");
	EXPECT_STR(meaningless_on(BULLDOZER), "");
	EXPECT_STR(meaningless_on(BOBCAT), "209 20a 20c 213 217 241 244 246 248 249 24a 24c");
	EXPECT_STR(meaningless_on(ZEN2), "109 209 20a 20b 20c 210 242");
	EXPECT_STR(meaningless_on(MILAN), "008 009 109 209 20a 20b 20c 210 242 249 24a");
	EXPECT_STR(meaningless_on(ZEN4), "109 209 20a 20b 20c 210");
}

TEST(ibs_sample_that_is_cut_short_counts_for_nothing)
{
	for (int round = 0; round < 200; round++) {
		uint64_t r[] = { test_random(), test_random(), test_random(), test_random() };
		uint32_t cpu = (uint32_t)test_random_below(0x2000);
		EXPECT_STR(derive(OP_IBS_OP, cpu, r, test_random_below(5)), "");
		EXPECT_STR(derive(OP_IBS_FETCH, cpu, r, test_random_below(2)), "");
	}
}

TEST(ibs_table_and_code_name_the_same_events)
{
	char *root = (char *)test_source("events");
	op_scoped(op_event_table_free) struct op_event_table table = { 0 };
	EXPECT_OK(op_event_table_load(&(struct op_strings){ &root, 1 }, "x86-64/ibs", &table));
	EXPECT(table.events.len == 60 && !op_ibs_event_at(60));
	for (size_t i = 0; i < table.events.len; i++) {
		EXPECT_STR(op_ibs_event_at(i)->name, table.events.at[i].name);
		EXPECT_EQ(op_ibs_event_at(i)->code, table.events.at[i].code);
		EXPECT_EQ(op_ibs_event_at(i)->unit, table.events.at[i].ibs);
	}
}
