#include "daemon/source/drain.h"

#include "libop/base/clock.h"

#define LARGEST_MAP_RECORD 4352 // With a path of PATH_MAX.
#define CROWDED_SHARE 16 // Of a ring. So much in a short sleep leaves a margin for a long one.

// Where the kernel keeps count of lost samples we ask it, since it reports the last ones to nobody.
static void take_record(void *context, const struct op_record *record)
{
	struct op_drain *drain = context;
	const struct op_feed *feed = record->feed;
	if (record->type != PERF_RECORD_LOST ||
	    (feed->event != OP_NONE && !(feed->attr.read_format & OP_FORMAT_LOST)))
		op_recorder_take(drain->recorder, record);
	else
		drain->overflowed = true;
}

// A ring may also have filled while its records were being taken, as when a file was slow to open.
static void release_rings(struct op_drain *drain)
{
	bool overflowed = false;
	op_each(channel, &drain->channels->open)
		overflowed |=
			op_ring_release(&channel->ring) < LARGEST_MAP_RECORD && channel->tracking;
	if (!overflowed)
		return;
	op_recorder_distrust(drain->recorder, op_clock_now(CLOCK_MONOTONIC));
	op_warn("map records came faster than they were read; the samples of that moment are [unknown]");
}

enum op_news op_drain_rings(struct op_drain *drain, uint64_t limit)
{
	uint64_t complete_until = UINT64_MAX;
	bool changed = false, crowded = false;
	op_each(channel, &drain->channels->open) {
		struct op_ring *ring = &channel->ring;
		size_t changes = channel->tracking ? op_ring_backlog(ring) : 0;
		bool full = changes > ring->size - LARGEST_MAP_RECORD;
		op_ring_drain(ring, full ? UINT64_MAX : limit, &drain->order);
		if (full)
			complete_until = OP_MIN(complete_until, ring->last_time);
		changed |= changes > 0;
		crowded |= changes > ring->size / CROWDED_SHARE;
	}
	if (complete_until != UINT64_MAX) {
		op_order_release(&drain->order, complete_until, take_record, drain);
		op_recorder_distrust(drain->recorder, op_clock_now(CLOCK_MONOTONIC));
	}
	op_order_release(&drain->order, UINT64_MAX, take_record, drain);
	release_rings(drain);
	return crowded ? OP_NEWS_URGENT : changed ? OP_NEWS_FAMILIAR : OP_NEWS_NONE;
}

void op_drain_tallies(struct op_drain *drain)
{
	op_each(channel, &drain->channels->open)
		if (!channel->tracking)
			op_recorder_add_tally(drain->recorder, channel->ring.feed->event,
					      op_channels_read(drain->channels, channel));
	drain->overflowed = false;
}

void op_drain_free(struct op_drain *drain)
{
	op_order_free(&drain->order);
}
