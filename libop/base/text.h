// Text as people type and save it, and names that must stay text wherever they are printed.
#pragma once

#include "libop/base/buffer.h"

/** Equal content; either may be NULL. */
static inline bool op_streq(const char *a, const char *b)
{
	return a == b || (a && b && strcmp(a, b) == 0);
}

/** What follows @prefix in @text, or NULL if it does not start so. */
const char *op_text_after(const char *text, const char *prefix);
bool op_text_ends_with(const char *text, const char *suffix);
/** Cut blanks off both ends, in place. */
char *op_text_trim(char *text);
/** Cut the next blank-separated word off *@rest, in place; NULL at the end. */
char *op_text_word(char **rest);
/** Append the items of a list to @items, empty ones too. A backslash protects @separator. */
void op_text_split(const char *list, char separator, struct op_strings *items);
OP_ALLOCATES char *op_text_join(const struct op_strings *items, const char *separator);
/** Lower-case hex. */
OP_ALLOCATES char *op_text_hex(const void *data, size_t size);

/** The whole of @text as an unsigned number, with strtoull()'s @base. No sign, no overflow. */
OP_CHECKED bool op_parse_u64(const char *text, int base, uint64_t *ret);
/** A number of bytes, perhaps with K, M, G or T (powers of 1024) and B or iB, in either case. */
OP_CHECKED bool op_parse_size(const char *text, uint64_t *ret);
/** A number of seconds from 0.001 to @max, as nanoseconds. */
OP_CHECKED bool op_parse_seconds(const char *text, double max, uint64_t *ret);
/** A list such as "0,2-5", appended to @ids. Ids above @max are refused. */
OP_CHECKED bool op_parse_ranges(const char *text, uint32_t max, struct op_u32s *ids);

/** The length of the well-formed UTF-8 character at @text, or 0 if there is none. */
size_t op_utf8_length(const char *text);
/** A copy with control characters, except those in @keep, and non-UTF-8 bytes written as \xNN. */
OP_ALLOCATES char *op_text_printable(const char *text, const char *keep);
/** Append the same to @out, without a NUL. */
void op_text_add_printable(struct op_buffer *out, const char *text, const char *keep);

/** Cuts a string into lines, in place. It hides a BOM, CRs and a missing last newline. */
struct op_lines {
	char *rest;
	unsigned number; // Of the line last returned, from 1.
};

struct op_lines op_lines_of(char *text);
/** The next line without its ending, or NULL. */
char *op_lines_next(struct op_lines *lines);
