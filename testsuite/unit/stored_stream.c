// The stored form: what goes in comes out, and damage never puts a count in the wrong place.
#include "libop/codec/block.h"
#include "testsuite/unit/stored.h"

static uint64_t total_weight(const struct op_profile *profile)
{
	uint64_t total = 0;
	op_each(count, &profile->counts)
		total += count->weight;
	return total;
}

TEST(random_profiles_survive_a_stream)
{
	for (int round = 0; round < 40; round++) {
		op_autoclose int fd = memory_file();
		op_auto(op_writer) writer = NULL;
		op_automap struct census truth = { 0 };
		auto_profile profile = { 0 }, back = { 0 };
		uint64_t weight = 0;
		EXPECT_OK(op_writer_open_stream(fd, "stream", &writer));
		for (unsigned second = 0; second < 12; second++) {
			make_counts(&profile, (struct workload){ test_random_below(20),
								 test_random_below(700), 3000,
								 round % 9, second, 5, round % 2 });
			if (second < 11 && test_random_below(2))
				continue;
			census_add(&truth, &profile, BY_ALL);
			weight += total_weight(&profile);
			if (second < 11 && test_random_below(4)) {
				EXPECT_OK(op_writer_flush(writer, &profile));
			} else {
				EXPECT_OK(op_writer_seal(writer, &profile));
				op_profile_free(&profile);
			}
		}
		op_autovec struct op_buffer bytes = file_bytes(fd);
		EXPECT_OK(read_bytes(bytes.at, bytes.len, OP_READ_SLICES, &back));
		EXPECT_EQ(census_shortfall(&truth, &back, BY_ALL), 0);
		EXPECT_EQ(total_weight(&back), weight);
		EXPECT_EQ(total_tally(&back).damaged, 0);
	}
	EXPECT_STR(test_warnings(), "");
}

TEST(a_profile_too_large_for_one_block_is_split)
{
	auto_profile profile = { 0 }, back = { 0 };
	op_automap struct census truth = { 0 };
	make_counts(&profile, (struct workload){ 0, 90000, 1000000, 12, 1, 30000, true });
	for (uint32_t i = 0; i < 40000; i++)
		op_profile_add_label(&profile, (struct op_label){ i, 1, "a compiled method" });
	census_add(&truth, &profile, BY_ALL);
	op_auto(op_writer) writer = NULL;
	EXPECT_OK(op_writer_open_dir(test_tmpdir(), UINT64_MAX, &op_program_warnings, &writer));
	EXPECT_OK(op_writer_seal(writer, &profile));
	EXPECT_OK(op_segments_read(
		test_tmpdir(),
		&(struct op_reading){ &back, OP_READ_SLICES, .warnings = &op_program_warnings }));
	EXPECT_EQ(census_shortfall(&truth, &back, BY_ALL), 0);
	EXPECT(back.frames.len > 100000);
	EXPECT_EQ(back.labels.len, 40000);
	EXPECT_STR(test_warnings(), "");
}

TEST(every_prefix_of_a_stream_is_read_with_a_warning)
{
	op_automap struct census truth = { 0 };
	op_autovec struct op_buffer bytes = make_stream(3, &truth);
	uint64_t missing = UINT64_MAX;
	for (size_t size = 0; size <= bytes.len; size++) {
		auto_profile back = { 0 };
		EXPECT_OK(read_bytes(bytes.at, size, size % 2 ? OP_READ_SLICES : OP_READ_TOTALS,
				     &back));
		uint64_t now_missing = census_shortfall(&truth, &back, BY_ALL);
		EXPECT(now_missing <= missing);
		missing = now_missing;
		if (size < bytes.len)
			EXPECT_CONTAINS(test_warnings(), "the.stream: cut short");
	}
	EXPECT_EQ(missing, 0);
	EXPECT_STR(test_warnings(), "");
}

TEST(a_flipped_byte_anywhere_is_named_and_its_cost_is_counted)
{
	op_automap struct census truth = { 0 };
	op_autovec struct op_buffer bytes = make_stream(3, &truth);
	size_t harmless = 0;
	for (size_t at = 0; at < bytes.len; at++) {
		auto_profile back = { 0 };
		uint8_t flip = (uint8_t)(1 + test_random_below(255));
		bytes.at[at] ^= flip;
		EXPECT_OK(read_bytes(bytes.at, bytes.len, OP_READ_SLICES, &back));
		bytes.at[at] ^= flip;
		EXPECT_EQ(census_shortfall(&truth, &back, BY_ALL), total_tally(&back).damaged);
		EXPECT_CONTAINS(test_warnings(), "the.stream: ");
		harmless += !total_tally(&back).damaged;
	}
	EXPECT(harmless > 0 && harmless < bytes.len);
}

TEST(bytes_cut_from_the_middle_never_misplace_a_count)
{
	op_automap struct census truth = { 0 };
	op_autovec struct op_buffer bytes = make_stream(6, &truth);
	for (int round = 0; round < 1500; round++) {
		op_autovec struct op_buffer cut = { 0 };
		auto_profile back = { 0 };
		size_t from = 400 + test_random_below(bytes.len - 400);
		size_t to = from + 1 + test_random_below(bytes.len - from);
		op_buffer_add(&cut, bytes.at, from);
		op_buffer_add(&cut, bytes.at + to, bytes.len - to);
		EXPECT_OK(read_bytes(cut.at, cut.len, OP_READ_SLICES, &back));
		EXPECT(census_shortfall(&truth, &back, BY_ALL) >= total_tally(&back).damaged);
		EXPECT_CONTAINS(test_warnings(), "the.stream: ");
	}
}

static void expect_joined_to_add_up(const struct op_buffer *first, const struct op_buffer *second)
{
	for (size_t size = 0; size <= first->len; size++) {
		auto_profile apart = { 0 }, joined = { 0 };
		op_automap struct census truth = { 0 };
		op_autovec struct op_buffer both = { 0 };
		op_buffer_add(&both, first->at, size);
		op_buffer_add(&both, second->at, second->len);
		// By chance, the second stream's first byte may be just what the first lacks.
		size_t whole = size + (size < first->len && first->at[size] == second->at[0]);
		EXPECT_OK(read_bytes(first->at, size, OP_READ_SLICES, &apart));
		EXPECT_OK(read_bytes(second->at, second->len, OP_READ_SLICES, &apart));
		census_add(&truth, &apart, BY_ALL);
		test_warnings();
		EXPECT_OK(read_bytes(both.at, both.len, OP_READ_SLICES, &joined));
		EXPECT_EQ(!*test_warnings(), size == 0 || size == first->len);
		if (whole == size)
			EXPECT_EQ(census_shortfall(&truth, &joined, BY_ALL), 0);
	}
}

TEST(joined_streams_add_up_wherever_the_first_was_cut)
{
	op_automap struct census unused = { 0 };
	op_autovec struct op_buffer one = make_stream(2, &unused), other = make_stream(1, &unused);
	expect_joined_to_add_up(&one, &other);
	expect_joined_to_add_up(&other, &other);
}
