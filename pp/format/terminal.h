// What a text report may assume of where it is shown.
#pragma once

#include <stdbool.h>

/** Zeroed is a file or a pipe. */
struct op_terminal {
	unsigned rows, columns; // 0 if not known.
	bool colour, utf8;
};

/** The terminal at @fd, if it is one. NO_COLOR and TERM=dumb turn colour off. */
struct op_terminal op_terminal_at(int fd);

enum op_style {
	OP_STYLE_PLAIN,
	OP_STYLE_QUIET,
	OP_STYLE_HOT,
	OP_STYLE_BETTER,
	OP_STYLE_KERNEL,
	OP_STYLE_LANGUAGE,
	OP_STYLE_FOCUSED,
};

/** The escape sequence that changes to @style; empty without colour. */
const char *op_terminal_style(const struct op_terminal *terminal, enum op_style style);
