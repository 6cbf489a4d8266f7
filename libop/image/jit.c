// Parsers for perf map files and jitdump. Both are read in pieces, while the runtime appends.
#include "libop/image/jit.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libop/base/source.h"
#include "libop/base/text.h"
#include "libop/image/jitcode.h"
#include "libop/image/jitdump.h"

#define EMPTY_WEIGHT ((size_t)36 << 10) // Its pool's first block, mostly.
// The last eighth of a budget is for files that take less than 1/64 of it.
#define RESERVED_FRACTION 8
#define SMALL_FRACTION 64
#define MAX_LINE_SIZE ((size_t)1 << 20)
#define MAX_RECORD_READ ((size_t)16 << 20) // Past this a record can hold only code bytes.
// CLOCK_MONOTONIC counts from boot. A time of more than 36 years is a date.
#define MAX_MONOTONIC_TIME (UINT64_C(1) << 60)

/*
 * "perf inject" wraps each function in an ELF file, and V8 adds the size of that file's header to
 * the addresses of its lines. Its dumps are known by what it puts in their header's padding.
 */
#define V8_PADDING 0xdeadbeef
#define V8_LINE_SHIFT 64
#define LINE_FIELDS_SIZE 16 // What precedes the file in each entry.

struct op_jit {
	enum op_jit_format format;
	struct op_jit_code code;
	uint64_t offset; // Of the first entry that has not been read.
	uint64_t time, clock_offset;
	struct op_jit_budget *budget;
	size_t charged; // To the budget.
	bool out_of_room, room_reported;
	bool partial_line, writer_gone, ambiguous;
	bool big_endian, cpu_times, is_v8;
	uint32_t line_shift; // What the runtime adds to the address of every line.
	bool failed; // That has been reported, and nothing more is read.
	uint64_t lines_address; // The function that @lines are waiting for.
	struct op_jit_lines lines;
	struct op_buffer garbled_lines; // Or their record, if its files' names cannot be read.
};

struct op_jit *op_jit_new(enum op_jit_format format, struct op_jit_budget *budget)
{
	struct op_jit *jit = op_new(struct op_jit);
	jit->format = format;
	jit->budget = budget;
	jit->code.untimed = format == OP_JIT_PERF_MAP;
	return jit;
}

void op_jit_set_clock_offset(struct op_jit *jit, uint64_t offset)
{
	jit->clock_offset = offset;
}

void op_jit_set_last_read(struct op_jit *jit, uint64_t time)
{
	if (jit->format == OP_JIT_PERF_MAP)
		jit->time = OP_MAX(jit->time, time + 1);
}

static void charge(struct op_jit *jit)
{
	size_t weight = jit->code.weight ? jit->code.weight + EMPTY_WEIGHT : 0;
	jit->budget->used += weight - jit->charged;
	jit->charged = weight;
}

// For a function of @size bytes, or with 0 for anything small.
static bool has_room(struct op_jit *jit, uint64_t size)
{
	size_t limit = jit->budget->limit;
	if (jit->charged > limit / SMALL_FRACTION)
		limit -= limit / RESERVED_FRACTION;
	bool room = jit->budget->used + op_jit_code_weight_of(size) < limit;
	jit->out_of_room |= !room;
	return room;
}

// A function that there is no room for still ends those that it replaces.
static void add_function(struct op_jit *jit, struct op_jit_load load, const char *name,
			 const struct op_jit_lines *lines)
{
	if (!*name)
		return;
	load.loaded = jit->time;
	if (has_room(jit, load.size)) {
		load.name = op_jit_code_intern(&jit->code, name);
		op_jit_code_load(&jit->code, load, lines);
	} else {
		op_jit_code_unload(&jit->code, load.start, load.size, jit->time);
	}
}

