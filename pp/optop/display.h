// The terminal: drawing a browser's screen, and reading keys. Only this knows of curses.
#pragma once

#include "pp/optop/browser.h"

struct op_display;

#ifdef HAVE_NCURSESW
/** Whether standard output is a terminal that can move its cursor, and there is a keyboard. */
bool op_display_is_usable(void);
#else
static inline bool op_display_is_usable(void)
{
	return false;
}
#endif

/** Take over the screen until op_display_free(). */
OP_CHECKED struct op_error *op_display_open(struct op_display **ret);
/** For poll(): the keyboard. */
int op_display_fd(const struct op_display *display);
/** The next key, as op_browser_press() takes it; 0 if none is waiting. */
int op_display_key(void);
/** Call it after SIGWINCH. */
void op_display_resize(void);
OP_CHECKED struct op_error *op_display_draw(struct op_browser *browser);
void op_display_free(struct op_display *display);
OP_DEFINE_AUTO(op_display);
