// The format as a contract: files of version 1, room for later ones, and blocks that lie.
#include <unistd.h>
#include <zlib.h>

#include "libop/base/file.h"
#include "libop/codec/block.h"
#include "libop/codec/rows.h"
#include "libop/model/copy.h"
#include "testsuite/unit/stored.h"

// Every field of every row, each with a value of its own. testsuite/data/format-1.stream holds
// this.
static void make_specimen(struct op_profile *p)
{
	op_profile_add_origin(p, (struct op_origin){ "host", "i386/core_i7", "Core i7", "6.1.0",
						     NULL, 2600000, OP_SEPARATE_LIB });
	op_profile_add_event(p, (struct op_event){ 250000, 100000, "TIMER", "CYCLES", "Clock",
						   "No mask", 0x3c, 2, OP_EVENT_USER, 0 });
	*op_profile_tally(p, 0) = (struct op_tally){ 1, 2, 3, 4, 5, 6, 7, 8 };
	op_profile_add_image(
		p, (struct op_image){ .name = "/bin/app", .build_id = "00ff", .kind = 1 });
	op_profile_add_image(p, (struct op_image){ 0x1000, UINT64_MAX, 1234, "[vdso]", "alias",
						   "ab", "digest", "_text", "guest", 77, 3,
						   OP_IMAGE_PADDED_ID, OP_IMAGE_VDSO,
						   OP_MODE_GUEST_USER });
	op_profile_set_content(p, 1, (struct op_bytes){ (const uint8_t *)"\177ELF\0.", 6 });
	op_profile_add_label(p, (struct op_label){ 16, 32, "gettime", "vdso.c", 1, 9 });
	op_profile_add_task(p,
			    (struct op_task){ 99, "worker", "/a.slice", "", "app", 10, 11, 0, 0 });
	op_profile_add_slice(p, (struct op_slice){ UINT64_C(1) << 60, (UINT64_C(1) << 60) + 1000 });
	op_profile_add_frame(p, (struct op_frame){ 0x1234, 0, OP_NONE });
	op_profile_add_frame(p, (struct op_frame){ UINT64_MAX - 1, 1, 0 });
	op_profile_add_frame(p, (struct op_frame){ 0x1234, 0, OP_TRUNCATED });
	op_vec_push(&p->counts, { 1, 250000, 0, 0, 0, 0, 3 });
	op_vec_push(&p->counts, { UINT64_C(5) << 32, UINT64_MAX, 1, 0, 0, 0, 3 });
	for (uint16_t cpu = 0; cpu < 100; cpu++) // Enough to be compressed.
		op_vec_push(&p->counts, { 2, 500000, 2, 0, OP_NONE, 0, cpu });
	op_vec_push(&p->arcs, { 7, 1750000, 1, 0, OP_NONE, 0, OP_NO_CPU });
}

static void expect_same_counts(const struct op_counts *got, const struct op_counts *want)
{
	EXPECT_EQ(got->len, want->len);
	for (size_t i = 0; i < got->len; i++) {
		const struct op_count *a = &got->at[i], *b = &want->at[i];
		EXPECT(op_count_same_run(a, b) && a->stack == b->stack);
		EXPECT_EQ(a->samples, b->samples);
		EXPECT_EQ(a->weight, b->weight);
	}
}

static void expect_specimen(struct op_profile *got)
{
	// Adding a row that is there already, alike in every field, adds nothing.
	auto_profile want = { 0 };
	make_specimen(&want);
	expect_same_counts(&got->counts, &want.counts);
	expect_same_counts(&got->arcs, &want.arcs);
	EXPECT(!memcmp(op_profile_tally(got, 0), op_profile_tally(&want, 0),
		       sizeof(struct op_tally)));
	EXPECT_EQ(op_profile_content(got, 1).size, 6);
	EXPECT(!memcmp(op_profile_content(got, 1).data, "\177ELF\0.", 6));
	EXPECT(got->images.len == 2 && got->frames.len == 3 && got->labels.len == 1);
	make_specimen(got);
	EXPECT(got->images.len == 2 && got->frames.len == 3 && got->labels.len == 1);
	EXPECT(got->origins.len == 1 && got->events.len == 1 && got->tasks.len == 1);
	EXPECT_EQ(got->slices.len, 1);
	const struct op_event *event = op_profile_event(got, 0);
	EXPECT(event->asked_count == 100000 && event->code == 0x3c);
	EXPECT_STR(event->asked_name, "CYCLES");
	EXPECT_STR(event->description, "Clock");
	EXPECT_STR(event->mask_description, "No mask");
	EXPECT_STR(test_warnings(), "");
}

