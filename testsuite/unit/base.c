#include <unistd.h>

#include "libop/base/cursor.h"
#include "libop/base/file.h"
#include "libop/base/options.h"
#include "libop/base/pool.h"
#include "testsuite/unit/harness.h"

TEST(map_agrees_with_an_array_through_inserts_and_removals)
{
	op_automap struct OP_MAP(uint64_t, uint64_t) map = { 0 };
	uint64_t model[500] = { 0 };
	for (int step = 0; step < 50000; step++) {
		uint64_t key = test_random_below(OP_ARRAY_LEN(model));
		if (test_random_below(3)) {
			*op_map_slot(&map, key << 40) += 1;
			model[key]++;
		} else {
			op_map_remove(&map, key << 40);
			model[key] = 0;
		}
		key = test_random_below(OP_ARRAY_LEN(model));
		const uint64_t *found = op_map_find(&map, key << 40);
		EXPECT_EQ(found ? *found : 0, model[key]);
	}
}

TEST(pool_keeps_one_copy_of_each_string)
{
	op_scoped(op_pool_free) struct op_pool pool = { 0 };
	const char *first = op_pool_intern(&pool, "name 7");
	for (int i = 0; i < 10000; i++)
		EXPECT_STR(op_pool_intern(&pool, test_format("name %d", i)),
			   test_format("name %d", i));
	EXPECT(op_pool_intern(&pool, "name 7") == first);
	EXPECT_EQ(pool.strings.len, 10000);
}

TEST(cursor_reads_back_what_a_buffer_wrote)
{
	for (int round = 0; round < 2000; round++) {
		uint64_t value = test_random() >> test_random_below(64);
		size_t width = 1 + test_random_below(8);
		bool big_endian = test_random_below(2);
		op_autovec struct op_buffer out = { 0 };
		op_buffer_uint(&out, value, width, big_endian);
		op_buffer_varint(&out, value);
		op_buffer_string(&out, "end");

		struct op_cursor c = op_cursor_over(out.at, out.len, big_endian);
		EXPECT_EQ(op_cursor_uint(&c, width), value & UINT64_MAX >> (64 - 8 * width));
		EXPECT_EQ(op_cursor_varint(&c), value);
		EXPECT_STR(op_cursor_string(&c), "end");
		EXPECT_OK(op_cursor_error(&c, "record"));
	}
}

TEST(cursor_extends_the_sign_of_a_leb128)
{
	struct op_cursor c = op_cursor_over("\x3f\x40\xff\x00\x80\x7f\x80", 7, false);
	EXPECT_EQ(op_cursor_sleb(&c), 63);
	EXPECT_EQ(op_cursor_sleb(&c), -64);
	EXPECT_EQ(op_cursor_sleb(&c), 127);
	EXPECT_EQ(op_cursor_sleb(&c), -128);
	EXPECT_EQ(op_cursor_sleb(&c), 0);
	EXPECT(c.overrun);
}

TEST(cursor_remembers_an_overrun)
{
	struct op_cursor c = op_cursor_over("\1\2\3", 3, true);
	c.name = "input";
	EXPECT_EQ(op_cursor_u16(&c), 0x0102);
	EXPECT_EQ(op_cursor_u32(&c), 0);
	EXPECT_EQ(op_cursor_u8(&c), 0);
	EXPECT_ERROR(op_cursor_error(&c, "header"), "input: header is cut short at byte 2");
}

TEST(lines_hide_a_bom_carriage_returns_and_a_missing_newline)
{
	char text[] = "\xef\xbb\xbf"
		      "one\r\n\r\nthree";
	struct op_lines lines = op_lines_of(text);
	EXPECT_STR(op_lines_next(&lines), "one");
	EXPECT_STR(op_lines_next(&lines), "");
	EXPECT_STR(op_lines_next(&lines), "three");
	EXPECT_EQ(lines.number, 3);
	EXPECT_STR(op_lines_next(&lines), NULL);
}

