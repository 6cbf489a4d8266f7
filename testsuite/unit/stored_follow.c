// Reading a profile while it is written.
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/session/follow.h"
#include "testsuite/unit/stored.h"

static enum op_scan_step catch_up(struct op_follower *follower)
{
	enum op_scan_step step;
	do
		EXPECT_OK(op_follower_step(follower, &step));
	while (step == OP_SCAN_BLOCK || step == OP_SCAN_SEGMENT_END);
	return step;
}

TEST(a_followed_stream_reads_alike_however_it_is_cut_up)
{
	op_automap struct census truth = { 0 };
	op_autovec struct op_buffer stream = make_stream(20, &truth);
	int ends[2];
	EXPECT_EQ(pipe2(ends, O_NONBLOCK | O_CLOEXEC), 0);
	auto_profile profile = { 0 };
	struct op_reading reading = { &profile, OP_READ_SLICES, .warnings = &op_program_warnings };
	op_auto(op_follower) follower = op_follow_stream(ends[0], "pipe", &reading);
	for (size_t at = 0, size; at < stream.len; at += size) {
		size = 1 + test_random_below(OP_MIN(stream.len - at, 100));
		EXPECT_EQ(write(ends[1], stream.at + at, size), size);
		EXPECT_EQ(catch_up(follower), OP_SCAN_WAITING);
		if (at > stream.len / 2)
			EXPECT(total_samples(&profile) > 0); // Counts do not wait for the end.
	}
	close(ends[1]);
	EXPECT_EQ(catch_up(follower), OP_SCAN_END);
	EXPECT_EQ(census_shortfall(&truth, &profile, BY_ALL), 0);
	EXPECT_STR(test_warnings(), "");
}

static uint64_t record_second(struct op_writer *writer, struct op_profile *profile)
{
	static uint64_t second;
	uint64_t samples = make_counts(profile, (struct workload){ second++, 20, 20, 3, 100, 2 });
	EXPECT_OK(op_writer_flush(writer, profile));
	return samples;
}

static void seal(struct op_writer *writer, struct op_profile *profile)
{
	EXPECT_OK(op_writer_seal(writer, profile));
	op_profile_free(profile);
}

TEST(a_followed_folder_gives_each_new_sample_once_across_seals_and_saves)
{
	const char *dir = test_format("%s/samples/current", test_tmpdir());
	auto_profile written = { 0 };
	auto_profile read = { 0 };
	struct op_reading reading = { &read, OP_READ_SLICES, .warnings = &op_program_warnings };
	op_auto(op_follower) follower = op_follow_folder(dir, &reading);
	EXPECT_EQ(catch_up(follower), OP_SCAN_WAITING);

	uint64_t samples = 0;
	// The second round ends at the number that the third starts with.
	static const unsigned segments[] = { 4, 1, 1, 3 };
	for (size_t round = 0; round < OP_ARRAY_LEN(segments); round++) {
		op_auto(op_writer) writer = NULL;
		EXPECT_OK(op_writer_open_dir(dir, UINT64_MAX, &op_program_warnings, &writer));
		if (round == 0) { // What was sealed before the newest segment is not read.
			record_second(writer, &written);
			seal(writer, &written);
		}
		for (unsigned i = 0; i < segments[round]; i++) {
			samples += record_second(writer, &written);
			EXPECT(op_segments_are_growing(dir));
			if (i != 1) { // That one is not seen until it has been sealed.
				EXPECT_EQ(catch_up(follower), OP_SCAN_WAITING);
				EXPECT_EQ(total_samples(&read), samples);
			}
			samples += record_second(writer, &written);
			seal(writer, &written);
		}
		EXPECT(!op_segments_are_growing(dir));
		EXPECT_EQ(catch_up(follower), OP_SCAN_WAITING);
		EXPECT_EQ(total_samples(&read), samples);
		EXPECT_EQ(rename(dir, test_format("%s%zu", dir, round)), 0);
	}
	EXPECT_STR(test_warnings(), "");
}