static struct op_buffer stream_of(struct op_profile *profile)
{
	op_autoclose int fd = memory_file();
	op_auto(op_writer) writer = NULL;
	EXPECT_OK(op_writer_open_stream(fd, "stream", &writer));
	EXPECT_OK(op_writer_seal(writer, profile));
	return file_bytes(fd);
}

static struct op_buffer version_1(void)
{
	struct op_buffer bytes = { 0 };
	EXPECT_OK(op_file_read(test_source("testsuite/data/format-1.stream"), 1 << 20, &bytes));
	return bytes;
}

TEST(every_field_is_stored)
{
	auto_profile specimen = { 0 }, back = { 0 };
	make_specimen(&specimen);
	op_autovec struct op_buffer bytes = stream_of(&specimen);
	EXPECT_OK(read_bytes(bytes.at, bytes.len, OP_READ_SLICES, &back));
	expect_specimen(&back);
}

TEST(a_file_of_version_1_is_read_as_it_always_was)
{
	auto_profile back = { 0 };
	op_autovec struct op_buffer bytes = version_1();
	EXPECT_OK(read_bytes(bytes.at, bytes.len, OP_READ_SLICES, &back));
	expect_specimen(&back);
}

// What version 1.1 added. testsuite/data/format-1.1.stream holds this.
static void make_specimen_1_1(struct op_profile *p)
{
	op_profile_add_origin(p,
			      (struct op_origin){ .host = "host",
						  .sampler = "bpf",
						  .metrics = "name:twice\n\tformula: 2 * WALL\n" });
	op_profile_add_event(p,
			     (struct op_event){ 1000000, .name = "WALL", .flags = OP_EVENT_WALL });
	op_profile_add_event(p, (struct op_event){ 1, .name = "sched:sched_stat_runtime",
						   .flags = OP_EVENT_WEIGHTED });
	op_profile_tally(p, 1)->lost = op_profile_tally(p, 1)->unplaced = 9;
	op_profile_add_image(p, (struct op_image){ .name = "[python]", .kind = OP_IMAGE_LANGUAGE });
	op_profile_add_label(p,
			     (struct op_label){ INT64_MAX - 1, 1, "Cart.total", "shop.py", 0, 12 });
	op_profile_add_task(
		p, (struct op_task){ .comm = "python3", .tgid = 5, .tid = 5, .app = OP_NONE });
	op_profile_add_slice(p, (struct op_slice){ 1000, 2000 });
	op_profile_add_frame(p, (struct op_frame){ INT64_MAX - 1, 0, OP_NONE });
	for (uint32_t state = 0; state < OP_STATE_COUNT; state++)
		op_vec_push(&p->counts, { 1, 100 + state, .attributes.state = state });
	op_vec_push(&p->counts, { 2, 77, .event = 1 });
}

TEST(a_file_of_version_1_1_is_read_as_it_always_was)
{
	auto_profile back = { 0 }, want = { 0 };
	op_autovec struct op_buffer bytes = { 0 };
	EXPECT_OK(op_file_read(test_source("testsuite/data/format-1.1.stream"), 1 << 20, &bytes));
	EXPECT_OK(read_bytes(bytes.at, bytes.len, OP_READ_SLICES, &back));
	make_specimen_1_1(&want);
	expect_same_counts(&back.counts, &want.counts);
	EXPECT_EQ(back.counts.at[OP_STATE_DISK].attributes.state, OP_STATE_DISK);
	EXPECT_EQ(op_profile_tally(&back, 1)->unplaced, 9);
	make_specimen_1_1(&back); // Rows that are there already add nothing.
	EXPECT(back.origins.len == 1 && back.events.len == 2 && back.images.len == 1);
	EXPECT(back.labels.len == 1 && back.tasks.len == 1 && back.frames.len == 1);
	EXPECT_STR(test_warnings(), "");
}

