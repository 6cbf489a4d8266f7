// Indexes generated functions by page, and finds the one that held an address at a time.
#include "libop/image/jitcode.h"

#include "libop/base/clock.h"

#define PAGE_SHIFT 12
#define MAX_FUNCTION_SIZE (UINT64_C(1) << 30)
// How many of one page's loads are looked at, so that no file can make a look-up slow.
#define MAX_STEPS 4096
// A runtime may announce code after it has begun to run: Java does so from another thread.
#define ANNOUNCEMENT_DELAY OP_SECOND
#define MAX_UNLOADED_PAGES 256
// A hash table's index, at its emptiest and while it is being rebuilt, for each entry.
#define INDEX_WEIGHT 48
#define NEW_LIST_WEIGHT 48 // The least that a page's list takes from malloc().
#define PAGE_WEIGHT (sizeof(uint64_t) + sizeof(struct op_jit_page) + INDEX_WEIGHT + NEW_LIST_WEIGHT)

const char *op_jit_code_intern(struct op_jit_code *code, const char *text)
{
	size_t known = code->pool.strings.len;
	const char *copy = op_pool_intern(&code->pool, text);
	if (code->pool.strings.len > known)
		code->weight += strlen(copy) + 1 + sizeof(*code->pool.strings.at) + INDEX_WEIGHT;
	return copy;
}

static bool holds(const struct op_jit_load *load, uint64_t address)
{
	return address - load->start < load->size;
}

static uint64_t last_byte(const struct op_jit_load *load)
{
	return load->start + (load->size - 1);
}

// The first load that holds @address, going from position @at in its page's list by @step.
static struct op_jit_load *scan(const struct op_jit_code *code, const struct op_jit_page *page,
				size_t at, int step, uint64_t address)
{
	for (size_t steps = 0; at < page->loads.len && steps < MAX_STEPS; at += step, steps++)
		if (holds(&code->loads.at[page->loads.at[at]], address))
			return &code->loads.at[page->loads.at[at]];
	return NULL;
}

static struct op_jit_load *starting_at(const struct op_jit_code *code, uint64_t start)
{
	const struct op_jit_page *page = op_map_find(&code->pages, start >> PAGE_SHIFT);
	struct op_jit_load *load = page ? scan(code, page, page->loads.len - 1, -1, start) : NULL;
	return load && load->start == start && !load->unloaded ? load : NULL;
}

// One more than the highest generation among the loads that touch [@first, @last] of one page.
static uint32_t generation_over(const struct op_jit_code *code, const struct op_jit_page *page,
				uint64_t first, uint64_t last)
{
	uint32_t generation = 0;
	for (size_t steps = 1; steps <= page->loads.len; steps++) {
		const struct op_jit_load *old =
			&code->loads.at[page->loads.at[page->loads.len - steps]];
		if (steps > MAX_STEPS)
			return page->next_generation;
		if (old->start > last || last_byte(old) < first)
			continue;
		generation = OP_MAX(generation, old->generation + 1);
		if (holds(old, first) && holds(old, last)) // It outranks all that lie below it.
			break;
	}
	return generation;
}

size_t op_jit_code_weight_of(uint64_t size)
{
	return size > MAX_FUNCTION_SIZE ? 0 : (size >> PAGE_SHIFT) * PAGE_WEIGHT;
}

static void add_load(struct op_jit_code *code, struct op_jit_load load)
{
	if (!load.size || load.size > MAX_FUNCTION_SIZE || last_byte(&load) < load.start)
		return;
	uint64_t first_page = load.start >> PAGE_SHIFT, last_page = last_byte(&load) >> PAGE_SHIFT;
	size_t known_pages = code->pages.len;
	load.generation = 0;
	for (uint64_t number = first_page; number <= last_page; number++) {
		uint32_t generation =
			generation_over(code, op_map_slot(&code->pages, number),
					OP_MAX(load.start, number << PAGE_SHIFT),
					OP_MIN(last_byte(&load), ((number + 1) << PAGE_SHIFT) - 1));
		load.generation = OP_MAX(load.generation, generation);
	}
	for (uint64_t number = first_page; number <= last_page; number++) {
		struct op_jit_page *page = op_map_slot(&code->pages, number);
		op_vec_push(&page->loads, (uint32_t)code->loads.len);
		page->next_generation = OP_MAX(page->next_generation, load.generation + 1);
	}
	op_vec_push(&code->loads, load);
	code->weight += sizeof(load) + 2 * sizeof(uint32_t) * (last_page - first_page + 1) +
			PAGE_WEIGHT * (code->pages.len - known_pages);
}

