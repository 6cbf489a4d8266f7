// The parts of the cursor that are too rare to be inline.
#include "libop/base/cursor.h"

const char *op_cursor_string(struct op_cursor *c)
{
	size_t left = op_cursor_left(c);
	size_t length = left ? strnlen((const char *)c->data + c->pos, left) : 0;
	const uint8_t *text = op_cursor_bytes(c, length + 1);
	return text ? (const char *)text : "";
}

struct op_error *op_cursor_error(const struct op_cursor *c, const char *what)
{
	if (!c->overrun)
		return NULL;
	struct op_error *err = op_error_new("%s is cut short at byte %zu", what, c->pos);
	return c->name ? op_error_wrap(err, "%s", c->name) : err;
}
