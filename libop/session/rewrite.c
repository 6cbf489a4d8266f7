// Reading segments, merging their counts as a level says, and encoding the result.
#include "libop/session/rewrite.h"

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/codec/encoder.h"
#include "libop/codec/scan.h"
#include "libop/model/copy.h"
#include "libop/model/merge.h"

#define MINUTE (60 * OP_SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

const struct op_compaction_level op_compaction_levels[OP_LEVEL_COUNT] = {
	{ 0, OP_KEEP_TASKS, 0 },
	{ 10 * OP_SECOND, OP_KEEP_TASKS, 10 * OP_SECOND },
	{ MINUTE, OP_KEEP_TASKS, MINUTE },
	// Where processes are short, wider slices save nothing until the processes are merged.
	{ MINUTE, OP_KEEP_LIVE_TASKS, 3 * MINUTE },
	{ 10 * MINUTE, OP_KEEP_LIVE_TASKS, 10 * MINUTE },
	{ HOUR, OP_KEEP_LIVE_TASKS, HOUR },
	{ DAY, OP_KEEP_LIVE_TASKS, DAY },
	{ UINT64_MAX, OP_KEEP_PROGRAMS, 30 * DAY },
	{ UINT64_MAX, OP_KEEP_NOTHING, 0 },
};

// Counts pass through a block at a time. Their sums are written out between periods once there are
// enough to fill a block, and within one if need be.
#define ENOUGH_SUMS ((size_t)30 * 1000)
#define MAX_SUMS ((size_t)250 * 1000)

struct process {
	uint64_t started, tgid;
};

struct processes OP_MAP(struct process, bool);

struct rewriter {
	const struct op_compaction_level *level;
	struct op_profile profile;
	struct processes live;
	struct op_u32s tasks; // What each task becomes.
	struct OP_MAP(uint64_t, struct op_slice) periods; // What the counts in each really span.
	struct op_sums sums; // Their slices are indexes in @periods, unless slices are kept.
	struct op_encoder encoder;
};

static void rewriter_free(struct rewriter *r)
{
	op_profile_free(&r->profile);
	op_map_free(&r->live);
	op_vec_free(&r->tasks);
	op_map_free(&r->periods);
	op_map_free(&r->sums);
	op_encoder_free(&r->encoder);
}

static struct op_error *read_segment(const struct op_folder *folder, struct op_segment *segment,
				     const struct op_reading *reading)
{
	OP_TRY(op_segment_open(folder, segment));
	// A dead writer's last block may be torn. Nobody was told that it had been stored.
	struct op_error *err =
		op_scan_fd(segment->fd, segment->path,
			   segment->open ? OP_ENDS_ANYWHERE : OP_ENDS_SEALED, reading);
	op_close(&segment->fd);
	return err;
}

static struct op_error *find_live(const struct op_folder *folder, struct op_segment *newest,
				  struct processes *live)
{
	op_scoped(op_profile_free) struct op_profile profile = { 0 };
	op_scoped(op_packed_segments_free) struct op_packed_segments unread = { 0 };
	const struct op_reading reading = { &profile, OP_READ_TOTALS, .leaves_only = true,
					    .packed = &unread };
	OP_TRY(read_segment(folder, newest, &reading));
	op_each(task, &profile.tasks)
		*op_map_slot(live, { task->key.started, task->key.tgid }) = true;
	return NULL;
}

static uint32_t merged_task(struct rewriter *r, uint32_t index)
{
	while (r->tasks.len <= index) {
		struct op_task task = *op_profile_task(&r->profile, r->tasks.len);
		if (!op_map_find(&r->live, { task.started, task.tgid }))
			task = op_task_anonymous(task);
		op_vec_push(&r->tasks, op_profile_add_task(&r->profile, task));
	}
	return r->tasks.at[index];
}

static uint32_t period_of(struct rewriter *r, uint32_t index)
{
	if (index == OP_NONE)
		return OP_NONE;
	struct op_slice slice = *op_profile_slice(&r->profile, index);
	uint32_t period = op_map_intern(&r->periods, slice.start / r->level->slice_ns);
	op_slice_cover(&r->periods.at[period].value, slice);
	return period;
}

static void encode_sums(struct rewriter *r)
{
	struct op_profile *profile = &r->profile;
	struct op_counts unsummed = profile->counts;
	profile->counts = op_sums_take(&r->sums);
	op_each(count, &profile->counts)
		if (count->slice != OP_NONE)
			count->slice =
				op_profile_add_slice(profile, r->periods.at[count->slice].value);
	op_map_clear(&r->periods);
	op_encoder_flush(&r->encoder, profile, OP_SKIP_SLICES);
	op_vec_free(&profile->counts);
	profile->counts = unsummed;
}

