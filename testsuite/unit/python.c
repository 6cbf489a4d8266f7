// CPython's frames, from a made-up Python 3.11; and its line tables.
#include "libop/runtime/python/lines.h"
#include "testsuite/unit/harness.h"
#include "testsuite/unit/made-up-process.h"

#define PYTHON_3_11 0x030b02f0
#define CODE_SIZE 184
#define COMPACT_ASCII 0x64
#define COMPACT_UCS2 0x28

struct fake {
	struct process process;
	uint64_t code_type;
	struct op_runtime *runtime;
	struct op_buffer captured;
};

static void fake_free(struct fake *fake)
{
	op_runtime_free(fake->runtime);
	op_vec_free(&fake->captured);
	process_free(&fake->process);
}

static void start(struct fake *fake)
{
	*fake = (struct fake){ 0 };
	fake->code_type = process_add_python(&fake->process, PYTHON_3_11, CODE_SIZE);
	EXPECT(op_runtime_by_exports(&fake->process.exports) == &op_python);
	EXPECT_OK(op_python.attach(&fake->process.exports, &fake->runtime));
}

static uint64_t add_object(struct fake *fake, size_t length, size_t at, const void *data,
			   size_t size)
{
	uint64_t object = process_allocate(&fake->process, at + size + 64);
	process_write_word(&fake->process, object, 1);
	process_write_word(&fake->process, object + 16, length);
	process_write(&fake->process, object + at, data, size);
	return object;
}

static uint64_t add_string(struct fake *fake, const char *text)
{
	uint64_t string = add_object(fake, strlen(text), 48, text, strlen(text));
	process_write(&fake->process, string + 32, &(uint32_t){ COMPACT_ASCII }, 4);
	return string;
}

// Two instructions on the first line, and two on the line after the next.
static uint64_t add_code(struct fake *fake, uint64_t name, uint32_t first_line)
{
	static const uint8_t lines[] = { 0x80 | 10 << 3 | 1, 0, 0, 0x80 | 12 << 3 | 1, 0, 0 };
	uint64_t code = add_object(fake, 4, CODE_SIZE, "", 0);
	process_write_word(&fake->process, code + 8, fake->code_type);
	process_write(&fake->process, code + 72, &first_line, sizeof(first_line));
	process_write_word(&fake->process, code + 112, add_string(fake, "shop.py"));
	process_write_word(&fake->process, code + 128, name);
	process_write_word(&fake->process, code + 136,
			   add_object(fake, sizeof(lines), 32, lines, sizeof(lines)));
	return code;
}

static uint64_t add_frame(struct fake *fake, uint64_t code, uint64_t position, uint64_t caller)
{
	uint64_t frame = process_allocate(&fake->process, 80);
	process_write_word(&fake->process, frame + 32, code);
	process_write_word(&fake->process, frame + 48, caller);
	process_write_word(&fake->process, frame + 56, code + CODE_SIZE + position);
	process_write(&fake->process, frame + 68, &(bool){ !caller }, 1);
	return frame;
}

static void sample(struct fake *fake, uint64_t frame)
{
	fake->captured.len = 0;
	process_capture_python(&fake->process, fake->runtime->capture, frame, &fake->captured);
}

static const char *read_sample(struct fake *fake)
{
	op_scoped(op_runtime_frames_free) struct op_runtime_frames frames = { 0 };
	const struct op_runtime_sample sample = { op_cursor_over(
		fake->captured.at, fake->captured.len, OP_HOST_BIG_ENDIAN) };
	op_runtime_begin_batch(fake->runtime, &fake->process.memory);
	const char *text =
		op_python.walk(fake->runtime, &sample, &frames) == OP_RUNTIME_CUT ? "cut" : "";
	op_each(frame, &frames.language)
		text = frame->name ? test_format("%s<%s %s:%u", text, frame->name, frame->file,
						 frame->line)
				   : test_format("%s<?", text);
	return text;
}

TEST(frames_have_their_names_files_and_lines)
{
	op_scoped(fake_free) struct fake fake;
	start(&fake);
	static const uint16_t wide[] = { 'c', 0x151, 0x4e2d };
	uint64_t name = add_object(&fake, 3, 72, wide, sizeof(wide));
	process_write(&fake.process, name + 32, &(uint32_t){ COMPACT_UCS2 }, 4);
	uint64_t outer =
		add_frame(&fake, add_code(&fake, add_string(&fake, "Cart.total"), 10), 2, 0);
	sample(&fake, add_frame(&fake, add_code(&fake, name, 20), 4, outer));
	EXPECT_STR(read_sample(&fake), "<cő中 shop.py:22<Cart.total shop.py:10");
	sample(&fake, add_frame(&fake, add_code(&fake, name, 20), 0, 8));
	EXPECT_STR(read_sample(&fake), "cut<cő中 shop.py:20");
}