// Pack @bytes' blocks again, with good checksums, after @edit has been at each one's columns.
static struct op_buffer repack(const struct op_buffer *bytes, void (*edit)(struct op_packer *, int))
{
	op_autoclose int fd = memory_file();
	EXPECT_OK(op_fd_write(fd, "stream", bytes->at, bytes->len));
	lseek(fd, 0, SEEK_SET);
	op_scoped(op_source_free) struct op_source source = op_source_of(fd, "stream");
	op_scoped(op_unpacker_free) struct op_unpacker in = { 0 };
	op_scoped(op_packer_free) struct op_packer out = { 0 };
	struct op_scanner scanner = { &source };
	for (struct op_block block; op_scanner_next(&scanner, &block);) {
		EXPECT(op_unpack(&in, block.payload));
		for (size_t i = 0; i < OP_BLOCK_COLUMNS; i++)
			op_buffer_add(&out.column[i], in.column[i].data, in.column[i].size);
		edit(&out, block.type);
		op_packer_emit(&out, block.type);
	}
	struct op_buffer packed = out.out;
	out.out = (struct op_buffer){ 0 };
	return packed;
}

static void add_from_the_future(struct op_packer *out, int type)
{
	struct op_buffer *task = &out->column[OP_ROW_TASK];
	if (type == OP_BLOCK_ROWS && task->len) { // The first id, a length, and the only row.
		op_buffer_add(task, "\0\5abcde", 7);
		task->at[1] += 7;
	}
	op_buffer_string(&out->column[OP_BLOCK_COLUMNS - 1], "a new column");
	if (type == OP_BLOCK_END)
		op_packer_emit(out, 200);
}

TEST(unknown_blocks_columns_and_fields_are_skipped)
{
	auto_profile back = { 0 };
	op_autovec struct op_buffer old = version_1();
	op_autovec struct op_buffer bytes = repack(&old, add_from_the_future);
	EXPECT_OK(read_bytes(bytes.at, bytes.len, OP_READ_SLICES, &back));
	expect_specimen(&back);
}

static void set_header_byte(struct op_buffer *bytes, size_t offset, uint8_t value)
{
	bytes->at[offset] = value;
	unsigned long sum = crc32(0, bytes->at, OP_BLOCK_HEADER_SIZE - 4);
	for (size_t i = 0; i < 4; i++)
		bytes->at[OP_BLOCK_HEADER_SIZE - 4 + i] = (uint8_t)(sum >> 8 * i);
}

TEST(a_newer_minor_version_is_read_and_a_newer_major_one_is_refused)
{
	auto_profile back = { 0 };
	op_autovec struct op_buffer bytes = version_1();
	set_header_byte(&bytes, 5, 9);
	EXPECT_OK(read_bytes(bytes.at, bytes.len, OP_READ_SLICES, &back));
	expect_specimen(&back);
	set_header_byte(&bytes, 4, 2);
	EXPECT_ERROR(read_bytes(bytes.at, bytes.len, OP_READ_SLICES, &back),
		     "the.stream: the profile is in format version 2");
	EXPECT_ERROR(read_bytes("#!/bin/sh\n", 10, OP_READ_SLICES, &back),
		     "the.stream: not a Reprofile stream");
}

static void garble(struct op_packer *out, OP_UNUSED int type)
{
	for (size_t i = 0; i < OP_BLOCK_COLUMNS; i++) {
		struct op_buffer *column = &out->column[i];
		if (!column->len || test_random_below(12))
			continue;
		size_t at = test_random_below(column->len), how = test_random_below(4);
		if (how == 0)
			column->len = at;
		else if (how == 1)
			memset(op_vec_splice(column, at, 0, 4), 0xff, 4);
		else
			column->at[at] = (uint8_t)test_random();
	}
}