static bool starts_period(const struct rewriter *r, const struct op_counts *counts)
{
	if (!counts->len || counts->at[0].slice == OP_NONE)
		return false;
	uint64_t start = op_profile_slice(&r->profile, counts->at[0].slice)->start;
	return !op_map_find(&r->periods, start / r->level->slice_ns);
}

static void coarsen_counts(void *context, struct op_profile *profile)
{
	struct rewriter *r = context;
	if (r->sums.len >= ENOUGH_SUMS && starts_period(r, &profile->counts))
		encode_sums(r);
	uint32_t slice = OP_NONE, period = OP_NONE;
	op_each(count, &profile->counts) {
		if (count->slice != slice)
			period = period_of(r, count->slice);
		slice = count->slice;
		count->slice = period;
		if (r->level->tasks != OP_KEEP_TASKS) {
			count->task = merged_task(r, count->task);
			count->cpu = OP_NO_CPU;
		}
		op_sums_add(&r->sums, count);
	}
	profile->counts.len = 0;
	if (r->sums.len >= MAX_SUMS)
		encode_sums(r);
}

static void keep_counts(void *context, struct op_profile *profile)
{
	struct rewriter *r = context;
	if (profile->counts.len >= ENOUGH_SUMS)
		op_encoder_flush(&r->encoder, profile, OP_STORE_ALL);
}

static void expire_counts(OP_UNUSED void *context, struct op_profile *profile)
{
	op_each(count, &profile->counts)
		op_profile_tally(profile, count->event)->expired += count->samples;
	profile->counts.len = 0;
}

static void drop_unused_rows(struct op_profile *profile)
{
	struct op_profile used = { 0 };
	op_profile_copy(&used, profile, (struct op_profile_part){ &profile->counts });
	op_profile_free(profile);
	*profile = used;
}

static int most_samples_first(const void *left, const void *right, OP_UNUSED void *context)
{
	const struct op_count *a = left, *b = right;
	return OP_COMPARE(b->samples, a->samples);
}

static void expire_lighter_half(struct op_profile *profile)
{
	struct op_counts *counts = &profile->counts;
	op_vec_sort(counts, most_samples_first, NULL);
	for (size_t kept = counts->len / 2; counts->len > kept; counts->len--) {
		const struct op_count *count = op_vec_last(counts);
		op_profile_tally(profile, count->event)->expired += count->samples;
	}
	drop_unused_rows(profile);
}

static struct op_error *read_inputs(const struct op_folder *folder, struct op_rewrite *job,
				    struct rewriter *r)
{
	bool expiring = r->level->tasks == OP_KEEP_NOTHING;
	struct op_reading reading = { &r->profile, OP_READ_SLICES, .on_counts = coarsen_counts,
				      .context = r };
	if (expiring)
		reading = (struct op_reading){ &r->profile, OP_READ_PROGRAMS, .leaves_only = true,
					       .on_counts = expire_counts };
	else if (job->cut == OP_CUT_LIGHT_COUNTS)
		reading.on_counts = NULL; // They are all needed at once.
	else if (!r->level->slice_ns)
		reading.on_counts = keep_counts;
	reading.cut_stacks = job->cut == OP_CUT_CALLERS;
	reading.warnings = job->warnings;
	for (size_t i = 0; i < job->count; i++) {
		OP_TRY(read_segment(folder, &job->inputs[i], &reading));
		if (i && op_profile_footprint(&r->profile) > job->room)
			job->count = i + 1;
	}
	if (expiring)
		drop_unused_rows(&r->profile);
	return NULL;
}

struct op_error *op_rewrite(const struct op_folder *folder, struct op_rewrite *job,
			    struct op_segment *draft)
{
	op_scoped(rewriter_free) struct rewriter r = { .level = &op_compaction_levels[job->level] };
	if (r.level->tasks == OP_KEEP_LIVE_TASKS)
		OP_TRY(find_live(folder, job->newest, &r.live));
	OP_TRY(read_inputs(folder, job, &r));
	uint32_t level = job->level;
	if (job->cut == OP_CUT_LIGHT_COUNTS) {
		expire_lighter_half(&r.profile);
		level = r.profile.counts.len ? level : OP_LEVEL_COUNT - 1;
	}
	if (r.level->slice_ns && job->cut != OP_CUT_LIGHT_COUNTS)
		encode_sums(&r);
	else
		op_encoder_flush(&r.encoder, &r.profile, OP_STORE_ALL);
	op_encoder_end(&r.encoder, &r.profile, level, true);

	const struct op_buffer *bytes = &r.encoder.packer.out;
	draft->first = job->inputs[0].first;
	draft->last = job->inputs[job->count - 1].last;
	draft->size = bytes->len;
	return op_fd_write(draft->fd, draft->path, bytes->at, bytes->len);
}
