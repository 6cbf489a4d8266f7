// Two lines of summary, the titles, the rows, and one line at the foot.
#include "pp/optop/display.h"

#include <curses.h>
#include <errno.h>
#include <sys/ioctl.h>
#include <term.h>
#include <unistd.h>

#include "pp/optop/messages.h"

#define ROWS_ABOVE 3
#define ESCAPE_DELAY_MS 50

struct op_display {
	FILE *keyboard;
	SCREEN *screen;
};

bool op_display_is_usable(void)
{
	int status;
	if (!isatty(STDOUT_FILENO) || setupterm(NULL, STDOUT_FILENO, &status) != OK)
		return false;
	bool moves = cursor_address != NULL;
	del_curterm(cur_term);
	return moves;
}

struct op_error *op_display_open(struct op_display **ret)
{
	// Standard input may be the profile.
	FILE *keyboard = fopen(isatty(STDIN_FILENO) ? "/dev/stdin" : "/dev/tty", "re");
	SCREEN *screen = keyboard ? newterm(NULL, stdout, keyboard) : NULL;
	if (!screen)
		return op_error_hint(op_error_errno(errno, "cannot use the terminal"),
				     "--batch needs none.");
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	*ret = op_memdup(&(struct op_display){ keyboard, screen }, sizeof(**ret));
	return NULL;
}

int op_display_fd(const struct op_display *display)
{
	return fileno(display->keyboard);
}

int op_display_key(void)
{
	static const int meanings[][2] = {
		{ ERR, 0 },
		{ KEY_UP, OP_TOP_UP },
		{ KEY_DOWN, OP_TOP_DOWN },
		{ KEY_PPAGE, OP_TOP_PAGE_UP },
		{ KEY_NPAGE, OP_TOP_PAGE_DOWN },
		{ KEY_HOME, OP_TOP_HOME },
		{ KEY_END, OP_TOP_END },
		{ KEY_LEFT, OP_TOP_LEFT },
		{ KEY_RIGHT, OP_TOP_RIGHT },
		{ KEY_BACKSPACE, OP_TOP_BACKSPACE },
		{ '\b', OP_TOP_BACKSPACE },
		{ 0x7f, OP_TOP_BACKSPACE },
		{ KEY_ENTER, '\n' },
	};
	for (;;) {
		int key = getch();
		for (size_t i = 0; i < OP_ARRAY_LEN(meanings); i++)
			if (key == meanings[i][0])
				return meanings[i][1];
		if (key == '\f') // Ctrl-L.
			clearok(curscr, true);
		else if (key > 0 && key < KEY_MIN)
			return key;
	}
}

void op_display_resize(void)
{
	struct winsize size;
	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
		resizeterm(size.ws_row, size.ws_col);
	clearok(curscr, true);
}

static void draw_line(int y, const char *text, attr_t look)
{
	op_autofree char *fitted = op_screen_fit(text, (size_t)COLS);
	if (y < 0 || y >= LINES)
		return;
	mvaddstr(y, 0, fitted);
	mvchgat(y, 0, -1, look, 0, NULL);
}

static void draw_row(int y, const struct op_screen_row *row, struct op_screen_layout layout,
		     attr_t look)
{
	op_autofree char *text = op_screen_row_text(row, layout);
	draw_line(y, text, look);
}

static char *foot_text(const struct op_browser *browser)
{
	struct op_visit *visit = op_browser_visit(browser);
	if (browser->typing || visit->search.len)
		return op_format("/%s%s", op_buffer_text(&visit->search),
				 browser->typing ? "_" : "  (Esc clears)");
	return op_format("? keys  Enter open  l lines  Esc back  / search  p processes  q quit%s",
			 op_messages_warning() ? "  m warnings" : "");
}

struct op_error *op_display_draw(struct op_browser *browser)
{
	browser->height = (size_t)OP_MAX(LINES - ROWS_ABOVE - 1, 1);
	OP_TRY(op_browser_build(browser));
	const struct op_screen *screen = &browser->screen;
	const struct op_visit *visit = op_browser_visit(browser);
	struct op_screen_layout layout = op_screen_layout(screen, (size_t)COLS);

	erase();
	draw_line(0, screen->summary[0], A_NORMAL);
	draw_line(1, screen->summary[1], A_BOLD);
	draw_row(2, &screen->titles, layout, A_UNDERLINE);
	size_t end = OP_MIN(browser->found.len, visit->top + browser->height);
	for (size_t i = visit->top; i < end; i++) {
		const struct op_screen_row *row = &screen->rows.at[browser->found.at[i]];
		draw_row(ROWS_ABOVE + (int)(i - visit->top), row, layout,
			 (i == visit->cursor ? A_REVERSE : A_NORMAL) |
				 (row->is_heading ? A_BOLD : A_NORMAL));
	}
	op_autofree char *foot = foot_text(browser);
	if (LINES > ROWS_ABOVE + 1)
		draw_line(LINES - 1, foot, browser->typing ? A_BOLD : A_DIM);
	refresh();
	return NULL;
}

void op_display_free(struct op_display *display)
{
	endwin();
	delscreen(display->screen);
	fclose(display->keyboard);
	free(display);
}