static void expect_indexes_in_range(const struct op_profile *p)
{
	op_each(count, &p->counts)
		EXPECT(count->event < p->events.len && count->task < p->tasks.len &&
		       count->stack < p->frames.len &&
		       (count->slice == OP_NONE || count->slice < p->slices.len));
	op_each(frame, &p->frames)
		EXPECT(frame->key.image < p->images.len &&
		       (!op_frame_has_caller(&frame->key) ||
			frame->key.caller < frame - p->frames.at));
	op_each(task, &p->tasks)
		EXPECT(task->key.origin < p->origins.len &&
		       (task->key.app == OP_NONE || task->key.app < p->images.len));
	op_each(image, &p->images)
		EXPECT(image->key.name && image->key.mode < OP_MODE_COUNT &&
		       image->key.kind < OP_IMAGE_KIND_COUNT);
	op_each(label, &p->labels)
		EXPECT(label->key.image < p->images.len);
}

TEST(nonsense_under_good_checksums_still_gives_a_sound_profile)
{
	op_automap struct census unused = { 0 };
	op_autovec struct op_buffer random = make_stream(3, &unused), specimen = version_1();
	for (int round = 0; round < 2000; round++) {
		auto_profile back = { 0 };
		op_autovec struct op_buffer bytes = repack(round % 2 ? &random : &specimen, garble);
		EXPECT_OK(read_bytes(bytes.at, bytes.len, round % 3, &back));
		expect_indexes_in_range(&back);
		test_warnings();
	}
}

TEST(a_small_block_cannot_unpack_to_a_large_one)
{
	op_scoped(op_packer_free) struct op_packer out = { 0 };
	op_scoped(op_unpacker_free) struct op_unpacker in = { 0 };
	(void)op_vec_extend(&out.column[0], 1 << 20);
	struct op_cursor padded = op_packer_emit(&out, OP_BLOCK_ROWS);
	EXPECT(op_unpack(&in, padded));
	padded.size--;
	EXPECT(!op_unpack(&in, padded));
}

// An hour and a second, so that it is sealed for its age. Its counts repeat, as real ones do.
static struct op_buffer make_long_run(uint32_t separate, struct census truth[BY_ALL + 1])
{
	op_autoclose int fd = memory_file();
	op_auto(op_writer) writer = NULL;
	auto_profile profile = { 0 };
	op_profile_add_origin(&profile, (struct op_origin){ .separate = separate });
	EXPECT_OK(op_writer_open_stream(fd, "stream", &writer));
	for (unsigned second = 0; !op_writer_wants_seal(writer, &profile); second += 20) {
		make_counts(&profile, (struct workload){ second, 100, 40, 0, 1, 4 });
		for (unsigned by = 0; by <= BY_ALL; by++)
			census_add(&truth[by], &profile, by);
		EXPECT_OK(op_writer_flush(writer, &profile));
	}
	EXPECT_OK(op_writer_seal(writer, &profile));
	return file_bytes(fd);
}

// Returns how many counts it took.
static size_t read_exactly(const struct op_buffer *bytes, enum op_detail detail,
			   const struct census *truth, unsigned by)
{
	auto_profile back = { 0 };
	EXPECT_OK(read_bytes(bytes->at, bytes->len, detail, &back));
	EXPECT_EQ(census_shortfall(&truth[by], &back, by), 0);
	EXPECT_EQ(total_tally(&back).damaged, 0);
	return back.counts.len;
}

