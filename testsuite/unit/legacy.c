#include "libop/base/file.h"
#include "libop/legacy/abi.h"
#include "libop/legacy/cpu.h"
#include "libop/legacy/name.h"
#include "libop/legacy/session.h"
#include "testsuite/unit/harness.h"

#define APP "{root}/bin/app/{dep}/"
#define BASE "/CYCLES.9000.0.all.all.all"

/** A header laid out as a C compiler would, which shares nothing with the reader's table. */
struct machine {
	unsigned version, alignment, time_size;
	bool big_endian;
};

static void put(struct op_buffer *out, struct machine m, uint64_t value, size_t size)
{
	while (out->len % OP_MIN(size, m.alignment))
		op_vec_push(out, 0);
	op_buffer_uint(out, value, size, m.big_endian);
}

static void write_like(struct machine m, struct op_buffer *out)
{
	op_buffer_add(out, "DAE\n", 4);
	const uint32_t words[] = { m.version, m.version == 0x13 ? 44 : 56, 0x3c, 0, 9000, 0 };
	for (size_t i = 0; i < OP_ARRAY_LEN(words); i++)
		put(out, m, words[i], 4);
	put(out, m, 0x409f400000000000, 8); // 2000.0
	put(out, m, 1234567890, m.time_size);
	put(out, m, 1, 4);
	if (m.version < 0x13) {
		put(out, m, 0, 4);
		put(out, m, 0, 8);
	}
	put(out, m, 0x7000, 8);
	put(out, m, 0x8000, 8);
	if (m.version < 0x13)
		put(out, m, 0, m.alignment); // A spare word, and the padding after it.

	size_t start = out->len;
	(void)op_vec_extend(out, 32 + 128 * 20);
	out->len = start;
	op_buffer_uint(out, 128, 4, m.big_endian);
	op_buffer_uint(out, 2, 4, m.big_endian);
	out->len = start + 32 + 16;
	op_buffer_uint(out, 0x105, 8, m.big_endian);
	op_buffer_uint(out, 77, 4, m.big_endian);
	out->len = start + 32 + 128 * 16 + 4 * 4; // The bucket is 0x105 ^ 0x1, modulo 128.
	op_buffer_uint(out, 1, 4, m.big_endian);
	out->len = start + 32 + 128 * 20;
}

static struct op_error *decode(const struct op_buffer *bytes, struct op_legacy_file *file)
{
	struct op_cursor c = op_cursor_over(bytes->at, bytes->len, false);
	c.name = "sample";
	return op_legacy_file_decode(c, file);
}

static void expect_same_bytes_again(const struct op_buffer *bytes,
				    const struct op_legacy_file *file)
{
	op_autovec struct op_buffer again = { 0 };
	op_legacy_file_encode(file, &again);
	EXPECT_EQ(again.len, bytes->len);
	EXPECT(memcmp(again.at, bytes->at, again.len) == 0);
}

TEST(every_version_abi_and_byte_order_is_told_from_the_file)
{
	static const struct machine machines[] = {
		{ 0x13, 8, 8, false }, { 0x13, 4, 8, false }, { 0x12, 8, 8, false },
		{ 0x12, 4, 8, false }, { 0x11, 8, 8, false }, { 0x11, 4, 4, false },
		{ 0x11, 8, 4, false },
	};
	for (size_t i = 0; i < 2 * OP_ARRAY_LEN(machines); i++) {
		struct machine m = machines[i / 2];
		m.big_endian = i % 2;
		op_autovec struct op_buffer bytes = { 0 };
		op_scoped(op_legacy_file_free) struct op_legacy_file file = { 0 };
		write_like(m, &bytes);
		EXPECT_OK(decode(&bytes, &file));
		EXPECT_STR(
			op_legacy_cpu_by_number(m.version, file.header[OP_LEGACY_CPU_TYPE])->type,
			"i386/core_i7");
		EXPECT(op_legacy_file_mhz(&file) == 2000.0);
		EXPECT_EQ(file.header[OP_LEGACY_MTIME], 1234567890);
		EXPECT_EQ(file.header[OP_LEGACY_CALLEE_IS_KERNEL], 1);
		EXPECT_EQ(file.header[OP_LEGACY_CALLEE_ANON_START], 0x8000);
		EXPECT_EQ(file.nodes.len, 1);
		EXPECT_EQ(file.nodes.at[0].key, 0x105);
		EXPECT_EQ(file.nodes.at[0].count, 77);
		expect_same_bytes_again(&bytes, &file);
	}
}