// "START SIZE NAME", in hex. A line that is anything else names nothing.
static void parse_map_line(struct op_jit *jit, char *line)
{
	const char *start = op_text_word(&line), *size = op_text_word(&line);
	struct op_jit_load load = { 0 };
	if (!size || !op_parse_u64(start, 16, &load.start) || !op_parse_u64(size, 16, &load.size))
		return;
	add_function(jit, load, op_text_trim(line), NULL);
}

// The read_*() functions set *@size to that of the next entry, if all of it is there.
static struct op_error *read_map_line(struct op_jit *jit, struct op_source *source, uint64_t *size)
{
	for (size_t searched = 0; searched <= MAX_LINE_SIZE;) {
		struct op_cursor c = op_source_peek(source, searched + 1);
		bool at_end = c.size <= searched;
		jit->partial_line = at_end && searched && !jit->writer_gone;
		if (at_end && (!searched || !jit->writer_gone))
			return NULL;
		const uint8_t *end = at_end ? c.data + c.size - 1
					    : memchr(c.data + searched, '\n', c.size - searched);
		searched = c.size;
		if (!end)
			continue;
		*size = (uint64_t)(end - c.data) + 1;
		op_autofree char *text = op_strndup((const char *)c.data, *size);
		struct op_lines lines = op_lines_of(text);
		char *line = op_lines_next(&lines);
		if (line)
			parse_map_line(jit, line);
		return NULL;
	}
	return op_error_new("%s: not a perf map: a line is longer than %zu bytes", source->name,
			    MAX_LINE_SIZE);
}

static struct op_error *read_dump_header(struct op_jit *jit, struct op_source *source,
					 uint64_t *size)
{
	struct op_cursor c = op_source_peek(source, OP_JITDUMP_HEADER_SIZE);
	if (c.size < OP_JITDUMP_HEADER_SIZE)
		return NULL;
	uint32_t magic = op_cursor_u32(&c);
	jit->big_endian = c.big_endian = magic == __builtin_bswap32(OP_JITDUMP_MAGIC);
	op_cursor_u32(&c); // Version.
	*size = op_cursor_u32(&c);
	op_cursor_u32(&c); // Machine.
	jit->is_v8 = op_cursor_u32(&c) == V8_PADDING;
	jit->line_shift = jit->is_v8 ? V8_LINE_SHIFT : 0;
	op_cursor_bytes(&c, 12); // Pid and time.
	jit->cpu_times = op_cursor_u64(&c) & OP_JITDUMP_CPU_TIMES;
	if ((magic != OP_JITDUMP_MAGIC && !jit->big_endian) || *size < OP_JITDUMP_HEADER_SIZE)
		return op_error_new("%s: not a jitdump file", source->name);
	return NULL;
}

static int compare_lines(const void *left, const void *right, void *context OP_UNUSED)
{
	const struct op_jit_line *a = left, *b = right;
	return OP_COMPARE(a->offset, b->offset) ?: OP_COMPARE(a->line, b->line);
}

// With @only_file, that stands for the names in the entries, which are as long.
static void read_lines(struct op_jit *jit, struct op_cursor *c, const char *only_file)
{
	const char *file = NULL;
	for (uint64_t count = op_cursor_u64(c); count && !c->overrun && has_room(jit, 0); count--) {
		uint64_t offset = op_cursor_u64(c) - jit->lines_address;
		uint32_t line = op_cursor_u32(c);
		op_cursor_u32(c); // Discriminator.
		const char *name = only_file ?: op_cursor_string(c);
		op_cursor_bytes(c, only_file ? strlen(only_file) + 1 : 0);
		if (!op_streq(name, "\xff") && !op_streq(name, file)) // 0xff stands for "ditto".
			file = op_jit_code_intern(&jit->code, name);
		if (!c->overrun && offset <= UINT32_MAX)
			op_vec_push(&jit->lines,
				    (struct op_jit_line){ file, (uint32_t)offset, line });
	}
	op_vec_sort(&jit->lines, compare_lines, NULL);
	if (jit->lines.len && jit->lines.at[0].offset < jit->line_shift)
		jit->line_shift = 0; // This runtime evidently adds nothing.
	op_each(line, &jit->lines)
		line->offset -= jit->line_shift;
}