TEST(numbers_are_parsed_whole_or_refused)
{
	uint64_t value = 0;
	EXPECT(op_parse_u64("0x10", 0, &value) && value == 16);
	EXPECT(op_parse_size("3MiB", &value) && value == 3 << 20);
	static const char *const bad[] = {
		"", "-1", " 1", "1x", "18446744073709551616", "99999999999T"
	};
	for (size_t i = 0; i < OP_ARRAY_LEN(bad); i++)
		EXPECT(!op_parse_u64(bad[i], 10, &value) && !op_parse_size(bad[i], &value));

	op_autovec struct op_u32s ids = { 0 };
	EXPECT(op_parse_ranges("0,2-4", 9, &ids) && ids.len == 4 && ids.at[3] == 4);
	EXPECT(!op_parse_ranges("3-2", 9, &ids) && !op_parse_ranges("1-10", 9, &ids));
}

TEST(printable_text_is_utf8_without_control_characters)
{
	op_autofree char *known = op_text_printable("a\033[2J\xff \xc3\xa9\n", "");
	EXPECT_STR(known, "a\\x1b[2J\\xff \xc3\xa9\\x0a");
	for (int round = 0; round < 2000; round++) {
		char noise[16] = { 0 };
		for (size_t i = 0; i < sizeof(noise) - 1; i++)
			noise[i] = (char)test_random();
		op_autofree char *safe = op_text_printable(noise, "");
		for (const char *at = safe; *at; at += op_utf8_length(at))
			EXPECT(op_utf8_length(at) && (uint8_t)*at >= ' ');
	}
}

TEST(removing_a_tree_follows_no_link)
{
	const char *kept = test_write_file(test_tmpdir(), "outside/kept", "");
	const char *tree = test_format("%s/tree", test_tmpdir());
	test_write_file(tree, "a/b", "");
	EXPECT_EQ(symlink("../outside", test_format("%s/link", tree)), 0);
	EXPECT_OK(op_tree_remove(tree));
	EXPECT(op_path_exists(kept) && !op_path_exists(tree));
}

TEST(an_abbreviation_keeps_the_meaning_of_the_release_that_first_took_it)
{
	int max_size = 0, metrics = 0;
	const struct poptOption table[] = {
		{ "metrics", 0, POPT_ARG_NONE, &metrics, 0, "", NULL },
		{ "max-size", 0, POPT_ARG_NONE, &max_size, 0, "", NULL },
		POPT_TABLEEND,
	};
	const char *argv[] = { "operf", "--m" };
	op_scoped(op_command_line_free) struct op_command_line line = {
		.table = table,
		.getopt_names = (const char *const[]){ "callgraph", "", "max-size", NULL },
	};
	EXPECT_OK(op_options_parse(OP_ARRAY_LEN(argv), argv, &line));
	EXPECT(max_size && !metrics);
}

TEST(an_abbreviation_means_the_legacy_option)
{
	int callgraph = 0;
	const char *cgroup = NULL;
	const struct poptOption table[] = {
		{ "callgraph", 'g', POPT_ARG_NONE, &callgraph, 0, "", NULL },
		{ "cgroup", 0, POPT_ARG_STRING, &cgroup, 0, "", NULL },
		POPT_TABLEEND,
	};
	const char *argv[] = { "operf", "--c", "--cg", "--c", "ls", "--cg" };
	op_scoped(op_command_line_free) struct op_command_line line = {
		.table = table,
		.getopt_names = (const char *const[]){ "callgraph", NULL },
	};
	EXPECT_OK(op_options_parse(OP_ARRAY_LEN(argv), argv, &line));
	EXPECT(callgraph);
	EXPECT_STR(cgroup, "--c");
	EXPECT_EQ(line.operands.len, 2);
	EXPECT_STR(line.operands.at[1], "--cg");
}
