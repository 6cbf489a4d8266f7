// The rows of the screens that show counts. Each is read off a view of the feed's query.
#pragma once

#include "pp/optop/feed.h"
#include "pp/optop/screen.h"

/** The choices that hold for every screen. */
struct op_top_settings {
	size_t event; // An index in the query's selected events.
	bool one_state; // Of wall time, show only @state.
	enum op_state state;
	bool by_total;
	bool paused;
	bool all; // Not only the last seconds.
};

/** The counts that a screen is made from, which are left in the query. */
struct op_top_selection {
	const struct op_top_feed *feed;
	const struct op_topic *topic;
	const struct op_top_settings *settings;
	const struct op_event *event; // NULL if there is none yet.
	struct op_amount whole; // What shares are of.
	struct op_amount states[OP_STATE_COUNT]; // Before one is chosen.
	uint64_t truncated;
	bool has_stacks;
};

struct op_top_selection op_top_select(const struct op_top_feed *feed, const struct op_topic *topic,
				      const struct op_top_settings *settings);
/** Fill in @screen's titles and rows. */
OP_CHECKED struct op_error *op_top_rows(const struct op_top_selection *selection,
					struct op_screen *screen);
/** @weight as a rate: CPUs or threads in a time event, and otherwise events a second. */
double op_top_rate(const struct op_top_selection *selection, uint64_t weight);
