#include "libop/image/jit.h"

#include <fcntl.h>
#include <unistd.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/image/jitdump.h"
#include "testsuite/unit/harness.h"

static struct op_jit_budget budget = { OP_JIT_BUDGET };

static bool big_endian;

// The runtime has written @size bytes so far.
static struct op_error *update(struct op_jit *jit, const void *data, size_t size)
{
	op_autoclose int fd = open(test_tmpdir(), O_TMPFILE | O_RDWR, 0600);
	EXPECT_OK(op_fd_write(fd, "jit", data, size));
	return op_jit_update(jit, fd, "jit");
}

static const char *name_at(struct op_jit *jit, uint64_t address, uint64_t time)
{
	struct op_jit_function function;
	return op_jit_find(jit, address, time, &function) ? function.name : NULL;
}

static void put(struct op_buffer *out, size_t width, const uint64_t *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		op_buffer_uint(out, values[i], width, big_endian);
}
#define PUT(out, width, ...) \
	put(out, width, (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }) / 8)

static void put_header(struct op_buffer *out, uint64_t flags)
{
	PUT(out, 4, OP_JITDUMP_MAGIC, 1, 40, 0, 0, 1);
	PUT(out, 8, 0, flags);
}

static void put_load(struct op_buffer *out, uint64_t time, uint64_t start, uint64_t size,
		     const char *name)
{
	PUT(out, 4, OP_JITDUMP_LOAD, 56 + strlen(name) + 1);
	PUT(out, 8, time, 0, start, start, size, 0);
	op_buffer_string(out, name);
}

static void put_move(struct op_buffer *out, uint64_t time, uint64_t from, uint64_t to,
		     uint64_t size)
{
	PUT(out, 4, OP_JITDUMP_MOVE, 64);
	PUT(out, 8, time, 0, to, from, to, size, 0);
}

static void put_two_lines_at(struct op_buffer *out, uint64_t start, uint64_t first)
{
	PUT(out, 4, OP_JITDUMP_LINES, 32 + 2 * 21);
	PUT(out, 8, 0, start, 2);
	for (uint64_t i = 0; i < 2; i++) {
		PUT(out, 8, first + 4 * i);
		PUT(out, 4, 10 + i, 0);
		op_buffer_string(out, "a.js");
	}
}

static void put_two_lines(struct op_buffer *out, uint64_t start)
{
	put_two_lines_at(out, start, start + 4);
}

TEST(lines_of_v8_are_moved_back_by_the_elf_header_that_it_allows_for)
{
	static const struct {
		uint32_t padding, written, meant;
	} cases[] = { { 0xdeadbeef, 68, 4 }, { 0, 68, 68 }, { 0xdeadbeef, 4, 4 } };
	for (size_t i = 0; i < OP_ARRAY_LEN(cases); i++) {
		op_autovec struct op_buffer dump = { 0 };
		PUT(&dump, 4, OP_JITDUMP_MAGIC, 1, 40, 0, cases[i].padding, 1);
		PUT(&dump, 8, 0, 0);
		put_two_lines_at(&dump, 0x1000, 0x1000 + cases[i].written);
		put_load(&dump, 0, 0x1000, 128, "f");
		op_auto(op_jit) jit = op_jit_new(OP_JIT_DUMP, &budget);
		EXPECT_OK(update(jit, dump.at, dump.len));
		struct op_jit_function found;
		EXPECT(op_jit_find(jit, 0x1000 + cases[i].meant, 1, &found));
		EXPECT_EQ(found.line, 10);
		EXPECT_EQ(found.line_start, 0x1000 + cases[i].meant);
	}
}

TEST(a_file_name_that_v8_had_freed_is_taken_from_the_functions_name)
{
	static const char garbled[] = "\x8e\xda\3\0\0\0\0\0"
				      "dir/a.js";
	static const struct {
		const char *function, *file;
	} cases[] = { { "JS:*get x /the top dir/a.js:1:11", NULL },
		      { "JS:*get x /my top/dir/a.js:1:11", "/my top/dir/a.js" } };
	for (size_t i = 0; i < OP_ARRAY_LEN(cases); i++) {
		op_autovec struct op_buffer dump = { 0 };
		PUT(&dump, 4, OP_JITDUMP_MAGIC, 1, 40, 0, 0xdeadbeef, 1);
		PUT(&dump, 8, 0, 0);
		PUT(&dump, 4, OP_JITDUMP_LINES, 32 + 8 * (16 + sizeof(garbled)));
		PUT(&dump, 8, 0, 0x1000, 8);
		for (uint64_t entry = 0; entry < 8; entry++) {
			PUT(&dump, 8, 0x1040 + 4 * entry);
			PUT(&dump, 4, 10 + entry, 0);
			op_buffer_add(&dump, garbled, sizeof(garbled));
		}
		put_load(&dump, 0, 0x1000, 128, cases[i].function);
		op_auto(op_jit) jit = op_jit_new(OP_JIT_DUMP, &budget);
		EXPECT_OK(update(jit, dump.at, dump.len));
		struct op_jit_function found;
		EXPECT(op_jit_find(jit, 0x1009, 1, &found));
		EXPECT_STR(found.file, cases[i].file);
		EXPECT_EQ(found.line, cases[i].file ? 12 : 0);
	}
}

