// The patterns of --focus and --ignore: POSIX extended regular expressions for functions' names.
#pragma once

#include <regex.h>

#include "libop/base/error.h"
#include "libop/base/vec.h"

struct op_pattern {
	const char *text; // Borrowed.
	regex_t *regex; // NULL if @text stands for unnamed code, as "[libc.so.6]" does, or
	char *invalid; // is no expression, for this reason. Then it must be a whole name.
};

struct op_patterns OP_VEC(struct op_pattern);

/** Append @texts, which are borrowed, to @patterns. @option is for messages. */
OP_CHECKED struct op_error *op_patterns_compile(const char *option, const struct op_strings *texts,
						struct op_patterns *patterns);
void op_patterns_free(struct op_patterns *patterns);

/** Whether @pattern is found in @name, or is that very name. */
bool op_pattern_matches(const struct op_pattern *pattern, const char *name);
bool op_patterns_match(const struct op_patterns *patterns, const char *name);
