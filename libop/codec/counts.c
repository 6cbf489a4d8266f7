// Encoding and decoding the columns of a block of counts.
#include "libop/codec/counts.h"

#include "libop/codec/number.h"
#include "libop/codec/rows.h"

enum column {
	SLICES = OP_SLICE_COLUMN,
	GROUPS,
	ENTRIES,
	SAMPLES,
	BITS,
	WEIGHTS,
	ATTRIBUTES,
};

/*
 * An entry is one byte: the class of the gap since the last stack, and the samples if they are 1 to
 * 3. Hot stacks lie close together, so the two say less as a pair than they would apart.
 */
#define GAP_CLASSES 64
#define FEW_SAMPLES 3

struct group {
	uint32_t slice, task;
	uint16_t event, cpu;
	struct op_attributes attributes;
};

struct groups OP_MAP(struct group, uint32_t); // The value is the group's rank.

static int compare_groups(const void *left, const void *right, void *context)
{
	const struct groups *groups = context;
	const struct group *a = &groups->at[*(const uint32_t *)left].key;
	const struct group *b = &groups->at[*(const uint32_t *)right].key;
	return OP_COMPARE(a->event, b->event)	?:
	       OP_COMPARE(a->slice, b->slice)	?:
	       OP_COMPARE(a->task, b->task)	?:
	       OP_COMPARE(a->cpu, b->cpu) ?: OP_COMPARE(a->attributes.state, b->attributes.state);
}

// Sort by group and stack. Returns how many low bits of each key are the stack.
static unsigned sort_counts(const struct op_counts *counts, struct op_sorter *sorter)
{
	op_automap struct groups groups = { 0 };
	uint32_t stacks = 1;
	sorter->items.len = 0;
	op_vec_reserve(&sorter->items, counts->len);
	op_each(count, counts) {
		uint32_t group = op_map_intern(&groups, { count->slice, count->task, count->event,
							  count->cpu, count->attributes });
		sorter->items.at[sorter->items.len++] =
			(struct op_sort_item){ group, (uint32_t)(count - counts->at) };
		stacks |= count->stack;
	}

	op_autovec struct op_u32s order = { 0 };
	for (uint32_t i = 0; i < groups.len; i++)
		op_vec_push(&order, i);
	op_vec_sort(&order, compare_groups, &groups);
	for (uint32_t i = 0; i < order.len; i++)
		groups.at[order.at[i]].value = i;

	unsigned stack_bits = 32 - (unsigned)__builtin_clz(stacks);
	op_each(item, &sorter->items)
		item->key = (uint64_t)groups.at[item->key].value << stack_bits |
			    counts->at[item->index].stack;
	op_sorter_sort(sorter);
	return stack_bits;
}

static void put_slices(struct op_buffer *out, const struct op_slices *slices)
{
	struct op_slice last = { 0 };
	op_each(slice, slices) {
		op_buffer_varint(out, op_zigzag(slice->start - last.end));
		op_buffer_varint(out,
				 op_zigzag(slice->end - slice->start - (last.end - last.start)));
		last = *slice;
	}
}

struct writing {
	struct op_buffer *column;
	struct op_bit_writer bits;
	struct op_count last_group;
	bool weighted, attributed; // Whether the block has those columns.
};

static void put_entry(struct writing *w, uint32_t gap, const struct op_count *count)
{
	unsigned few = count->samples <= FEW_SAMPLES ? (unsigned)count->samples : 0;
	op_vec_push(&w->column[ENTRIES], few * GAP_CLASSES + op_number_put(&w->bits, gap));
	if (!few)
		op_vec_push(&w->column[SAMPLES], op_number_put(&w->bits, count->samples));
	if (w->weighted)
		op_vec_push(&w->column[WEIGHTS], op_number_put(&w->bits, count->weight));
}

static void put_group(struct writing *w, const struct op_counts *counts,
		      const struct op_sort_item *item, const struct op_sort_item *end)
{
	const struct op_count *group = &counts->at[item->index];
	size_t before = w->column[ENTRIES].len;
	for (uint32_t next = 0; item < end;) {
		struct op_count sum = counts->at[item->index];
		for (item++; item < end && item->key == item[-1].key; item++) {
			sum.samples += counts->at[item->index].samples;
			sum.weight += counts->at[item->index].weight;
		}
		put_entry(w, sum.stack - next, &sum);
		next = sum.stack + 1;
	}
	struct op_buffer *out = &w->column[GROUPS];
	op_buffer_varint(out, group->event);
	op_buffer_varint(out, (uint32_t)(group->slice - w->last_group.slice));
	op_buffer_varint(out, op_zigzag((uint64_t)group->task - w->last_group.task));
	op_buffer_varint(out, (uint16_t)(group->cpu + 1));
	op_buffer_varint(out, w->column[ENTRIES].len - before);
	if (w->attributed)
		op_row_put(&w->column[ATTRIBUTES], OP_ROW_ATTRIBUTES, &group->attributes);
	w->last_group = *group;
}

