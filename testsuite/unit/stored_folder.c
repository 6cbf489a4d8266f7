// Folders of segments: sealing, compaction, crashes, and several processes at once.
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/session/compact.h"
#include "libop/session/rewrite.h"
#include "testsuite/unit/stored.h"

static const char *current(void)
{
	static const char *path;
	return path ?: (path = test_format("%s/samples/current", test_tmpdir()));
}

static const char *in_current(const char *name)
{
	return test_format("%s/%s", current(), name);
}

static const char *listing(void)
{
	op_autostrings struct op_strings names = { 0 };
	EXPECT_OK(op_dir_list(current(), &names));
	op_autofree char *text = op_text_join(&names, " ");
	return test_format("%s", text);
}

static uint64_t folder_size(size_t *files)
{
	op_scoped(op_folder_close) struct op_folder folder = OP_NO_FOLDER;
	op_scoped(op_segments_free) struct op_segments segments = { 0 };
	EXPECT_OK(op_folder_open(current(), &folder));
	EXPECT_OK(op_folder_list(&folder, &segments));
	uint64_t size = 0;
	op_each(segment, &segments)
		size += segment->size;
	if (files)
		*files = segments.len;
	return size;
}

// Samples that are there, or are known to have expired.
static uint64_t stored_total(enum op_detail detail)
{
	auto_profile profile = { 0 };
	EXPECT_OK(op_segments_read(
		current(),
		&(struct op_reading){ &profile, detail, .warnings = &op_program_warnings }));
	EXPECT_EQ(total_tally(&profile).damaged, 0);
	return total_samples(&profile) + total_tally(&profile).expired;
}

// As a recorder does each second.
static void store(struct op_writer *writer, struct op_profile *profile)
{
	EXPECT_OK(op_writer_flush(writer, profile));
	if (op_writer_wants_seal(writer, profile)) {
		EXPECT_OK(op_writer_seal(writer, profile));
		op_profile_free(profile);
	}
}

static const struct workload small = { 0, 60, 200, 0, 1, 4 };

static uint64_t append_run(void)
{
	op_auto(op_writer) writer = NULL;
	auto_profile profile = { 0 };
	uint64_t total = make_counts(&profile, small);
	EXPECT_OK(op_writer_open_dir(current(), 0, &op_program_warnings, &writer));
	EXPECT_OK(op_writer_seal(writer, &profile));
	return total;
}

TEST(a_torn_tail_gets_a_warning_only_once_its_writer_is_dead)
{
	struct op_writer *writer = NULL;
	auto_profile profile = { 0 };
	EXPECT_OK(op_writer_open_dir(current(), 0, &op_program_warnings, &writer));
	EXPECT(!op_segments_exist(current()));
	uint64_t total = make_counts(&profile, small);
	EXPECT_OK(op_writer_sync(writer, &profile));
	EXPECT(op_segments_exist(current()));
	make_counts(&profile, small);
	EXPECT_OK(op_writer_flush(writer, &profile));
	EXPECT_EQ(truncate(in_current("00000001.open"), (off_t)folder_size(NULL) - 5), 0);

	EXPECT_EQ(stored_total(OP_READ_TOTALS), total);
	EXPECT_STR(test_warnings(), "");
	op_writer_free(writer);
	EXPECT_EQ(stored_total(OP_READ_TOTALS), total);
	EXPECT_CONTAINS(test_warnings(), "00000001.open: cut short");

	total += append_run();
	EXPECT_STR(listing(), "00000001-00000001.seg 00000002-00000002.seg");
	EXPECT_EQ(stored_total(OP_READ_TOTALS), total);
	EXPECT_STR(test_warnings(), "");
}

TEST(a_sealed_segment_cut_anywhere_is_noticed)
{
	append_run();
	const char *path = in_current("00000001-00000001.seg");
	for (uint64_t size = folder_size(NULL); size--;) {
		EXPECT_EQ(truncate(path, (off_t)size), 0);
		stored_total(OP_READ_TOTALS);
		EXPECT_CONTAINS(test_warnings(), "00000001-00000001.seg: cut short");
	}
}

