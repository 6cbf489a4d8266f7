// Turning what an event lost into warnings.
#include "pp/query/gaps.h"

#include <inttypes.h>

#include "libop/base/clock.h"

static double seconds(uint64_t ns)
{
	return (double)ns / OP_SECOND;
}

static void warn_of_tally(const char *event, const struct op_tally *tally)
{
	if (tally->lost > tally->unplaced)
		op_warn("%s: %" PRIu64 " samples were lost while recording; a larger count or "
			"buffer would keep them",
			event, tally->lost - tally->unplaced);
	if (tally->unplaced)
		op_warn("%s: %" PRIu64
			" samples were lost because OProfile could not tell whose they "
			"were, as happens with short-lived processes; this operf would keep them",
			event, tally->unplaced);
	if (tally->damaged)
		op_warn("%s: %" PRIu64 " samples are left out because their data is damaged", event,
			tally->damaged);
	if (tally->expired)
		op_warn("%s: %" PRIu64 " samples expired, to keep within --max-size", event,
			tally->expired);
	if (tally->throttles || tally->throttled_ns)
		op_warn("%s: the kernel throttled sampling %" PRIu64 " times, for %.3f s in all; a "
			"larger count would avoid it",
			event, tally->throttles, seconds(tally->throttled_ns));
	if (tally->unsampled_ns)
		op_warn("%s: %.3f s of CPU time went unsampled", event,
			seconds(tally->unsampled_ns));
	if (tally->running_ns < tally->enabled_ns)
		op_warn("%s: multiplexed, so it was counted for only %.1f%% of the time", event,
			100 * seconds(tally->running_ns) / seconds(tally->enabled_ns));
}

void op_query_warn_of_gaps(const struct op_query *query)
{
	op_each(event, &query->events)
		warn_of_tally(op_profile_event(&query->profile, *event)->name,
			      op_profile_tally(&query->profile, *event));
}

void op_query_warn_of_stacks(const struct op_query *query)
{
	op_autovec struct op_event_totals totals = { 0 };
	op_query_totals(query, &totals);
	op_each(event, &query->events) {
		const char *name = op_profile_event(&query->profile, *event)->name;
		const struct op_event_total *total = &totals.at[*event];
		// Any long recording has a few, and some callers take all of stderr for an error.
		if (total->truncated > total->amount.samples / 100)
			op_warn("%s: the stacks of %" PRIu64 " of %" PRIu64
				" samples are truncated, and lack their outer callers",
				name, total->truncated, total->amount.samples);
		if (op_query_keeps_native_frames(query) &&
		    total->flat > total->amount.samples / 10 && total->flat < total->amount.samples)
			op_warn("%s: %" PRIu64 " of %" PRIu64
				" samples have no stack, so no caller's total includes them; "
				"if some runs were recorded without -g, report those apart",
				name, total->flat, total->amount.samples);
	}
}