TEST(a_perf_map_is_read_as_it_grows)
{
	const char *map = "1000 10 JS:*fib a.js:1\r\nnonsense\n0x2000 0x8 second\n1008 10 later\n";
	op_auto(op_jit) jit = op_jit_new(OP_JIT_PERF_MAP, &budget);
	EXPECT_OK(update(jit, map, strlen(map) - 3));
	EXPECT_STR(name_at(jit, 0x100f, 5), "JS:*fib a.js:1");
	EXPECT_STR(name_at(jit, 0x1010, 5), NULL);
	EXPECT_STR(name_at(jit, 0x2007, 5), "second");
	EXPECT_OK(update(jit, map, strlen(map)));
	EXPECT_STR(name_at(jit, 0x100f, 5), "later");
}

static int map_file(const char *text)
{
	const char *folder = test_tmpdir();
	test_write_file(folder, "map", text);
	return open(test_format("%s/map", folder), O_RDONLY);
}

TEST(a_last_line_without_a_newline_counts_once_its_writer_has_gone)
{
	op_auto(op_jit) jit = op_jit_new(OP_JIT_PERF_MAP, &budget);
	op_autoclose int fd = map_file("1000 10 first\n2000 10 last");
	struct op_jit_function function;
	EXPECT_OK(op_jit_update(jit, fd, "map"));
	EXPECT(!op_jit_find(jit, 0x2000, 1, &function));
	EXPECT_OK(op_jit_update_to_end(jit, fd, "map"));
	EXPECT(op_jit_find(jit, 0x2000, 1, &function));
	EXPECT_STR(function.name, "last");
}

TEST(all_files_share_one_budget_and_give_it_back)
{
	op_autovec struct op_buffer text = { 0 };
	for (unsigned i = 1; i <= 20000; i++)
		op_buffer_printf(&text, "%x 10 function_%u\n", i * 16, i);
	op_autofree char *lines = op_buffer_steal_text(&text);
	op_autoclose int fd = map_file(lines);
	struct op_jit_budget small = { 8 << 20 };
	struct op_jit *files[20];
	size_t refused = 0;
	for (size_t i = 0; i < OP_ARRAY_LEN(files); i++) {
		files[i] = op_jit_new(OP_JIT_PERF_MAP, &small);
		op_auto(op_error) err = op_jit_update(files[i], fd, "map");
		refused += err != NULL;
		EXPECT(i || !err);
	}
	EXPECT(refused >= 10 && small.used <= small.limit + small.limit / 8);
	for (size_t i = 0; i < OP_ARRAY_LEN(files); i++)
		op_jit_free(files[i]);
	EXPECT_EQ(small.used, 0);
}

TEST(a_jitdump_names_a_reused_address_by_time)
{
	for (int order = 0; order < 2; order++) {
		big_endian = order;
		op_autovec struct op_buffer dump = { 0 };
		put_header(&dump, 0);
		put_load(&dump, 10 * OP_SECOND, 0x1000, 16, "first");
		put_load(&dump, 20 * OP_SECOND, 0x1000, 16, "second");
		put_move(&dump, 30 * OP_SECOND, 0x1000, 0x5000, 16);
		put_move(&dump, 40 * OP_SECOND, 0x5000, 0, 0);
		op_auto(op_jit) jit = op_jit_new(OP_JIT_DUMP, &budget);
		for (size_t size = 0; size <= dump.len; size++)
			EXPECT_OK(update(jit, dump.at, size));
		EXPECT_STR(name_at(jit, 0x1000, 5 * OP_SECOND), NULL);
		EXPECT_STR(name_at(jit, 0x1000, 10 * OP_SECOND - 1), "first");
		EXPECT_STR(name_at(jit, 0x1000, 20 * OP_SECOND - 1), "first");
		EXPECT_STR(name_at(jit, 0x1000, 20 * OP_SECOND), "second");
		EXPECT_STR(name_at(jit, 0x1000, 35 * OP_SECOND), NULL);
		EXPECT_STR(name_at(jit, 0x500f, 35 * OP_SECOND), "second");
		EXPECT_STR(name_at(jit, 0x500f, 45 * OP_SECOND), NULL);
	}
}