TEST(a_writer_keeps_to_its_folder_when_that_is_renamed)
{
	op_auto(op_writer) writer = NULL;
	auto_profile profile = { 0 }, back = { 0 };
	const char *saved = test_format("%s/samples/saved", test_tmpdir());
	EXPECT_OK(op_writer_open_dir(current(), 0, &op_program_warnings, &writer));
	uint64_t total = make_counts(&profile, small);
	EXPECT_EQ(rename(current(), saved), 0);
	EXPECT_OK(op_writer_seal(writer, &profile));
	EXPECT(!op_path_exists(current()));
	EXPECT_OK(
		op_segments_read(saved, &(struct op_reading){ &back, OP_READ_TOTALS,
							      .warnings = &op_program_warnings }));
	EXPECT_EQ(total_samples(&back), total);
}

TEST(a_writer_follows_no_link_that_was_left_for_it)
{
	const char *victim = test_write_file(test_tmpdir(), "victim", "precious");
	EXPECT_OK(op_dir_create(current(), 0777));
	EXPECT_EQ(symlink(victim, in_current("00000001.open")), 0);
	append_run();
	op_autofree char *content = op_file_line(victim);
	EXPECT_STR(content, "precious");

	const char *link = test_format("%s/samples/other", test_tmpdir());
	EXPECT_EQ(symlink(test_tmpdir(), link), 0);
	if (lchown(link, 12345, 12345) != 0)
		test_skip("only root can make another user's link");
	op_auto(op_writer) writer = NULL;
	EXPECT_ERROR(op_writer_open_dir(link, 0, &op_program_warnings, &writer),
		     "is a link that another user made");
}

TEST(many_short_runs_are_joined_with_no_loss_of_detail)
{
	op_automap struct census truth = { 0 };
	for (unsigned run = 0; run < 120; run++) {
		op_auto(op_writer) writer = NULL;
		auto_profile profile = { 0 };
		make_counts(&profile, (struct workload){ run, 20, 100, 2, run, 2 });
		census_add(&truth, &profile, BY_ALL);
		EXPECT_OK(op_writer_open_dir(current(), 0, &op_program_warnings, &writer));
		EXPECT_OK(op_writer_seal(writer, &profile));
	}
	size_t files;
	folder_size(&files);
	EXPECT(files < 50);
	auto_profile back = { 0 };
	EXPECT_OK(op_segments_read(
		current(),
		&(struct op_reading){ &back, OP_READ_SLICES, .warnings = &op_program_warnings }));
	EXPECT_EQ(census_shortfall(&truth, &back, BY_ALL), 0);
}

// A busy second every three hours, with processes that come and go. @back gets what is left of it.
static void replay_month(uint64_t max_size, unsigned addresses, struct op_profile *back)
{
	op_automap struct census truth = { 0 };
	for (unsigned day = 0; day < 30; day++) {
		struct op_writer *writer = NULL;
		auto_profile profile = { 0 };
		EXPECT_OK(op_writer_open_dir(current(), max_size, &op_program_warnings, &writer));
		for (unsigned step = day * 8; step < (day + 1) * 8; step++) {
			make_counts(&profile, (struct workload){ step * UINT64_C(3) * 3600, 250,
								 addresses, 0, step / 2, 6 });
			op_profile_tally(&profile, 0)->lost = 1;
			census_add(&truth, &profile, BY_PROGRAM);
			store(writer, &profile);
		}
		EXPECT_OK(op_writer_seal(writer, &profile));
		op_writer_free(writer);
		EXPECT(folder_size(NULL) <= max_size);
	}
	EXPECT_OK(op_segments_read(
		current(),
		&(struct op_reading){ back, OP_READ_SLICES, .warnings = &op_program_warnings }));
	EXPECT_EQ(census_shortfall(&truth, back, BY_PROGRAM), total_tally(back).expired);
	EXPECT_EQ(total_tally(back).lost, 30 * 8);
}

TEST(a_month_fits_its_budget_with_old_slices_merged_first)
{
	auto_profile back = { 0 };
	replay_month(32 << 10, 100, &back);
	EXPECT_EQ(total_tally(&back).expired, 0);
	EXPECT_STR(test_warnings(), "");
	const struct op_slice *oldest = op_profile_slice(&back, 0);
	const struct op_slice *newest = op_profile_slice(&back, back.slices.len - 1);
	EXPECT(oldest->end - oldest->start > 3600 * OP_SECOND);
	EXPECT(newest->end - newest->start < 3600 * OP_SECOND);
	EXPECT_EQ(op_profile_task(&back, back.counts.at[0].task)->tgid, OP_NONE);
	EXPECT(op_profile_task(&back, op_vec_last(&back.counts)->task)->tgid != OP_NONE);
}