TEST(code_that_was_replaced_at_the_same_addresses_lends_no_name)
{
	op_scoped(fake_free) struct fake fake;
	start(&fake);
	uint64_t name = add_string(&fake, "first");
	uint64_t frame = add_frame(&fake, add_code(&fake, name, 1), 0, 0);
	sample(&fake, frame);
	process_write(&fake.process, name + 48, "other", 5);
	EXPECT_STR(read_sample(&fake), "<?");

	sample(&fake, frame);
	EXPECT_STR(read_sample(&fake), "<other shop.py:1");
	process_write(&fake.process, name + 48, "third", 5);
	EXPECT_STR(read_sample(&fake), "<other shop.py:1");
	sample(&fake, frame);
	EXPECT_STR(read_sample(&fake), "<third shop.py:1");
}

TEST(a_function_costs_few_reads_of_its_process)
{
	op_scoped(fake_free) struct fake fake;
	start(&fake);
	sample(&fake, add_frame(&fake, add_code(&fake, add_string(&fake, "total"), 1), 0, 0));
	fake.process.memory.reads_left = 4; // All that was made up lies in so many blocks.
	EXPECT_STR(read_sample(&fake), "<total shop.py:1");
}

TEST(code_that_differs_only_in_its_lines_or_deep_in_its_name_is_told_apart)
{
	op_scoped(fake_free) struct fake fake;
	start(&fake);
	uint64_t name = add_string(&fake, test_format("a%0200d", 0)),
		 code = add_code(&fake, name, 1);
	uint64_t frame = add_frame(&fake, code, 4, 0);
	sample(&fake, frame);
	EXPECT_STR(read_sample(&fake), test_format("<a%0200d shop.py:3", 0));
	process_write(&fake.process, name + 48, "b", 1);
	sample(&fake, frame);
	EXPECT_STR(read_sample(&fake), test_format("<b%0200d shop.py:3", 0));
	uint64_t lines = op_memory_word(&fake.process.memory, code + 136);
	process_write(&fake.process, lines + 32 + 3, &(uint8_t){ 0x80 | 11 << 3 | 1 }, 1);
	sample(&fake, frame);
	EXPECT_STR(read_sample(&fake), test_format("<b%0200d shop.py:2", 0));
}

TEST(an_unknown_version_or_build_is_refused_with_its_reason)
{
	static const struct {
		uint32_t version, code_size;
		const char *reason;
	} cases[] = {
		{ 0x036300f0, CODE_SIZE, "it is Python 3.99" },
		{ 0x030b00a1, CODE_SIZE, "3.11 before its release" },
		{ PYTHON_3_11, CODE_SIZE + 16, "this build of Python 3.11 has an unknown layout" },
		{ 0x030d00f0, CODE_SIZE, "this build of Python 3.13 has an unknown layout" },
	};
	for (size_t i = 0; i < OP_ARRAY_LEN(cases); i++) {
		op_scoped(process_free) struct process process = { 0 };
		process_add_python(&process, cases[i].version, cases[i].code_size);
		struct op_runtime *runtime = NULL;
		EXPECT_ERROR(op_python.attach(&process.exports, &runtime), cases[i].reason);
		EXPECT(!runtime);
	}
}

// @units instructions lie on a line @change further on. In 3.9, that is said before them.
static void encode(struct op_buffer *table, uint32_t minor, uint32_t units_before, uint32_t units,
		   int32_t change)
{
	if (minor < 11) {
		op_vec_push(table, (uint8_t)(2 * (minor == 9 ? units_before : units)));
		op_vec_push(table, (uint8_t)change);
		return;
	}
	op_vec_push(table, (uint8_t)(0x80 | 13 << 3 | (units - 1)));
	uint32_t value = change < 0 ? (uint32_t)-change << 1 | 1 : (uint32_t)change << 1;
	for (; value >= 64; value >>= 6)
		op_vec_push(table, (uint8_t)(64 | (value & 63)));
	op_vec_push(table, (uint8_t)value);
}

TEST(each_form_of_line_table_gives_back_the_lines_that_were_encoded)
{
	for (uint32_t round = 0; round < 300; round++) {
		uint32_t minor = 9 + round % 3, line = 100000, units = 0;
		op_autovec struct op_buffer table = { 0 };
		op_autovec struct op_u32s wanted = { 0 };
		for (uint64_t entries = 1 + test_random_below(40); entries; entries--) {
			int32_t change = (int32_t)test_random_below(255) - 127;
			uint32_t before = units;
			units = 1 + (uint32_t)test_random_below(8);
			encode(&table, minor, before, units, change);
			line += (uint32_t)change;
			for (uint32_t i = 0; i < units; i++)
				op_vec_push(&wanted, line);
		}
		op_autovec struct op_python_lines lines = { 0 };
		op_python_lines_decode(op_cursor_over(table.at, table.len, false), minor, 100000,
				       &lines);
		for (uint32_t i = 0; i < wanted.len; i++)
			EXPECT_EQ(op_python_line_at(&lines, 2 * i), wanted.at[i]);
	}
}