static bool is_latest_throughout(const struct op_jit_code *code, const struct op_jit_load *load)
{
	uint64_t number = load->start >> PAGE_SHIFT;
	return load == op_vec_last(&code->loads) ||
	       (number == last_byte(load) >> PAGE_SHIFT &&
		generation_over(code, op_map_find(&code->pages, number), load->start,
				last_byte(load)) == load->generation + 1);
}

void op_jit_code_load(struct op_jit_code *code, struct op_jit_load load,
		      const struct op_jit_lines *lines)
{
	if (lines) {
		load.first_line = (uint32_t)code->lines.len;
		load.line_count = (uint32_t)lines->len;
		op_each(line, lines)
			op_vec_push(&code->lines, *line);
		code->weight += lines->len * sizeof(*lines->at);
	}
	// A function that is announced again, perhaps now with its lines, is still one function.
	struct op_jit_load *same = starting_at(code, load.start);
	if (same && same->size == load.size && same->name == load.name && !same->line_count &&
	    is_latest_throughout(code, same)) {
		same->first_line = load.first_line;
		same->line_count = load.line_count;
	} else {
		add_load(code, load);
	}
}

void op_jit_code_move(struct op_jit_code *code, uint64_t from, uint64_t to, uint64_t size,
		      uint64_t time)
{
	struct op_jit_load *old = starting_at(code, from);
	if (!old)
		return;
	struct op_jit_load moved = *old;
	old->unloaded = time;
	moved.start = to;
	moved.size = size;
	moved.loaded = time;
	add_load(code, moved);
}

void op_jit_code_unload(struct op_jit_code *code, uint64_t start, uint64_t size, uint64_t time)
{
	uint64_t last = start + (size - 1), first_page = start >> PAGE_SHIFT;
	for (uint64_t i = 0; size && i < MAX_UNLOADED_PAGES && first_page + i <= last >> PAGE_SHIFT;
	     i++) {
		const struct op_jit_page *page = op_map_find(&code->pages, first_page + i);
		for (size_t step = 1; page && step <= OP_MIN(page->loads.len, MAX_STEPS); step++) {
			struct op_jit_load *old =
				&code->loads.at[page->loads.at[page->loads.len - step]];
			if (!old->unloaded && old->start <= last && last_byte(old) >= start)
				old->unloaded = OP_MAX(time, 1);
		}
	}
}

bool op_jit_code_has_other(const struct op_jit_code *code, uint64_t address, const char *name)
{
	const struct op_jit_page *page = op_map_find(&code->pages, address >> PAGE_SHIFT);
	for (size_t i = 0; page && i < OP_MIN(page->loads.len, MAX_STEPS); i++) {
		const struct op_jit_load *load = &code->loads.at[page->loads.at[i]];
		if (holds(load, address) && load->name != name)
			return true;
	}
	return false;
}

static const struct op_jit_load *load_at(const struct op_jit_code *code, uint64_t address,
					 uint64_t time)
{
	const struct op_jit_page *page = op_map_find(&code->pages, address >> PAGE_SHIFT);
	if (!page)
		return NULL;
	// Loads are numbered in order of time.
	size_t known = op_vec_upper_bound(&code->loads, loaded, time), before = 0;
	for (size_t high = page->loads.len; before < high;) {
		size_t middle = (before + high) / 2;
		if (page->loads.at[middle] < known)
			before = middle + 1;
		else
			high = middle;
	}
	const struct op_jit_load *load = scan(code, page, before - 1, -1, address);
	if (load && (!load->unloaded || time < load->unloaded))
		return load;
	load = scan(code, page, before, 1, address);
	return load && (code->untimed || load->loaded - time <= ANNOUNCEMENT_DELAY) ? load : NULL;
}

bool op_jit_code_find(const struct op_jit_code *code, uint64_t address, uint64_t time,
		      struct op_jit_function *ret)
{
	const struct op_jit_load *load = load_at(code, address, time);
	if (!load)
		return false;
	*ret = (struct op_jit_function){ .start = load->start,
					 .size = load->size,
					 .name = load->name,
					 .generation = load->generation };
	if (!load->line_count)
		return true;
	struct op_jit_lines lines = { .at = code->lines.at + load->first_line,
				      .len = load->line_count };
	size_t next = op_vec_upper_bound(&lines, offset, address - load->start);
	if (next) {
		const struct op_jit_line *line = &lines.at[next - 1];
		uint64_t end =
			next < lines.len ? OP_MIN(lines.at[next].offset, load->size) : load->size;
		ret->file = line->file;
		ret->line = line->line;
		ret->line_start = load->start + line->offset;
		ret->line_size = end - line->offset;
	}
	return true;
}

void op_jit_code_free(struct op_jit_code *code)
{
	op_each(page, &code->pages)
		op_vec_free(&page->value.loads);
	op_map_free(&code->pages);
	op_vec_free(&code->lines);
	op_vec_free(&code->loads);
	op_pool_free(&code->pool);
}
