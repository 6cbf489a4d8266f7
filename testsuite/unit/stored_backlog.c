// A writer that cannot write: a full disk, a slow reader, a closed pipe.
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "testsuite/unit/stored.h"

// For a writer, a limit on file size is a full disk that needs no privilege.
static void limit_files(rlim_t size)
{
	struct rlimit limit;
	EXPECT_EQ(getrlimit(RLIMIT_FSIZE, &limit), 0);
	limit.rlim_cur = OP_MIN(size, limit.rlim_max);
	EXPECT_EQ(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

TEST(a_full_disk_is_reported_and_caught_up_with)
{
	op_auto(op_writer) writer = NULL;
	op_automap struct census truth = { 0 };
	auto_profile profile = { 0 }, meanwhile = { 0 }, back = { 0 };
	EXPECT_OK(op_writer_open_dir(test_tmpdir(), 0, &op_program_warnings, &writer));
	limit_files(3000);
	int failures = 0;
	for (unsigned second = 0; second < 30; second++) {
		make_counts(&profile, (struct workload){ second, 100, 500, 2, 1, 3 });
		census_add(&truth, &profile, BY_ALL);
		op_auto(op_error) err = op_writer_flush(writer, &profile);
		failures += err != NULL;
	}
	struct op_error *synced = op_writer_sync(writer, &profile);
	struct op_error *sealed = op_writer_seal(writer, &profile);
	limit_files(RLIM_INFINITY);
	EXPECT_ERROR(synced, "00000001.open: File too large");
	EXPECT_ERROR(sealed, "00000001.open: File too large");
	EXPECT(failures > 20 && failures < 30);
	EXPECT_OK(op_segments_read(test_tmpdir(),
				   &(struct op_reading){ &meanwhile, OP_READ_SLICES,
							 .warnings = &op_program_warnings }));
	EXPECT(census_shortfall(&truth, &meanwhile, BY_ALL) < census_total(&truth));

	make_counts(&profile, (struct workload){ 30, 100, 500, 2, 1, 3 });
	census_add(&truth, &profile, BY_ALL);
	EXPECT_OK(op_writer_sync(writer, &profile));
	EXPECT_OK(op_segments_read(
		test_tmpdir(),
		&(struct op_reading){ &back, OP_READ_SLICES, .warnings = &op_program_warnings }));
	EXPECT_EQ(census_shortfall(&truth, &back, BY_ALL), 0);
	EXPECT_STR(test_warnings(), "");
}

// Counts that neither merge nor compress: a megabyte of them.
static uint64_t make_noise(struct op_profile *profile, unsigned second)
{
	uint64_t total = make_counts(profile, (struct workload){ second, 1, 10, 0, second, 1 });
	struct op_count count = *op_vec_last(&profile->counts);
	for (count.cpu = 0; count.cpu < 60000; count.cpu++) {
		count.samples = test_random() >> 24;
		count.weight = test_random();
		total += count.samples;
		op_vec_push(&profile->counts, count);
	}
	return total;
}

TEST(a_disk_that_stays_full_costs_bounded_memory_and_the_rest_is_counted_lost)
{
	op_auto(op_writer) writer = NULL;
	auto_profile profile = { 0 }, back = { 0 };
	EXPECT_OK(op_writer_open_dir(test_tmpdir(), 0, &op_program_warnings, &writer));
	uint64_t total = 0;
	size_t most_held = 0;
	limit_files(0);
	for (unsigned second = 0; second < 30; second++) {
		total += make_noise(&profile, second);
		op_error_free(op_writer_flush(writer, &profile));
		most_held = OP_MAX(most_held, profile.counts.len);
	}
	limit_files(RLIM_INFINITY);
	EXPECT(most_held < 200000);
	EXPECT_OK(op_writer_sync(writer, &profile));
	op_autoclose int fd = open(test_format("%s/00000001.open", test_tmpdir()), O_RDONLY);
	EXPECT(lseek(fd, 0, SEEK_END) < 20 << 20); // All of which waited in memory.
	EXPECT_OK(op_segments_read(
		test_tmpdir(),
		&(struct op_reading){ &back, OP_READ_SLICES, .warnings = &op_program_warnings }));
	EXPECT(total_tally(&back).lost > 0);
	EXPECT_EQ(total_samples(&back) + total_tally(&back).lost, total);
}

struct listener {
	int fd;
	struct op_profile profile;
};

static void *read_pipe(void *context)
{
	struct listener *listener = context;
	op_scoped(op_source_free) struct op_source source = op_source_of(listener->fd, "pipe");
	EXPECT_OK(
		op_stream_read(&source, &(struct op_reading){ &listener->profile, OP_READ_SLICES,
							      .warnings = &op_program_warnings }));
	return NULL;
}

TEST(a_slow_reader_neither_stops_the_writer_nor_costs_a_sample)
{
	int ends[2];
	EXPECT_EQ(pipe(ends), 0);
	op_auto(op_writer) writer = NULL;
	auto_profile profile = { 0 };
	EXPECT_OK(op_writer_open_stream(ends[1], "pipe", &writer));
	uint64_t total = 0;
	for (unsigned second = 0; second < 9; second++) { // Nobody reads yet: waiting would hang.
		total += make_noise(&profile, second);
		EXPECT_OK(op_writer_flush(writer, &profile));
	}
	EXPECT(!(fcntl(ends[1], F_GETFL) & O_NONBLOCK));

	struct listener listener = { ends[0] };
	pthread_t thread;
	EXPECT_EQ(pthread_create(&thread, NULL, read_pipe, &listener), 0);
	EXPECT_OK(op_writer_seal(writer, &profile));
	op_writer_free(op_steal(&writer));
	close(ends[1]);
	pthread_join(thread, NULL);
	EXPECT_EQ(total_samples(&listener.profile), total);
	EXPECT_STR(test_warnings(), "");
	op_profile_free(&listener.profile);
}

TEST(a_closed_pipe_is_an_error_and_not_a_signal)
{
	int ends[2];
	EXPECT_EQ(pipe(ends), 0);
	op_auto(op_writer) writer = NULL;
	auto_profile profile = { 0 };
	EXPECT_OK(op_writer_open_stream(ends[1], "pipe", &writer));
	close(ends[0]);
	make_counts(&profile, (struct workload){ 0, 10, 10, 0, 1, 1 });
	op_auto(op_error) err = op_writer_flush(writer, &profile);
	EXPECT(err);
	EXPECT_EQ(op_error_code(err), EPIPE);
}

TEST(a_stream_to_a_terminal_is_refused)
{
	op_autoclose int terminal = posix_openpt(O_RDWR | O_NOCTTY);
	if (terminal < 0)
		test_skip("no pseudo-terminal is available");
	op_auto(op_writer) writer = NULL;
	EXPECT_ERROR(op_writer_open_stream(terminal, "stdout", &writer), "stdout is a terminal");
}
