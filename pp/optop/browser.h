// What optop's keys do. It knows no terminal: keys come in, and a screen with a cursor goes out.
#pragma once

#include "libop/base/buffer.h"
#include "pp/optop/rows.h"

/** The keys that are not characters. Enter is '\n', and Escape '\033'. */
enum op_top_key {
	OP_TOP_UP = 256,
	OP_TOP_DOWN,
	OP_TOP_PAGE_UP,
	OP_TOP_PAGE_DOWN,
	OP_TOP_HOME,
	OP_TOP_END,
	OP_TOP_LEFT,
	OP_TOP_RIGHT,
	OP_TOP_BACKSPACE,
};

/** A screen that was gone to, and where the user was in it. */
struct op_visit {
	struct op_topic topic;
	struct op_buffer search;
	size_t cursor, top; // Among the rows that the search leaves.
	/** The row that the cursor stays on while the order changes; none until it is moved. */
	const char *name, *detail;
};

struct op_browser {
	struct op_top_feed *feed;
	struct op_top_settings settings;
	bool event_chosen;
	struct OP_VEC(struct op_visit) visits; // The last is the current one.
	struct op_pool pool; // Their strings.
	bool typing; // Keys go to the search.
	bool stale; // The screen must be built again.
	bool done;

	struct op_screen screen;
	struct op_u32s found; // Its rows that the search leaves.
	size_t height; // How many of them are shown at once. The caller sets it.
};

/** Start the zeroed @browser where the feed's options say. */
void op_browser_init(struct op_browser *browser, struct op_top_feed *feed);
void op_browser_press(struct op_browser *browser, int key);
/** Show the feed's latest counts, unless the user has paused. */
void op_browser_update(struct op_browser *browser);
/** Bring the screen, the search and the cursor up to date. */
OP_CHECKED struct op_error *op_browser_build(struct op_browser *browser);
void op_browser_free(struct op_browser *browser);

static inline struct op_visit *op_browser_visit(const struct op_browser *browser)
{
	return op_vec_last(&browser->visits);
}