// Whether the entries fill their record, but for its padding, if each ends at its first NUL.
static bool entries_fill(struct op_cursor c)
{
	for (uint64_t count = op_cursor_u64(&c); count && !c.overrun; count--) {
		op_cursor_bytes(&c, LINE_FIELDS_SIZE);
		op_cursor_string(&c);
	}
	return !c.overrun && op_cursor_left(&c) < sizeof(uint64_t);
}

/*
 * Node 20's V8 writes a script's name after it has freed it, so the name may hold NULs and is not
 * to be trusted. It is as long as the true one, which the function's name ends with.
 */
static void parse_lines(struct op_jit *jit, struct op_cursor *c)
{
	jit->lines.len = jit->garbled_lines.len = 0;
	jit->lines_address = op_cursor_u64(c);
	size_t size = op_cursor_left(c);
	if (jit->is_v8 && c->size < MAX_RECORD_READ && !entries_fill(*c))
		op_buffer_add(&jit->garbled_lines, op_cursor_bytes(c, size), size);
	else
		read_lines(jit, c, NULL);
}

// @function is "NAME FILE:LINE:COLUMN", where both of the first two may have spaces.
static void read_garbled_lines(struct op_jit *jit, const char *function)
{
	struct op_cursor c =
		op_cursor_over(jit->garbled_lines.at, jit->garbled_lines.len, jit->big_endian);
	struct op_cursor entries = c;
	uint64_t count = op_cursor_u64(&entries), size = op_cursor_left(&entries);
	op_autofree char *text = op_strdup(function);
	for (int i = 0; i < 2 && strchr(text, ':'); i++)
		*strrchr(text, ':') = '\0';
	const char *end = text + strlen(text);
	for (const char *space = text; count <= size && (space = strchr(space, ' ')); space++) {
		if (size - count * (LINE_FIELDS_SIZE + (size_t)(end - space)) < sizeof(uint64_t)) {
			read_lines(jit, &c, space + 1);
			return;
		}
	}
}

static void parse_load(struct op_jit *jit, struct op_cursor *c)
{
	op_cursor_bytes(c, 16); // Pid, tid and vma.
	struct op_jit_load load = { .start = op_cursor_u64(c) };
	load.size = op_cursor_u64(c);
	op_cursor_u64(c); // Index.
	const char *name = op_cursor_string(c);
	bool has_lines = jit->lines_address == load.start;
	if (!c->overrun && has_lines && jit->garbled_lines.len)
		read_garbled_lines(jit, name);
	if (!c->overrun)
		add_function(jit, load, name, has_lines ? &jit->lines : NULL);
	if (has_lines)
		jit->lines.len = jit->garbled_lines.len = 0;
}

static void parse_move(struct op_jit *jit, struct op_cursor *c)
{
	op_cursor_bytes(c, 16); // Pid, tid and vma.
	uint64_t from = op_cursor_u64(c);
	uint64_t to = op_cursor_u64(c);
	uint64_t size = op_cursor_u64(c);
	if (c->overrun)
		return;
	bool room = has_room(jit, size);
	op_jit_code_move(&jit->code, from, to, room ? size : 0, jit->time);
	if (!room)
		op_jit_code_unload(&jit->code, to, size, jit->time);
}

