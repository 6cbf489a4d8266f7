// Placing times that count from a profile's start or end, and times of day, which have no date.
#include "pp/query/range.h"

#include "libop/base/clock.h"

#define MAX_DAYS 1000 // How far back a time of day is looked for.

struct op_slice op_profile_duration(const struct op_profile *profile)
{
	struct op_slice all = { profile->slices.len ? UINT64_MAX : 0, 0 };
	op_each(slice, &profile->slices) {
		all.start = OP_MIN(all.start, slice->key.start);
		all.end = OP_MAX(all.end, slice->key.end);
	}
	return all;
}

// When local clocks showed @since_midnight, @days after the day of @moment.
static uint64_t time_on_day(uint64_t moment, int days, uint64_t since_midnight)
{
	time_t seconds = (time_t)(moment / OP_SECOND);
	struct tm date = { 0 };
	localtime_r(&seconds, &date);
	int clock = (int)(since_midnight / OP_SECOND);
	date = (struct tm){ .tm_year = date.tm_year,
			    .tm_mon = date.tm_mon,
			    .tm_mday = date.tm_mday + days,
			    .tm_hour = clock / 3600,
			    .tm_min = clock / 60 % 60,
			    .tm_sec = clock % 60,
			    .tm_isdst = -1 };
	seconds = mktime(&date);
	return seconds < 0 ? 0 : (uint64_t)seconds * OP_SECOND + since_midnight % OP_SECOND;
}

// 0 if @range overlaps one of @profile's slices. Otherwise more, and the more the further off it
// is.
static uint64_t distance(const struct op_profile *profile, struct op_slice range)
{
	uint64_t least = UINT64_MAX;
	op_each(entry, &profile->slices) {
		struct op_slice slice = entry->key;
		if (range.start >= slice.end)
			least = OP_MIN(least, range.start - slice.end + 1);
		else
			least = OP_MIN(least,
				       range.end > slice.start ? 0 : slice.start - range.end + 1);
	}
	return least;
}

// Two times of day, on the latest day that has slices between them, or else that comes nearest.
static struct op_slice place_in_a_day(const struct op_profile *profile, uint64_t from, uint64_t to)
{
	struct op_slice all = op_profile_duration(profile), best = { 0 };
	uint64_t least = UINT64_MAX;
	for (int day = 1; day > -MAX_DAYS && least; day--) {
		struct op_slice range = { time_on_day(all.end, day, from),
					  time_on_day(all.end, day + (to < from), to) };
		uint64_t away = distance(profile, range);
		if (away < least) {
			least = away;
			best = range;
		}
		if (range.end <= all.start)
			break;
	}
	return best;
}

// The last slice may be short, so a time before the end may lie just past the start of another.
static uint64_t nearest_edge(const struct op_profile *profile, uint64_t time)
{
	op_each(entry, &profile->slices) {
		struct op_slice slice = entry->key;
		if (slice.start < time && time < slice.end && time - slice.start < slice.end - time)
			return slice.start;
	}
	return time;
}

static uint64_t resolve(const struct op_profile *profile, struct op_moment moment, uint64_t if_open)
{
	struct op_slice all = op_profile_duration(profile);
	switch (moment.kind) {
	case OP_MOMENT_FROM_START:
		return all.start + OP_MIN(moment.ns, UINT64_MAX - all.start);
	case OP_MOMENT_BEFORE_END:
		return nearest_edge(profile, all.end - OP_MIN(moment.ns, all.end));
	case OP_MOMENT_OF_DAY:
		return place_in_a_day(profile, moment.ns, moment.ns).start;
	case OP_MOMENT_SINCE_1970:
		return moment.ns;
	default:
		return if_open;
	}
}

struct op_slice op_range_resolve(const struct op_profile *profile, struct op_moment from,
				 struct op_moment to)
{
	if (from.kind == OP_MOMENT_OF_DAY && to.kind == OP_MOMENT_OF_DAY)
		return place_in_a_day(profile, from.ns, to.ns);
	return (struct op_slice){ resolve(profile, from, 0), resolve(profile, to, UINT64_MAX) };
}
