// One screen of optop as text, before it is fitted to a terminal or printed.
#pragma once

#include "libop/base/pool.h"
#include "pp/query/key.h"

enum op_screen_kind {
	OP_SCREEN_LIST, // By any keys.
	OP_SCREEN_CALLS, // A function between its callers and its callees.
	OP_SCREEN_LINES, // A function's source lines.
	OP_SCREEN_HELP,
	OP_SCREEN_MESSAGES,
};

/** Keep only the counts that have this value. */
struct op_narrowing {
	enum op_key key;
	struct op_value value;
};

/** What a screen is about. Its strings are borrowed. */
struct op_topic {
	enum op_screen_kind kind;
	struct op_keys keys; // Of a list.
	const char *function, *image; // Without an image, any function of that name.
	struct op_narrowing only[OP_KEY_COUNT];
	size_t narrowings;
};

#define OP_SCREEN_FIGURES 3

/** The strings are untrusted text, and may be NULL. */
struct op_screen_row {
	char figures[OP_SCREEN_FIGURES][12]; // Each is right-aligned, and may be empty.
	const char *name, *detail;
	bool is_heading;
	bool is_subject; // It is the function that the screen is about.

	/* What Enter goes to: a function, or else the counts of a row in a list. */
	const char *function, *image;
	struct op_value values[OP_KEY_COUNT]; // By the list's keys.
	bool opens;
};

/** Zeroed means empty. It owns all its strings. */
struct op_screen {
	const char
		*summary[2]; // What is watched; and the event, the selection and what is missing.
	struct op_screen_row titles;
	struct OP_VEC(struct op_screen_row) rows;
	struct op_pool pool;
};

/** Append a row, which is borrowed until the next is added. @name and @detail are copied. */
struct op_screen_row *op_screen_add(struct op_screen *screen, const char *name, const char *detail);
/** The same for a heading, or a remark. */
void op_screen_add_heading(struct op_screen *screen, const char *text);
void op_screen_free(struct op_screen *screen);

/** How wide each column is. */
struct op_screen_layout {
	size_t figures, name, detail;
};

/** For rows of at most @width columns, or of any length if that is 0. The name gives way last. */
struct op_screen_layout op_screen_layout(const struct op_screen *screen, size_t width);
/** These two give text that is safe for a terminal. The caller frees it. */
OP_ALLOCATES char *op_screen_row_text(const struct op_screen_row *row,
				      struct op_screen_layout layout);
/** @text, cut to @width columns unless that is 0. */
OP_ALLOCATES char *op_screen_fit(const char *text, size_t width);
