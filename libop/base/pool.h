// Memory that is released all at once, and one copy of each string kept in it.
#pragma once

#include "libop/base/map.h"

/** Zeroed means empty. Nothing in a pool ever moves. */
struct op_pool {
	struct OP_VEC(char *) blocks;
	char *next;
	size_t left;
	struct OP_MAP(const char *, bool) strings;
};

/** A copy of @data followed by a NUL, with no particular alignment. */
OP_ALLOCATES const void *op_pool_copy(struct op_pool *pool, const void *data, size_t size);
/** The pool's one copy of @text, so that equal strings have equal addresses. NULL gives NULL. */
const char *op_pool_intern(struct op_pool *pool, const char *text);
/** The same for formatted text. */
OP_PRINTF(2, 3) const char *op_pool_format(struct op_pool *pool, const char *format, ...);
void op_pool_free(struct op_pool *pool);
