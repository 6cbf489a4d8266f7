// The quick ways of searching and printing must give what the plain ones give.
#include <stdio.h>

#include "libop/base/text.h"
#include "pp/format/heading.h"
#include "pp/symbol/spans.h"
#include "testsuite/unit/harness.h"

TEST(a_guided_search_finds_the_span_that_a_plain_one_finds)
{
	for (int round = 0; round < 300; round++) {
		op_autovec struct op_spans spans = { 0 };
		unsigned shift = (unsigned)test_random_below(64);
		for (size_t i = 0, len = test_random_below(40); i < len; i++) {
			uint64_t start = test_random() >> shift;
			op_spans_add(&spans, start, op_span_end(start, test_random() >> shift >> 3),
				     i);
		}
		op_spans_index(&spans);
		struct op_span_guide guide = { 0 };
		op_span_guide_build(&guide, &spans);
		EXPECT(guide.firsts.len <= spans.len + 2);
		op_each(span, &spans) {
			const uint64_t tried[] = { span->start - 1, span->start,
						   span->end - 1,   span->end,
						   UINT64_MAX,	    test_random() >> shift };
			for (size_t i = 0; i < OP_ARRAY_LEN(tried); i++)
				EXPECT_EQ(op_spans_find_guided(&spans, &guide, tried[i]),
					  op_spans_find(&spans, tried[i]));
		}
		op_vec_free(&guide.firsts);
	}
}

TEST(small_percentages_have_the_exponent_that_printf_gives)
{
	for (int round = 0; round < 20000; round++) {
		// Few digits give ties, and values that round up to the next power of ten.
		double percent = (double)(1 + test_random_below(1000)) / 1e6;
		for (uint64_t tenths = test_random_below(9); tenths; tenths--)
			percent /= 10;
		char want[16];
		snprintf(want, sizeof(want), "%7.1e", percent);
		struct op_percent got = op_percent_text(percent, false);
		EXPECT_STR(got.text, want);
	}
}

TEST(a_byte_that_is_not_printable_is_escaped_wherever_it_is)
{
	for (int byte = 1; byte <= UINT8_MAX; byte++) {
		for (int at = 0; at < 19; at++) {
			char text[] = " ~ ~ ~ ~~ ~ ~ ~ ~ ~";
			text[at] = (char)byte;
			op_autofree char *escaped =
				op_format("%.*s\\x%02x%s", at, text, byte, text + at + 1);
			op_autofree char *got = op_text_printable(text, "");
			EXPECT_STR(got, byte >= ' ' && byte <= '~' ? text : escaped);
		}
	}
}

TEST(percentages_are_rounded_as_printf_rounds_them)
{
	for (int round = 0; round < 20000; round++) {
		// Powers of two give ties.
		uint64_t whole = round % 2 ? 2 + test_random_below(50000) : 128U << round % 9;
		double percent = 100.0 * (double)(1 + test_random_below(whole - 1)) / (double)whole;
		char want[16];
		snprintf(want, sizeof(want), "%7.4f", percent);
		struct op_percent got = op_percent_text(percent, false);
		EXPECT_STR(got.text, want);
	}
}