TEST(cut_sample_files_are_refused_and_garbled_ones_stay_in_bounds)
{
	for (int round = 0; round < 3000; round++) {
		op_autovec struct op_buffer bytes = { 0 };
		op_scoped(op_legacy_file_free) struct op_legacy_file file = { 0 };
		write_like((struct machine){ 0x11 + round % 3, 8, 8, round % 5 == 0 }, &bytes);
		if (round % 2) {
			bytes.len = test_random_below(bytes.len);
			EXPECT_ERROR(decode(&bytes, &file), "sample");
			continue;
		}
		for (int flips = 0; flips < 3; flips++)
			bytes.at[test_random_below(128)] = (uint8_t)test_random();
		op_error_free(decode(&bytes, &file));
		EXPECT(file.nodes.len < 128);
	}
}

TEST(files_that_oprofile_wrote_are_written_again_byte_for_byte)
{
	const char *archive = test_corpus("legacy/sessions/callgraph.tar.gz");
	// NOLINTNEXTLINE(cert-env33-c)
	EXPECT_EQ(system(test_format("tar -xzf '%s' -C '%s'", archive, test_tmpdir())), 0);
	const char *session = test_format("%s/callgraph/var/lib/oprofile", test_tmpdir());
	op_autostrings struct op_strings files = { 0 };
	EXPECT_OK(op_legacy_list(test_format("%s/samples/current", session), &files,
				 &op_program_warnings));
	EXPECT_EQ(files.len, 15);
	op_each(name, &files) {
		op_autovec struct op_buffer bytes = { 0 };
		op_scoped(op_legacy_file_free) struct op_legacy_file file = { 0 };
		EXPECT_OK(op_file_read(test_format("%s/samples/current/%s", session, *name),
				       SIZE_MAX, &bytes));
		EXPECT_OK(decode(&bytes, &file));
		expect_same_bytes_again(&bytes, &file);

		op_autofree char *theirs = NULL;
		op_autofree char *ours = op_legacy_abi_text(&file.layout);
		EXPECT_OK(op_file_read_text(test_format("%s/abi", session), SIZE_MAX, &theirs));
		EXPECT_STR(ours, theirs);
	}
}

static const char *random_text(void)
{
	static const char *const pieces[] = {
		"/", "..", ".", "{dep}", "{cg}", "}", "a", "0x1", " "
	};
	const char *text = "";
	for (uint64_t left = test_random_below(7); left; left--)
		text = test_format("%s%s", text, pieces[test_random_below(OP_ARRAY_LEN(pieces))]);
	return text;
}

TEST(any_sample_file_name_parses_back_and_stays_inside_the_session)
{
	op_scoped(op_pool_free) struct op_pool pool = { 0 };
	for (int round = 0; round < 2000; round++) {
		struct op_legacy_name name = {
			.app = { OP_LEGACY_ROOT, random_text(), 0, 0, 0 },
			.image = { 1 + round % 3, random_text(), 7, test_random(), test_random() },
			.callee = { round % 4, random_text(), 7, 1, 2 },
			.event = random_text(),
			.count = test_random(),
			.tgid = 7,
			.tid = OP_NONE,
		}, parsed;
		op_autofree char *path = op_legacy_name_format(&name);
		EXPECT(!strstr(path, "/../"));
		if (!op_legacy_name_parse(path, &pool, &parsed))
			FAIL("%s does not parse", path);
		EXPECT_EQ(parsed.count, name.count);
		EXPECT_EQ(parsed.callee.root, name.callee.root);
		op_autofree char *again = op_legacy_name_format(&parsed);
		EXPECT_STR(again, path);
	}
}

static void store(const char *name, bool kernel, uint64_t key)
{
	op_scoped(op_legacy_file_free) struct op_legacy_file file = {
		.layout = op_legacy_native_layout(0x12),
		.header = { [OP_LEGACY_IS_KERNEL] = kernel, [OP_LEGACY_MTIME] = 99 },
	};
	op_vec_push(&file.nodes, { key, 5 });
	EXPECT_OK(op_legacy_file_store(&file, test_format("%s/%s", test_tmpdir(), name)));
}

static const struct op_image *image_at(const struct op_profile *profile, uint64_t offset)
{
	op_each(frame, &profile->frames)
		if (frame->key.offset == offset)
			return op_profile_image(profile, frame->key.image);
	FAIL("no frame at %llu", (unsigned long long)offset);
}