size_t op_counts_encode(const struct op_counts *counts, const struct op_slices *slices,
			struct op_sorter *sorter, struct op_packer *packer)
{
	struct writing w = { packer->column, { &packer->column[BITS] } };
	op_each(count, counts) {
		w.weighted |= count->weight != 0;
		w.attributed |=
			!op_attributes_equal(count->attributes, (struct op_attributes){ 0 });
	}
	put_slices(&w.column[SLICES], slices);

	unsigned stack_bits = sort_counts(counts, sorter);
	const struct op_sort_item *items = sorter->items.at;
	for (size_t first = 0, end = 0; first < counts->len; first = end) {
		while (end < counts->len && !((items[end].key ^ items[first].key) >> stack_bits))
			end++;
		put_group(&w, counts, items + first, items + end);
	}
	op_bits_finish(&w.bits);
	return w.column[ENTRIES].len;
}

static void get_slices(struct op_cursor *in, struct op_slices *slices)
{
	struct op_slice slice = { 0 };
	for (slices->len = 0; op_cursor_left(in) && slices->len < OP_BLOCK_MAX_ENTRIES;) {
		uint64_t length = slice.end - slice.start;
		slice.start = slice.end + op_unzigzag(op_cursor_varint(in));
		slice.end = slice.start + length + op_unzigzag(op_cursor_varint(in));
		op_vec_push(slices, slice);
	}
}

// Step @group to the next one, and return how many entries it has.
static uint64_t get_group(struct op_cursor *in, struct op_count *group, size_t slices)
{
	uint64_t event = op_cursor_varint(in);
	group->slice += (uint32_t)op_cursor_varint(in);
	group->task += (uint32_t)op_unzigzag(op_cursor_varint(in));
	uint64_t cpu = op_cursor_varint(in);
	group->event = (uint16_t)event;
	group->cpu = (uint16_t)(cpu - 1);
	in->overrun |= event >= OP_MAX_EVENTS || cpu > UINT16_MAX ||
		       (group->slice != OP_NONE && group->slice >= slices);
	return op_cursor_varint(in);
}

static void get_attributes(struct op_cursor *in, struct op_attributes *attributes)
{
	// A state of a later version is some kind of wait.
	if (in->size && op_row_get(in, OP_ROW_ATTRIBUTES, attributes) &&
	    attributes->state >= OP_STATE_COUNT)
		attributes->state = OP_STATE_SLEEPING;
}

static void get_entries(struct op_cursor *column, struct op_bit_reader *bits, struct op_count count,
			uint64_t entries, struct op_counts *counts)
{
	const uint8_t *entry = op_cursor_bytes(&column[ENTRIES], entries);
	if (!entry)
		return;
	op_vec_reserve(counts, entries);
	struct op_count *to = counts->at + counts->len;
	counts->len += entries;
	for (count.stack = UINT32_MAX; entries--; entry++) {
		count.stack += 1 + (uint32_t)op_number_get(bits, *entry % GAP_CLASSES);
		count.samples = *entry / GAP_CLASSES;
		if (!count.samples)
			count.samples = op_number_get(bits, op_cursor_u8(&column[SAMPLES]));
		if (column[WEIGHTS].size)
			count.weight = op_number_get(bits, op_cursor_u8(&column[WEIGHTS]));
		*to++ = count;
	}
}

bool op_counts_decode(struct op_unpacker *block, struct op_counts *counts, struct op_slices *slices)
{
	struct op_cursor *column = block->column;
	if (column[ENTRIES].size > OP_BLOCK_MAX_ENTRIES)
		return false;
	get_slices(&column[SLICES], slices);

	size_t before = counts->len;
	struct op_bit_reader bits = { &column[BITS] };
	for (struct op_count group = { 0 }; op_cursor_left(&column[GROUPS]);) {
		uint64_t entries = get_group(&column[GROUPS], &group, slices->len);
		get_attributes(&column[ATTRIBUTES], &group.attributes);
		get_entries(column, &bits, group, entries, counts);
	}
	if (!op_unpacker_overrun(block))
		return true;
	counts->len = before;
	return false;
}