TEST(totals_stand_in_for_slices_where_the_reader_allows)
{
	for (uint32_t separate = 0; separate <= OP_SEPARATE_THREAD;
	     separate += OP_SEPARATE_THREAD) {
		struct census truth[BY_ALL + 1] = { 0 };
		op_autovec struct op_buffer bytes = make_long_run(separate, truth);
		size_t slices = read_exactly(&bytes, OP_READ_SLICES, truth, BY_ALL);
		size_t tasks = read_exactly(&bytes, OP_READ_TOTALS, truth, BY_TASK);
		EXPECT(tasks < slices / 8);
		bytes.at[bytes.len / 2] ^= 1; // Totals make good a damaged slice, too.
		size_t programs = read_exactly(&bytes, OP_READ_PROGRAMS, truth, BY_PROGRAM);
		EXPECT(separate ? programs == tasks : programs < tasks / 3);
		EXPECT_CONTAINS(test_warnings(), "the.stream: damaged");
		for (unsigned by = 0; by <= BY_ALL; by++)
			op_map_free(&truth[by]);
	}
}

TEST(a_frame_is_one_row_however_often_it_is_read_or_added)
{
	op_automap struct census truth = { 0 };
	op_autovec struct op_buffer bytes = make_stream(5, &truth);
	auto_profile profile = { 0 };
	EXPECT_OK(read_bytes(bytes.at, bytes.len, OP_READ_SLICES, &profile));
	size_t frames = profile.frames.len;
	EXPECT(frames > 100);
	EXPECT_OK(read_bytes(bytes.at, bytes.len, OP_READ_SLICES, &profile));
	for (uint32_t i = 0; i < frames; i++)
		EXPECT_EQ(op_profile_add_frame(&profile, *op_profile_frame(&profile, i)), i);
	EXPECT_EQ(profile.frames.len, frames);
}

TEST(frames_are_merged_where_two_images_turned_out_to_be_one)
{
	auto_profile profile = { 0 }, back = { 0 };
	uint32_t task = op_profile_add_task(&profile, (struct op_task){ .app = OP_NONE });
	op_profile_add_origin(&profile, (struct op_origin){ 0 });
	op_profile_add_event(&profile, (struct op_event){ .name = "E" });
	for (uint32_t serial = 0; serial < 2; serial++) {
		uint32_t image = op_profile_add_image(
			&profile, (struct op_image){ .name = "/a", .serial = serial });
		uint32_t stack =
			op_profile_add_frame(&profile, (struct op_frame){ 8, image, OP_NONE });
		op_vec_push(&profile.counts, { 1, 1, stack, task, OP_NONE });
	}
	op_profile_replace_image(&profile, 1, *op_profile_image(&profile, 0));
	op_autoclose int fd = memory_file();
	op_auto(op_writer) writer = NULL;
	EXPECT_OK(op_writer_open_stream(fd, "stream", &writer));
	EXPECT_OK(op_writer_seal(writer, &profile));
	op_autovec struct op_buffer bytes = file_bytes(fd);
	EXPECT_OK(read_bytes(bytes.at, bytes.len, OP_READ_SLICES, &back));
	EXPECT_EQ(total_samples(&back), 2);
	EXPECT_EQ(back.frames.len, 1);
}

TEST(a_copy_has_the_rows_that_its_counts_need_and_no_others)
{
	auto_profile from = { 0 }, whole = { 0 }, part = { 0 };
	make_specimen(&from);
	op_profile_copy(&whole, &from, (struct op_profile_part){ &from.counts, &from.arcs });
	EXPECT_EQ(total_samples(&whole), total_samples(&from));
	EXPECT(whole.labels.len == 1 && whole.arcs.len == 1 && op_profile_content(&whole, 1).size);

	op_profile_add_event(&from, (struct op_event){ .name = "UNUSED" });
	struct op_counts last = { op_vec_last(&from.counts), 1 };
	op_profile_copy(&part, &from,
			(struct op_profile_part){ &last, .events = &(struct op_u32s){ 0 } });
	op_automap struct census truth = { 0 };
	census_add(&truth, &from, BY_ALL);
	EXPECT_EQ(census_shortfall(&truth, &part, BY_ALL), total_samples(&from) - 2);
	EXPECT(part.events.len == 1 && part.images.len == 1 && part.frames.len == 1);
	EXPECT(!part.labels.len && !part.slices.len);
	EXPECT_EQ(op_profile_tally(&part, 0)->lost, 1);
}
