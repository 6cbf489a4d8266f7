#include "pp/symbol/spans.h"

#define DIGIT_BITS 8
#define DIGITS (1 << DIGIT_BITS)

static void sort_by_digit(const struct op_span *from, struct op_span *to, size_t len, int shift)
{
	size_t next[DIGITS + 1] = { 0 };
	for (size_t i = 0; i < len; i++)
		next[(from[i].start >> shift) % DIGITS + 1]++;
	for (size_t digit = 1; digit < DIGITS; digit++)
		next[digit] += next[digit - 1];
	for (size_t i = 0; i < len; i++)
		to[next[(from[i].start >> shift) % DIGITS]++] = from[i];
}

// A radix sort: the addresses of one file differ in three or four bytes, so it beats qsort().
static void sort_by_start(struct op_spans *spans)
{
	uint64_t varying = 0;
	bool sorted = true;
	for (size_t i = 1; i < spans->len; i++) {
		varying |= spans->at[i].start ^ spans->at[0].start;
		sorted &= spans->at[i - 1].start <= spans->at[i].start;
	}
	if (sorted)
		return;

	op_autofree struct op_span *spare = op_calloc(spans->len, sizeof(*spare));
	spans->cap = spans->len;
	for (int shift = 0; shift < 64; shift += DIGIT_BITS) {
		if ((varying >> shift) % DIGITS == 0)
			continue;
		struct op_span *from = spans->at;
		sort_by_digit(from, spare, spans->len, shift);
		spans->at = spare;
		spare = from;
	}
}

void op_spans_index(struct op_spans *spans)
{
	sort_by_start(spans);
	uint64_t reach = 0;
	op_each(span, spans)
		span->reach = reach = OP_MAX(reach, span->end);
}

uint32_t op_spans_find(const struct op_spans *spans, uint64_t address)
{
	uint32_t found = OP_NO_ITEM;
	size_t i = op_vec_upper_bound(spans, start, address);
	while (i-- > 0 && spans->at[i].reach > address) {
		const struct op_span *span = &spans->at[i];
		if (span->end > address && (found == OP_NO_ITEM || span->item > found))
			found = span->item;
	}
	return found;
}
