// Fitting rows to a width. Widths are the terminal's columns, as the locale counts them.
#include "pp/optop/screen.h"

#include <wchar.h>

#include "libop/base/buffer.h"
#include "libop/base/text.h"

#define FIGURE_WIDTH 7
#define GAP 2
#define ROOMY_NAME 32 // Other columns are dropped to give a name this much.
#define ALIGNED_NAME 60 // Where lines have no limit, a longer name pushes its detail aside.
#define LEAST_DETAIL 8

struct op_screen_row *op_screen_add(struct op_screen *screen, const char *name, const char *detail)
{
	struct op_screen_row *row = op_vec_extend(&screen->rows, 1);
	row->name = op_pool_intern(&screen->pool, name);
	row->detail = op_pool_intern(&screen->pool, detail);
	return row;
}

void op_screen_add_heading(struct op_screen *screen, const char *text)
{
	op_screen_add(screen, text, NULL)->is_heading = true;
}

void op_screen_free(struct op_screen *screen)
{
	op_vec_free(&screen->rows);
	op_pool_free(&screen->pool);
	*screen = (struct op_screen){ 0 };
}

/*
 * Append what fits of @text in @limit columns, and return the columns that all of it would take.
 * A character without a width, such as one that reverses the direction of writing, becomes '?'.
 */
static size_t add_visible(struct op_buffer *out, const char *text, size_t limit, size_t *used)
{
	op_autofree char *safe = op_text_printable(text ?: "", "");
	size_t columns = 0;
	*used = 0;
	for (const char *at = safe; *at;) {
		size_t bytes = op_utf8_length(at) ?: 1;
		wchar_t wide = (unsigned char)*at;
		bool known = bytes == 1 || mbrtowc(&wide, at, bytes, &(mbstate_t){ 0 }) == bytes;
		int width = known ? wcwidth(wide) : 0;
		columns += (size_t)OP_MAX(width, 1);
		if (columns <= limit) {
			op_buffer_add(out, width > 0 ? at : "?", width > 0 ? bytes : 1);
			*used = columns;
		}
		at += bytes;
	}
	return columns;
}

static size_t columns_of(const char *text)
{
	size_t used;
	return add_visible(NULL, text, 0, &used);
}

// A text that is cut ends in '~'. Returns the columns that were used.
static size_t add_fitted(struct op_buffer *out, const char *text, size_t width)
{
	bool cut = columns_of(text) > width;
	size_t used;
	add_visible(out, text, width - (cut && width), &used);
	op_buffer_add(out, "~", cut && width);
	return used + (cut && width);
}

char *op_screen_fit(const char *text, size_t width)
{
	struct op_buffer out = { 0 };
	add_fitted(&out, text, width ?: SIZE_MAX);
	return op_buffer_steal_text(&out);
}

static size_t figures_width(size_t figures)
{
	return figures ? figures * (FIGURE_WIDTH + 1) + 1 : 0;
}

struct op_screen_layout op_screen_layout(const struct op_screen *screen, size_t width)
{
	struct op_screen_layout layout = { 0, columns_of(screen->titles.name),
					   columns_of(screen->titles.detail) };
	while (layout.figures < OP_SCREEN_FIGURES && *screen->titles.figures[layout.figures])
		layout.figures++;
	op_each(row, &screen->rows) { // Bytes are enough for a wish.
		if (row->is_heading)
			continue;
		layout.name = OP_MAX(layout.name, strlen(row->name));
		layout.detail = OP_MAX(layout.detail, strlen(row->detail ?: ""));
	}
	if (!width)
		return (struct op_screen_layout){ layout.figures, OP_MIN(layout.name, ALIGNED_NAME),
						  SIZE_MAX };

	size_t least = OP_MIN(layout.name, ROOMY_NAME);
	while (layout.figures > 1 && figures_width(layout.figures) + least > width)
		layout.figures--;
	size_t room = width - OP_MIN(width, figures_width(layout.figures));
	if (!layout.detail || room < least + GAP + LEAST_DETAIL)
		return (struct op_screen_layout){ layout.figures, room, 0 };
	size_t kept = OP_MIN(OP_MIN(layout.detail + GAP, room / 3), room - least);
	layout.name = OP_MIN(layout.name, room - kept);
	layout.detail = room - layout.name - GAP;
	return layout;
}

char *op_screen_row_text(const struct op_screen_row *row, struct op_screen_layout layout)
{
	struct op_buffer out = { 0 };
	bool unlimited = layout.detail == SIZE_MAX;
	size_t width = figures_width(layout.figures) + layout.name +
		       (layout.detail ? GAP + layout.detail : 0);
	if (row->is_heading)
		return op_screen_fit(row->name, unlimited ? 0 : width);
	for (size_t i = 0; i < layout.figures; i++)
		op_buffer_printf(&out, "%*s ", FIGURE_WIDTH, row->figures[i]);
	op_buffer_add(&out, " ", layout.figures > 0);
	size_t used = add_fitted(&out, row->name, unlimited ? SIZE_MAX : layout.name);
	if (row->detail && *row->detail && layout.detail) {
		op_buffer_printf(&out, "%*s", (int)(layout.name - OP_MIN(used, layout.name) + GAP),
				 "");
		add_fitted(&out, row->detail, layout.detail);
	}
	return op_buffer_steal_text(&out);
}
