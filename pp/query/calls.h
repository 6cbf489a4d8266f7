// The functions that are running at one address: its symbol, and the calls inlined there.
#pragma once

#include "pp/query/query.h"

/** What stands for the outer frames of a stack that was cut short. */
#define OP_TRUNCATED_NAME "[truncated]"

/** An address, which frames with different callers share. */
struct op_site {
	uint64_t offset, image;
};

static inline struct op_site op_query_site(const struct op_query *query, uint32_t frame)
{
	const struct op_frame *at = op_profile_frame(&query->profile, frame);
	return (struct op_site){ at->offset, at->image };
}

struct op_call {
	const char *name; // As op_query_function_name() gives it; NULL if not known.
	const char *mangled;
	struct op_location call_site; // Where it calls the next; zero in the innermost.
};

/** Outermost first, and never empty. It is borrowed until the next op_query_calls(). */
struct op_calls {
	const struct op_call *at;
	size_t len;
	uint32_t site; // Numbers the distinct addresses from 0, for arrays that go by them.
};

struct op_calls op_query_calls(struct op_query *query, uint32_t frame);
/** The line that the call at @depth of @frame has reached. */
struct op_location op_query_call_location(struct op_query *query, uint32_t frame, size_t depth);
/** Whether -i and -e let @frame through. Where inlined functions are rows, they can name those. */
bool op_query_frame_wanted(struct op_query *query, uint32_t frame);

/** What stands for the unnamed code of an image: "[libc.so.6]", "[kernel]". */
const char *op_query_placeholder(struct op_query *query, const char *image_name);
/**
 * The same for the unnamed function at @frame, told from the image's others by the start of its
 * unwind entry if it has one: "[cc1+0x1a2b0]".
 */
const char *op_query_unnamed(struct op_query *query, uint32_t frame, const char *image_name);
/**
 * The name of @call, which is at @frame, the same for each time that a runtime compiled it; or
 * failing that, what op_query_unnamed() gives.
 */
const char *op_query_call_name(struct op_query *query, uint32_t frame, const struct op_call *call);

OP_ALLOCATES struct op_call_cache *op_call_cache_new(void);
/** Forget what is known of @images, whose names have changed. */
void op_call_cache_forget(struct op_call_cache *cache, const struct op_u32s *images);
void op_call_cache_free(struct op_call_cache *cache);