static struct op_error *read_dump_record(struct op_jit *jit, struct op_source *source,
					 uint64_t left, uint64_t *size)
{
	struct op_cursor c = op_source_peek(source, OP_JITDUMP_RECORD_HEADER_SIZE);
	c.big_endian = jit->big_endian;
	uint32_t kind = op_cursor_u32(&c);
	uint32_t total = op_cursor_u32(&c);
	uint64_t time = op_cursor_u64(&c) - jit->clock_offset;
	// A runtime that writes through a mapping has zeros ahead of it.
	if (c.overrun || total > left || total == 0)
		return NULL;
	if (total < OP_JITDUMP_RECORD_HEADER_SIZE)
		return op_error_new("%s: the record at byte %" PRIu64 " is damaged", source->name,
				    jit->offset);
	if (!jit->cpu_times && time < MAX_MONOTONIC_TIME)
		jit->time = OP_MAX(jit->time, time);

	c = op_source_peek(source, OP_MIN(total, MAX_RECORD_READ));
	c = op_cursor_over(c.data, OP_MIN(c.size, total), jit->big_endian);
	op_cursor_seek(&c, OP_JITDUMP_RECORD_HEADER_SIZE);
	if (kind == OP_JITDUMP_LOAD)
		parse_load(jit, &c);
	else if (kind == OP_JITDUMP_MOVE)
		parse_move(jit, &c);
	else if (kind == OP_JITDUMP_LINES)
		parse_lines(jit, &c);
	*size = total;
	return NULL;
}

static struct op_error *read_entries(struct op_jit *jit, struct op_source *source, uint64_t end)
{
	while (jit->offset < end) {
		uint64_t size = 0;
		if (jit->format == OP_JIT_PERF_MAP)
			OP_TRY(read_map_line(jit, source, &size));
		else if (jit->offset == 0)
			OP_TRY(read_dump_header(jit, source, &size));
		else
			OP_TRY(read_dump_record(jit, source, end - jit->offset, &size));
		charge(jit);
		if (!size || !op_source_skip(source, size))
			break;
		jit->offset += size;
	}
	return op_source_error(source);
}

struct op_error *op_jit_update(struct op_jit *jit, int fd, const char *name)
{
	struct stat st;
	if (fstat(fd, &st) != 0)
		return op_error_errno(errno, "%s", name);
	uint64_t end = OP_MIN((uint64_t)st.st_size, OP_MAX_JIT_FILE_SIZE);
	if (jit->failed || end == jit->offset || jit->offset >= OP_MAX_JIT_FILE_SIZE)
		return NULL;
	if (end < jit->offset) // The runtime has started its file afresh.
		jit->offset = 0;
	if (lseek(fd, (off_t)jit->offset, SEEK_SET) < 0)
		return op_error_errno(errno, "%s", name);
	op_scoped(op_source_free) struct op_source source = op_source_of(fd, name);
	struct op_error *err = read_entries(jit, &source, end);
	jit->failed = err != NULL;
	if (err || !jit->out_of_room || jit->room_reported)
		return err;
	jit->room_reported = true;
	return op_error_new(
		"%s: the names of generated code have reached their limit of %zu MiB, for all processes together; further functions get none",
		name, jit->budget->limit >> 20);
}

bool op_jit_ends_in_partial_line(const struct op_jit *jit)
{
	return jit->partial_line;
}

struct op_error *op_jit_update_to_end(struct op_jit *jit, int fd, const char *name)
{
	jit->writer_gone = true;
	return op_jit_update(jit, fd, name);
}

bool op_jit_find(struct op_jit *jit, uint64_t address, uint64_t time, struct op_jit_function *ret)
{
	if (!op_jit_code_find(&jit->code, address, time, ret))
		return false;
	if (ret->generation && jit->format == OP_JIT_PERF_MAP && !jit->ambiguous)
		jit->ambiguous = op_jit_code_has_other(&jit->code, address, ret->name);
	return true;
}

bool op_jit_was_ambiguous(const struct op_jit *jit)
{
	return jit->ambiguous;
}

void op_jit_free(struct op_jit *jit)
{
	if (!jit)
		return;
	jit->budget->used -= jit->charged;
	op_jit_code_free(&jit->code);
	op_vec_free(&jit->lines);
	op_vec_free(&jit->garbled_lines);
	free(jit);
}