TEST(kernels_modules_regions_and_jit_objects_become_images)
{
	store(APP "{root}/bin/app" BASE, false, 1);
	store(APP "{root}/boot/vmlinux-3.2" BASE, true, 2);
	store(APP "{kern}/ext4" BASE, true, 3);
	store(APP "{anon:[heap]}/7.0x1000.0x1fff" BASE, false, 4);
	store(APP "{anon:anon}/8.0x5000.0x5fff" BASE, false, 5);
	store(APP "{root}/bin/app/{cg}/{root}/bin/app" BASE, false, UINT64_C(21) << 32 | 30);
	store(APP "{root}/bin/app/{cg}/{root}/ext4" BASE, false, UINT64_C(40) << 32 | 50);
	test_write_file(test_tmpdir(), APP "{anon:anon}/8.jo", "");
	test_write_file(test_tmpdir(), APP "notes.txt", "");
	test_write_file(test_tmpdir(), "stats/event_lost_overflow", "2\n");
	test_write_file(test_tmpdir(), "stats/cpu1/sample_lost_overflow", "3");
	test_write_file(test_tmpdir(), "stats/lost_no_mapping", "4");
	test_write_file(test_tmpdir(), "stats/throttled/CYCLES", "");

	op_scoped(op_profile_free) struct op_profile profile = { 0 };
	EXPECT_OK(op_legacy_read(test_tmpdir(), &profile, &op_program_warnings));
	EXPECT_CONTAINS(test_warnings(), "notes.txt is not a sample file");
	EXPECT_EQ(profile.images.len, 5);
	EXPECT_EQ(profile.arcs.len, 2);
	EXPECT(image_at(&profile, 1) ==
	       op_profile_image(&profile, op_profile_task(&profile, 0)->app));
	EXPECT_EQ(image_at(&profile, 1)->mtime, 99);
	EXPECT_STR(image_at(&profile, 2)->name, "[kernel]");
	EXPECT_STR(image_at(&profile, 3)->name, "[ext4]");
	EXPECT_STR(image_at(&profile, 4)->alias, "[heap]");
	EXPECT_CONTAINS(image_at(&profile, 0x5005)->name, "{anon:anon}/8.jo");
	EXPECT(image_at(&profile, 20) == image_at(&profile, 40));
	EXPECT(image_at(&profile, 50) == image_at(&profile, 3));
	EXPECT_EQ(op_profile_tally(&profile, 0)->lost, 9);
	EXPECT_EQ(op_profile_tally(&profile, 0)->unplaced, 4);
	EXPECT_EQ(op_profile_tally(&profile, 0)->throttles, 1);
}

/** One stack, 0x40 called from 0x10, with this many @samples. */
static struct op_error *write_stack(uint64_t samples)
{
	op_scoped(op_profile_free) struct op_profile profile = { 0 };
	op_profile_add_origin(&profile, (struct op_origin){ .separate = OP_SEPARATE_THREAD });
	op_profile_add_event(&profile, (struct op_event){ .name = "TIMER", .count = 250000 });
	op_profile_add_image(&profile, (struct op_image){ .kind = OP_IMAGE_FILE, .name = "/a" });
	op_profile_add_task(&profile, (struct op_task){ .tgid = 3, .tid = 4 });
	op_profile_add_frame(&profile, (struct op_frame){ 0x10, 0, OP_TRUNCATED });
	op_profile_add_frame(&profile, (struct op_frame){ 0x40, 0, 0 });
	op_vec_push(&profile.counts, { .samples = samples, .stack = 1 });
	return op_legacy_write(&profile, &profile.counts, &(struct op_legacy_binary){ "/a", 1 },
			       test_tmpdir(), &op_program_warnings);
}

TEST(a_count_past_32_bits_is_reported_and_kept)
{
	EXPECT_ERROR(write_stack(UINT64_C(1) << 60), "too large");
	EXPECT(!op_legacy_exists(test_tmpdir()));

	EXPECT_OK(write_stack(UINT64_C(5000000000)));
	EXPECT_CONTAINS(test_warnings(), "TIMER.250000.0.3.4.all: the count of 5000000000 at 0x40");
	op_scoped(op_profile_free) struct op_profile profile = { 0 };
	EXPECT_OK(op_legacy_read(test_tmpdir(), &profile, &op_program_warnings));
	EXPECT_EQ(profile.counts.len, 2);
	EXPECT_EQ(profile.counts.at[0].samples + profile.counts.at[1].samples, 5000000000);
	const struct op_frame *callee = op_profile_frame(&profile, profile.arcs.at[0].stack);
	EXPECT_EQ(callee->offset, 0x40);
	EXPECT_EQ(op_profile_frame(&profile, callee->caller)->offset, 0x10);
	EXPECT_STR(op_profile_origin(&profile, 0)->cpu_type, "timer");
}