TEST(a_jitdump_on_another_clock_gives_the_latest_function)
{
	op_autovec struct op_buffer dump = { 0 };
	put_header(&dump, OP_JITDUMP_CPU_TIMES);
	put_load(&dump, 10, 0x1000, 16, "first");
	put_load(&dump, 20, 0x1000, 16, "second");
	op_auto(op_jit) jit = op_jit_new(OP_JIT_DUMP, &budget);
	EXPECT_OK(update(jit, dump.at, dump.len));
	EXPECT_STR(name_at(jit, 0x1000, 15), "second");
}

TEST(a_function_announced_again_with_lines_is_one_function)
{
	op_autovec struct op_buffer dump = { 0 };
	put_header(&dump, 0);
	put_load(&dump, 10, 0x1000, 16, "f");
	put_two_lines(&dump, 0x1000);
	put_load(&dump, 20, 0x1000, 16, "f");
	op_auto(op_jit) jit = op_jit_new(OP_JIT_DUMP, &budget);
	EXPECT_OK(update(jit, dump.at, dump.len));
	struct op_jit_function f;
	EXPECT(op_jit_find(jit, 0x1003, 30, &f) && !f.file && f.generation == 0);
	EXPECT(op_jit_find(jit, 0x1007, 15, &f) && f.line == 10 && f.line_size == 4);
	EXPECT(op_jit_find(jit, 0x1008, 30, &f) && f.line == 11 && f.line_size == 8);
	EXPECT_EQ(f.line_start, 0x1008);
	EXPECT_STR(f.file, "a.js");
}

TEST(overlapping_functions_agree_with_a_plain_search)
{
	struct op_jit_function all[300];
	op_autovec struct op_buffer dump = { 0 };
	put_header(&dump, 0);
	for (size_t i = 0; i < OP_ARRAY_LEN(all); i++)
		put_load(&dump, (i + 1) * 2 * OP_SECOND, all[i].start = test_random_below(60000),
			 all[i].size = 1 + test_random_below(i % 10 ? 300 : 10000),
			 test_format("%zu", i));
	op_auto(op_jit) jit = op_jit_new(OP_JIT_DUMP, &budget);
	EXPECT_OK(update(jit, dump.at, dump.len));
	for (size_t i = 0; i < OP_ARRAY_LEN(all); i++) {
		uint64_t time = (i + 1) * 2 * OP_SECOND, address = test_random_below(60000);
		EXPECT(op_jit_find(jit, all[i].start, time, &all[i]));
		const char *latest = NULL;
		uint32_t generation = 0;
		for (size_t k = 0; k <= i; k++) {
			if (address - all[k].start < all[k].size)
				latest = test_format("%zu", k);
			if (k < i && all[k].start < all[i].start + all[i].size &&
			    all[i].start < all[k].start + all[k].size)
				generation = OP_MAX(generation, all[k].generation + 1);
		}
		EXPECT_STR(name_at(jit, address, time), latest);
		EXPECT_EQ(all[i].generation, generation);
	}
}

TEST(garbled_jit_files_give_only_functions_that_hold_the_address)
{
	op_auto(op_jit) wrong = op_jit_new(OP_JIT_DUMP, &budget);
	EXPECT_ERROR(update(wrong, test_format("%50s", "text"), 50), "jit: not a jitdump file");
	for (int round = 0; round < 600; round++) {
		op_autovec struct op_buffer file = { 0 };
		if (round % 4) {
			put_header(&file, 0);
			put_two_lines(&file, 0x1000);
			put_load(&file, 10, 0x1000, 16, "f");
			put_move(&file, 20, 0x1000, 0x1008, 16);
		} else {
			op_buffer_printf(&file, "1000 10 f\nffffffffffffffff 10 g\n1008 10 h\n");
		}
		for (int i = 0; i < 3; i++)
			file.at[test_random_below(file.len)] =
				(uint8_t)test_random_below(i ? 256 : 2);
		op_auto(op_jit) jit =
			op_jit_new(round % 4 ? OP_JIT_DUMP : OP_JIT_PERF_MAP, &budget);
		op_error_free(update(jit, file.at, file.len));
		struct op_jit_function f;
		if (op_jit_find(jit, 0x100c, 15, &f))
			EXPECT(0x100c - f.start < f.size && *f.name && f.line_size <= f.size);
	}
}