TEST(what_cannot_be_merged_into_the_budget_expires_and_is_counted)
{
	auto_profile back = { 0 };
	replay_month(64 << 10, 100000000, &back);
	EXPECT(total_tally(&back).expired > 0);
	EXPECT(total_samples(&back) > 0);
	EXPECT(strstr(test_warnings(), "limit of 64K, so the oldest samples are expiring"));
}

// Store @load for each of so many @seconds. Returns their samples, and in @back what is left.
static uint64_t record_within(uint64_t max_size, unsigned seconds, struct workload load,
			      struct op_profile *back)
{
	struct op_writer *writer = NULL;
	auto_profile profile = { 0 };
	uint64_t total = 0;
	EXPECT_OK(op_writer_open_dir(current(), max_size, &op_program_warnings, &writer));
	for (; load.second < seconds; load.second++) {
		total += make_counts(&profile, load);
		store(writer, &profile);
	}
	EXPECT_OK(op_writer_seal(writer, &profile));
	op_writer_free(writer);
	EXPECT(folder_size(NULL) <= max_size);
	EXPECT_OK(op_segments_read(current(), &(struct op_reading){ back, OP_READ_SLICES }));
	return total;
}

TEST(stacks_are_cut_to_their_leaves_and_marked_before_any_count_expires)
{
	auto_profile back = { 0 };
	uint64_t total =
		record_within(16 << 10, 3, (struct workload){ 0, 3000, 50, 40, 1, 1 }, &back);
	EXPECT_EQ(total_samples(&back), total);
	uint64_t marked = 0;
	op_each(count, &back.counts)
		if (op_profile_frame(&back, count->stack)->caller == OP_TRUNCATED)
			marked += count->samples;
	EXPECT(marked > total * 9 / 10); // One stack in 41 had no caller to lose.
	EXPECT(strstr(test_warnings(), "the oldest stacks are being cut down"));
	EXPECT(!strstr(test_warnings(), "expiring"));
}

TEST(the_newest_counts_go_last_even_if_one_second_exceeds_the_budget)
{
	auto_profile back = { 0 };
	uint64_t total = record_within(16 << 10, 3,
				       (struct workload){ 0, 20000, 100000000, 0, 1, 1 }, &back);
	EXPECT(total_samples(&back) > 1000);
	EXPECT_EQ(total_samples(&back) + total_tally(&back).expired, total);
	op_each(count, &back.counts)
		EXPECT_EQ(op_profile_slice(&back, count->slice)->start / OP_SECOND % 10, 2);
}

// A run whose tables take 11 MiB. Every such run has the same stacks, of one sample each.
static uint64_t append_deep_run(void)
{
	const uint64_t stacks = 3000, depth = 100;
	op_auto(op_writer) writer = NULL;
	auto_profile profile = { 0 };
	make_counts(&profile, (struct workload){ 0, 1, 1, 0, 1, 1 });
	struct op_count count = profile.counts.at[0];
	uint32_t image = op_profile_frame(&profile, count.stack)->image;
	profile.counts.len = 0;
	count.samples = 1;
	for (uint64_t i = 0; i < stacks * depth; i++) {
		struct op_frame frame = { i * i % 65521, image, i % depth ? count.stack : OP_NONE };
		count.stack = op_profile_add_frame(&profile, frame);
		if (i % depth == depth - 1)
			op_vec_push(&profile.counts, count);
	}
	EXPECT_OK(op_writer_open_dir(current(), 0, &op_program_warnings, &writer));
	EXPECT_OK(op_writer_seal(writer, &profile));
	return stacks;
}

TEST(large_tables_of_the_same_stacks_are_joined_before_anything_expires)
{
	op_scoped(op_folder_close) struct op_folder folder = OP_NO_FOLDER;
	auto_profile back = { 0 };
	uint64_t total = 0;
	for (int run = 0; run < 3; run++)
		total += append_deep_run();
	EXPECT_OK(op_folder_open(current(), &folder));
	EXPECT_OK(op_compact(&folder, folder_size(NULL) * 3 / 4, &op_program_warnings));
	EXPECT_OK(op_segments_read(
		current(),
		&(struct op_reading){ &back, OP_READ_PROGRAMS, .warnings = &op_program_warnings }));
	EXPECT_EQ(total_tally(&back).expired, 0);
	EXPECT_EQ(total_samples(&back), total);
}

