// Spans are sorted by start. Each knows the highest end so far, which is how far back to search.
#include "pp/symbol/spans.h"

#include "libop/base/radix.h"

void op_spans_index(struct op_spans *spans)
{
	op_vec_sort_by(spans, start);
	uint64_t reach = 0;
	op_each(span, spans)
		span->reach = reach = OP_MAX(reach, span->end);
}

void op_span_guide_build(struct op_span_guide *guide, const struct op_spans *spans)
{
	if (!spans->len)
		return;
	uint64_t width = op_vec_last(spans)->start - spans->at->start;
	while (guide->shift < 63 && width >> guide->shift >= spans->len)
		guide->shift++;
	op_each(span, spans)
		while (guide->firsts.len <= (span->start - spans->at->start) >> guide->shift)
			op_vec_push(&guide->firsts, (uint32_t)(span - spans->at));
	op_vec_push(&guide->firsts, (uint32_t)spans->len);
}

// How many spans start at or below @address.
static size_t count_below(const struct op_spans *spans, const struct op_span_guide *guide,
			  uint64_t address)
{
	if (!guide || !guide->firsts.len || address < spans->at->start)
		return op_vec_upper_bound(spans, start, address);
	uint64_t part = (address - spans->at->start) >> guide->shift;
	if (part >= guide->firsts.len - 1)
		return spans->len;
	const uint32_t *first = &guide->firsts.at[part];
	const struct op_spans within = { spans->at + first[0], first[1] - first[0] };
	return first[0] + op_vec_upper_bound(&within, start, address);
}

uint32_t op_spans_find_guided(const struct op_spans *spans, const struct op_span_guide *guide,
			      uint64_t address)
{
	uint32_t found = OP_NO_ITEM;
	size_t i = count_below(spans, guide, address);
	while (i-- > 0 && spans->at[i].reach > address) {
		const struct op_span *span = &spans->at[i];
		if (span->end > address && (found == OP_NO_ITEM || span->item > found))
			found = span->item;
	}
	return found;
}

uint32_t op_spans_find_lowest(const struct op_spans *spans, uint64_t address)
{
	uint32_t found = OP_NO_ITEM;
	size_t i = op_vec_upper_bound(spans, start, address);
	while (i-- > 0 && spans->at[i].reach > address)
		if (spans->at[i].end > address)
			found = OP_MIN(found, spans->at[i].item);
	return found;
}
