// Reading a stream as it grows. New counts move to the window, so that the profile has only those
// shown.
#include "pp/optop/feed.h"

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "pp/query/load.h"
#include "pp/query/open.h"

// Past this many bytes of stacks, tasks and sums, all but the recent ones are forgotten.
#define MAX_FOOTPRINT (UINT64_C(32) << 20)

// The folder of the selected session, if that is being recorded and nothing else is selected.
static char *find_growing(const struct op_query *query)
{
	const struct op_strings *items = query->spec->items, *sessions = &items[OP_TAG_SESSION];
	if (items[OP_TAG_INPUT].len || items[OP_TAG_ARCHIVE].len || items[OP_TAG_TIME].len ||
	    sessions->len > op_strings_contain(sessions, "current"))
		return NULL;
	op_autofree char *session = op_query_session_dir(query);
	op_autofree char *dir = op_path_join(session, "samples/current");
	return op_segments_are_growing(dir) ? op_steal(&dir) : NULL;
}

static struct op_error *open_stored(struct op_top_feed *feed)
{
	op_query_free(op_steal(&feed->query));
	OP_TRY(op_query_open(&feed->options->query, &feed->options->spec, &feed->query));
	op_query_filter_symbols(feed->query);
	feed->span = (struct op_slice){ feed->query->span.first, feed->query->span.end };
	feed->duration = feed->span.end - feed->span.start;
	feed->ended = true;
	return NULL;
}

struct op_error *op_top_feed_open(struct op_top_feed *feed, const struct op_top_options *options,
				  bool detached)
{
	*feed = (struct op_top_feed){ options, .operf = OP_NO_TOP_OPERF };
	OP_TRY(op_query_new(&options->query, &options->spec, &feed->query));
	feed->dir = options->recorder.len ? NULL : find_growing(feed->query);
	feed->live = feed->dir || options->recorder.len;
	if (!feed->live)
		return open_stored(feed);

	op_query_filter_symbols(feed->query);
	// The first slice brings this forward, unless nothing runs for a whole second.
	feed->window.start = op_clock_now(CLOCK_REALTIME) + OP_SECOND;
	feed->reading = (struct op_reading){ &feed->query->profile, OP_READ_SLICES,
					     .warnings = &op_program_warnings };
	if (feed->dir) {
		feed->follower = op_follow_folder(feed->dir, &feed->reading);
		return op_top_feed_read(feed, true);
	}
	OP_TRY(op_top_operf_start(&feed->operf, &options->recorder, detached));
	feed->follower = op_follow_stream(feed->operf.stream, "operf's stream", &feed->reading);
	return NULL;
}

/*
 * What a followed folder held before we came is dated by its slices. In a slice of many seconds
 * that tells too little, so those counts are left out.
 */
static void take_counts(struct op_top_feed *feed, size_t shown, bool backlog)
{
	struct op_profile *profile = &feed->query->profile;
	uint64_t now = op_clock_now(CLOCK_REALTIME);
	for (size_t i = shown; i < profile->counts.len; i++) {
		const struct op_count *count = &profile->counts.at[i];
		if (count->slice == OP_NONE)
			continue;
		struct op_slice slice = *op_profile_slice(profile, count->slice);
		bool is_long = slice.end - slice.start > OP_SECOND;
		if (is_long && feed->dir)
			slice.start = now - OP_SECOND;
		if (!is_long || !backlog)
			op_window_add(&feed->window, *count, slice, now);
	}
	profile->counts.len = shown;
}

// This is only possible between two segments, where nothing later refers to the old rows.
static struct op_error *bound_memory(struct op_top_feed *feed)
{
	uint64_t sums = feed->window.all.len * sizeof(*feed->window.all.at);
	if (op_profile_footprint(&feed->query->profile) + sums < MAX_FOOTPRINT)
		return NULL;
	op_auto(op_query) old = feed->query;
	feed->query = NULL;
	OP_TRY(op_query_new(old->options, old->spec, &feed->query));
	op_query_filter_symbols(feed->query);
	op_window_move(&feed->window, &old->profile, &feed->query->profile);
	feed->reading.profile = &feed->query->profile;
	op_top_feed_show(feed, feed->recent);
	return NULL;
}

struct op_error *op_top_feed_read(struct op_top_feed *feed, bool may_replace)
{
	if (feed->ended)
		return NULL;
	// Asked first, so that all it wrote is read. Its command's children may keep the pipe open.
	bool gone = !feed->dir && op_top_operf_has_ended(&feed->operf);
	bool backlog = feed->dir && !op_top_feed_has_begun(feed);
	enum op_scan_step step;
	do {
		size_t shown = feed->query->profile.counts.len;
		OP_TRY(op_follower_step(feed->follower, &step));
		take_counts(feed, shown, backlog);
		if (step == OP_SCAN_SEGMENT_END && may_replace)
			OP_TRY(bound_memory(feed));
	} while (step == OP_SCAN_BLOCK || step == OP_SCAN_SEGMENT_END);
	op_window_expire(&feed->window, op_clock_now(CLOCK_REALTIME));
	op_query_update(feed->query);
	feed->ended = gone || step == OP_SCAN_END;
	if (feed->ended)
		feed->status = op_top_operf_wait(&feed->operf);
	return NULL;
}

void op_top_feed_show(struct op_top_feed *feed, bool recent)
{
	if (!feed->live)
		return;
	struct op_counts *counts = &feed->query->profile.counts;
	uint64_t now = op_clock_now(CLOCK_REALTIME);
	counts->len = 0;
	feed->recent = recent && !feed->ended;
	feed->duration = feed->recent ? op_window_recent(&feed->window, now, counts)
				      : op_window_all(&feed->window, counts);
	feed->span = (struct op_slice){ OP_MIN(feed->window.start, now), now };
}

bool op_top_feed_has_begun(const struct op_top_feed *feed)
{
	return feed->query->profile.events.len;
}

uint64_t op_top_feed_lost(const struct op_top_feed *feed, uint32_t event)
{
	return op_profile_tally(&feed->query->profile, event)->lost +
	       (feed->follower ? op_follower_lost(feed->follower) : 0);
}

void op_top_feed_free(struct op_top_feed *feed)
{
	if (feed->follower)
		op_follower_free(feed->follower);
	op_top_operf_free(&feed->operf);
	if (feed->query)
		op_query_free(feed->query);
	op_window_free(&feed->window);
	free(feed->dir);
}