TEST(a_join_that_runs_out_of_room_replaces_only_what_it_has_read)
{
	op_scoped(op_folder_close) struct op_folder folder = OP_NO_FOLDER;
	op_scoped(op_segments_free) struct op_segments segments = { 0 };
	op_scoped(op_segment_close) struct op_segment draft = OP_NO_SEGMENT;
	uint64_t total = 0;
	for (int run = 0; run < 4; run++)
		total += append_run();
	EXPECT_OK(op_folder_open(current(), &folder));
	EXPECT_OK(op_folder_list(&folder, &segments));
	EXPECT_OK(op_segment_begin_draft(&folder, &draft));
	struct op_rewrite job = { segments.at, segments.len, .room = 1 };
	EXPECT_OK(op_rewrite(&folder, &job, &draft));
	EXPECT_OK(op_segment_publish(&folder, &draft));
	EXPECT_EQ(job.count, 2);
	EXPECT_EQ(stored_total(OP_READ_SLICES), total);
}

/** In memory that a recording child shares with its parent. */
struct progress {
	_Atomic uint64_t offered, stored;
	_Atomic unsigned seconds;
};

static struct progress *shared_progress(void)
{
	void *memory = mmap(NULL, sizeof(struct progress), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	EXPECT(memory != MAP_FAILED);
	return memory;
}

// With a budget so small that it seals and compacts all the time.
static pid_t start_recorder(struct progress *progress, unsigned seconds)
{
	pid_t pid = fork();
	EXPECT(pid >= 0);
	if (pid)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	struct op_writer *writer = NULL;
	struct op_profile profile = { 0 };
	EXPECT_OK(op_writer_open_dir(current(), 16 << 10, &op_program_warnings, &writer));
	while (seconds--) {
		unsigned second = progress->seconds++;
		uint64_t samples =
			make_counts(&profile, (struct workload){ second * UINT64_C(7), 200, 5000, 0,
								 second, 4 });
		progress->offered += samples;
		store(writer, &profile);
		progress->stored += samples;
		usleep(300);
	}
	EXPECT_OK(op_writer_seal(writer, &profile));
	op_writer_free(writer);
	_exit(*test_warnings() != '\0');
}

TEST(kill_9_at_any_moment_loses_nothing_stored_and_counts_nothing_twice)
{
	struct progress *progress = shared_progress();
	EXPECT_OK(op_dir_create(current(), 0777));
	for (int round = 0; round < 200; round++) {
		unsigned until = progress->seconds + (unsigned)test_random_below(4);
		pid_t pid = start_recorder(progress, UINT32_MAX);
		while (progress->seconds < until)
			EXPECT(usleep(100) != 0 || waitpid(pid, NULL, WNOHANG) == 0);
		usleep((useconds_t)test_random_below(2000));
		kill(pid, SIGKILL);
		EXPECT_EQ(waitpid(pid, NULL, 0), pid);
		uint64_t total = stored_total(OP_READ_SLICES);
		EXPECT(total == progress->stored || total == progress->offered);
		progress->offered = progress->stored = total;
	}
	uint64_t total = progress->stored + append_run();
	test_warnings();
	EXPECT_EQ(stored_total(OP_READ_TOTALS), total);
	EXPECT_STR(test_warnings(), "");
	EXPECT(!strstr(listing(), ".open"));
}

TEST(readers_racing_with_writers_and_compaction_see_each_count_once)
{
	struct progress *progress = shared_progress();
	EXPECT_OK(op_dir_create(current(), 0777));
	int running = 3, status;
	for (int i = 0; i < running; i++)
		start_recorder(progress, 60);
	while (running) {
		uint64_t least = progress->stored, total = stored_total(OP_READ_TOTALS);
		EXPECT(total >= least && total <= progress->offered);
		if (waitpid(-1, &status, WNOHANG) > 0) {
			EXPECT_EQ(status, 0);
			running--;
		}
	}
	EXPECT_EQ(stored_total(OP_READ_SLICES), progress->offered);
	EXPECT_STR(test_warnings(), "");
}
