#include "pp/query/spec.h"

#include "libop/base/clock.h"
#include "testsuite/unit/harness.h"

static struct op_error *parse_pair(const char *line, struct op_spec *first, struct op_spec *second)
{
	op_autostrings struct op_strings words = { 0 };
	op_text_split(line, ' ', &words);
	return op_spec_parse_pair(&words, first, second);
}

TEST(words_outside_the_braces_apply_to_both_unless_replaced)
{
	op_scoped(op_spec_free) struct op_spec first = { 0 }, second = { 0 };
	EXPECT_OK(parse_pair("{ cpu:010,0x10 comm:a\\,b } {} cpu:3", &first, &second));
	EXPECT_EQ(first.numbers[OP_TAG_CPU].len, 2);
	EXPECT_EQ(first.numbers[OP_TAG_CPU].at[0], 10);
	EXPECT_EQ(first.numbers[OP_TAG_CPU].at[1], 16);
	EXPECT_STR(first.items[OP_TAG_COMM].at[0], "a,b");
	EXPECT_EQ(second.numbers[OP_TAG_CPU].at[0], 3);
	EXPECT_EQ(second.items[OP_TAG_COMM].len, 0);
}

TEST(braces_must_make_exactly_two_groups)
{
	static const char *const lines[] = { "{ a }",	  "{ a } { b",	 "} a { {}",
					     "{ { a } }", "{} {} { c }", "{ {} }" };
	for (size_t i = 0; i < OP_ARRAY_LEN(lines); i++) {
		op_scoped(op_spec_free) struct op_spec first = { 0 }, second = { 0 };
		EXPECT_ERROR(parse_pair(lines[i], &first, &second),
			     "invalid profile specification");
	}
}

TEST(impossible_times_are_refused)
{
	static const char *const texts[] = { "--1",	   "-",		 "24:00",
					     "1e3",	   "1.",	 "99999999999999999999",
					     "2023-02-30", "1969-01-01", "2023-01-01T10:00junk",
					     "noon" };
	struct op_moment moment;
	for (size_t i = 0; i < OP_ARRAY_LEN(texts); i++)
		EXPECT_ERROR(op_moment_parse(texts[i], &moment), texts[i]);
}

TEST(any_time_that_a_report_prints_reads_back)
{
	for (int i = 0; i < 2000; i++) {
		uint64_t ns = test_random_below(INT32_MAX * OP_SECOND);
		ns -= i % 2 ? ns % OP_SECOND : 0;
		op_autofree char *seconds = op_seconds_text(ns), *date = op_date_text(ns);
		struct op_moment moment;
		EXPECT_OK(op_moment_parse(seconds, &moment));
		EXPECT(moment.kind == OP_MOMENT_FROM_START && moment.ns == ns);
		EXPECT_OK(op_moment_parse(date, &moment));
		EXPECT(moment.kind == OP_MOMENT_SINCE_1970 && moment.ns == ns);
	}
}

TEST(a_random_specification_is_understood_or_explained)
{
	static const char *const pieces[] = {
		" ",  " cpu:", " time:", " mode:", " image:", " { ", " } ",  ",",	  "\\",
		"..", "1",     "0x",	 "all",	   "user",    "-",   "\xff", "2023-11-14"
	};
	for (int i = 0; i < 5000; i++) {
		const char *line = "";
		for (uint64_t n = test_random_below(6); n; n--)
			line = test_format("%s%s", line,
					   pieces[test_random_below(OP_ARRAY_LEN(pieces))]);
		op_scoped(op_spec_free) struct op_spec first = { 0 }, second = { 0 };
		op_auto(op_error) err = parse_pair(test_format("{ %s } {}", line), &first, &second);
		if (err)
			EXPECT(*op_error_message(err));
		else
			EXPECT_EQ(first.numbers[OP_TAG_CPU].len, first.items[OP_TAG_CPU].len);
	}
}
