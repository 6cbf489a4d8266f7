// Copying the code that no table covers, so that rules can be inferred with the file closed.
#include "libop/unwind/tables.h"

#define FUNCTION_ALIGNMENT 16
#define MAX_RANGES 65536 // Each takes a read.

struct copier {
	struct op_cfi *cfi;
	struct op_elf *elf;
	size_t limit;
	size_t next[2]; // In each table, the first entry that has not been passed.
};

/** Step over the code that tables cover from *@start on, and return where they next cover any. */
static uint64_t find_gap(struct copier *copier, uint64_t *start)
{
	const struct op_cfi *cfi = copier->cfi;
	uint64_t base = cfi->segments.at[0].address;
	uint64_t go_start = cfi->go.text - base, go_end = cfi->go.text_end - base;
	for (;;) {
		uint64_t before = *start, end = UINT64_MAX;
		if (cfi->go.function_count && *start < go_start)
			end = go_start;
		else if (cfi->go.function_count)
			*start = OP_MAX(*start, go_end);
		for (size_t i = 0; i < OP_ARRAY_LEN(cfi->tables); i++) {
			const struct op_range_index *keys = &cfi->tables[i].keys;
			size_t *next = &copier->next[i];
			for (; *next < keys->len && keys->at[*next].start <= *start; ++*next)
				*start = OP_MAX(*start, (uint64_t)keys->at[*next].start +
								keys->at[*next].size);
			if (*next < keys->len)
				end = OP_MIN(end, keys->at[*next].start);
		}
		if (*start == before)
			return end;
	}
}

static void copy_range(struct copier *copier, uint64_t start, uint64_t size, uint64_t offset)
{
	struct op_cfi *cfi = copier->cfi;
	size_t position = cfi->code.len;
	size = OP_MIN(size, copier->limit - position);
	if (!size || cfi->untabled.len == MAX_RANGES)
		return;
	if (op_elf_copy(copier->elf, offset, size, op_vec_extend(&cfi->code, size)))
		op_vec_push(&cfi->untabled,
			    { (uint32_t)start, (uint32_t)size, (uint32_t)position });
	else
		copier->limit = cfi->code.len = position;
}

void op_copy_untabled_code(struct op_cfi *cfi, struct op_elf *elf, const struct op_elf_parts *parts,
			   size_t limit)
{
	struct copier copier = { cfi, elf, limit };
	uint64_t start = 0; // Like all addresses here, less that of the first segment.
	op_each(part, parts) {
		uint64_t part_start = part->address - cfi->segments.at[0].address;
		if (part_start > UINT32_MAX || part->size > UINT32_MAX - part_start)
			continue;
		uint64_t part_end = part_start + part->size;
		for (start = OP_MAX(start, part_start); start < part_end;) {
			uint64_t end = find_gap(&copier, &start);
			end = OP_MAX(start, OP_MIN(end, part_end));
			bool is_padding = end - start < FUNCTION_ALIGNMENT && end < part_end &&
					  end % FUNCTION_ALIGNMENT == 0;
			if (!is_padding)
				copy_range(&copier, start, end - start,
					   part->offset + (start - part_start));
			start = end;
		}
	}
	cfi->code.cap = cfi->code.len;
	cfi->code.at = op_realloc(cfi->code.at, cfi->code.cap, 1);
}
