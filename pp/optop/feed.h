// Where optop's counts come from: an operf of its own, a session being recorded, or a stored
// profile.
#pragma once

#include "libop/session/follow.h"
#include "pp/optop/operf.h"
#include "pp/optop/options.h"
#include "pp/optop/window.h"

/** It must not move. */
struct op_top_feed {
	const struct op_top_options *options;
	struct op_query *query; // Its profile has the counts that are shown.
	uint64_t duration; // A weight of those, divided by this, is a rate. 0 if not known.
	struct op_slice span; // The time that they are from.
	bool recent; // They are those of the last seconds.

	bool live; // The profile was not complete when we came.
	bool ended; // It is now.
	int status; // operf's, once it has ended.
	struct op_top_operf operf;
	char *dir; // The folder that is followed.
	struct op_reading reading;
	struct op_follower *follower;
	struct op_window window;
};

/** The caller frees @feed either way. With @detached, operf keeps off the terminal. */
OP_CHECKED struct op_error *op_top_feed_open(struct op_top_feed *feed,
					     const struct op_top_options *options, bool detached);
/** Take in what has arrived. What is shown stays as it is, unless @may_replace. */
OP_CHECKED struct op_error *op_top_feed_read(struct op_top_feed *feed, bool may_replace);
/** Show the counts as they are now: the @recent ones, or all. */
void op_top_feed_show(struct op_top_feed *feed, bool recent);
/** Whether the recorder has sent anything yet. */
bool op_top_feed_has_begun(const struct op_top_feed *feed);
/** @event's lost samples, and those of the unfinished segment, whose events are not yet known. */
uint64_t op_top_feed_lost(const struct op_top_feed *feed, uint32_t event);
void op_top_feed_free(struct op_top_feed *feed);
