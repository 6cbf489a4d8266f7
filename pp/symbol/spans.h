// Address ranges that may overlap, each standing for an item of some other list.
#pragma once

#include "libop/base/vec.h"

#define OP_NO_ITEM UINT32_MAX

struct op_span {
	uint64_t start, end;
	uint64_t reach; // The highest end so far, which bounds a search.
	uint32_t item;
};

/** Zeroed means empty. Add them all, call op_spans_index(), then search. */
struct op_spans OP_VEC(struct op_span);

/** The end of @size bytes at @start, or of the address space if that comes first. */
static inline uint64_t op_span_end(uint64_t start, uint64_t size)
{
	return start + OP_MIN(size, UINT64_MAX - start);
}

static inline void op_spans_add(struct op_spans *spans, uint64_t start, uint64_t end, size_t item)
{
	op_vec_push(spans, (struct op_span){ .start = start, .end = end, .item = (uint32_t)item });
}

/** Sort by start, keeping the order of equals. */
void op_spans_index(struct op_spans *spans);

/** Shortens searches in many spans: their addresses are cut into about as many equal parts. */
struct op_span_guide {
	struct op_u32s firsts; // By part: how many spans start before it. The caller frees it.
	unsigned shift;
};

/** Fill the zeroed @guide for the indexed @spans. */
void op_span_guide_build(struct op_span_guide *guide, const struct op_spans *spans);
/** op_spans_find(), sooner. @guide may be NULL or zeroed. */
uint32_t op_spans_find_guided(const struct op_spans *spans, const struct op_span_guide *guide,
			      uint64_t address);

/** The highest item among the spans that hold @address, or OP_NO_ITEM. */
static inline uint32_t op_spans_find(const struct op_spans *spans, uint64_t address)
{
	return op_spans_find_guided(spans, NULL, address);
}

/** The same for the lowest item. */
uint32_t op_spans_find_lowest(const struct op_spans *spans, uint64_t address);
