// Reads ELF headers, tables and notes of either class and byte order, with a bound on each read.
#include "libop/image/elf.h"

#include <elf.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/base/text.h"

#define MAX_READ (UINT64_C(8) << 20) // Holds any table that a 16-bit count can describe.
#define MAX_NOTES_SIZE ((size_t)64 * 1024)
#define MAX_NOTE_PARTS 64
#define MAX_NAME_SIZE 64 // Of any section that we look for.

struct op_cursor op_elf_bytes(struct op_elf *elf, uint64_t offset, uint64_t size)
{
	offset = OP_MIN(offset, elf->size);
	size = OP_MIN(size, elf->size - offset);
	size = OP_MIN(size, MAX_READ);
	struct op_cursor c = { .name = elf->name, .big_endian = elf->big_endian };
	if (elf->data) {
		c.data = elf->data + offset;
		c.size = size;
	} else {
		op_vec_reserve(&elf->window, size);
		ssize_t got =
			TEMP_FAILURE_RETRY(pread(elf->fd, elf->window.at, size, (off_t)offset));
		c.data = elf->window.at;
		c.size = (size_t)OP_MAX(got, 0);
	}
	return c;
}

bool op_elf_copy(const struct op_elf *elf, uint64_t offset, uint64_t size, void *out)
{
	if (offset > elf->size || size > elf->size - offset)
		return false;
	if (!elf->data)
		return TEMP_FAILURE_RETRY(pread(elf->fd, out, size, (off_t)offset)) ==
		       (ssize_t)size;
	memcpy(out, elf->data + offset, size);
	return true;
}

static uint64_t read_word(const struct op_elf *elf, struct op_cursor *c)
{
	return op_cursor_uint(c, elf->is_64bit ? 8 : 4);
}

static struct op_error *read_header(struct op_elf *elf)
{
	struct op_cursor c = op_elf_bytes(elf, 0, sizeof(Elf64_Ehdr));
	const uint8_t *ident = op_cursor_bytes(&c, EI_NIDENT);
	if (!ident || memcmp(ident, ELFMAG, SELFMAG) != 0)
		return op_error_new("%s: not an ELF file", elf->name);
	elf->is_64bit = ident[EI_CLASS] == ELFCLASS64;
	elf->big_endian = c.big_endian = ident[EI_DATA] == ELFDATA2MSB;

	op_cursor_u16(&c); // Type.
	elf->machine = op_cursor_u16(&c);
	op_cursor_u32(&c); // Version.
	elf->entry = read_word(elf, &c);
	elf->segments.offset = read_word(elf, &c);
	elf->sections.offset = read_word(elf, &c);
	op_cursor_bytes(&c, 6); // Flags, and the size of this header.
	elf->segments.entry_size = op_cursor_u16(&c);
	elf->segments.count = op_cursor_u16(&c);
	elf->sections.entry_size = op_cursor_u16(&c);
	elf->sections.count = op_cursor_u16(&c);
	elf->names_section = op_cursor_u16(&c);
	return op_cursor_error(&c, "the ELF header");
}

struct op_error *op_elf_open(int fd, const char *name, struct op_elf *elf)
{
	struct stat st;
	if (fstat(fd, &st) != 0)
		return op_error_errno(errno, "%s", name);
	if (!S_ISREG(st.st_mode))
		return op_error_new("%s: not a regular file", name);
	*elf = (struct op_elf){ .name = name, .fd = fd, .size = (uint64_t)st.st_size };
	return read_header(elf);
}

struct op_error *op_elf_parse(const void *data, size_t size, const char *name, struct op_elf *elf)
{
	*elf = (struct op_elf){ .name = name, .data = data ? data : "", .fd = -1, .size = size };
	return read_header(elf);
}

static struct op_elf_part parse_segment(const struct op_elf *elf, struct op_cursor *c)
{
	struct op_elf_part part = { .type = op_cursor_u32(c) };
	if (elf->is_64bit)
		part.flags = op_cursor_u32(c);
	part.offset = read_word(elf, c);
	part.address = read_word(elf, c);
	read_word(elf, c); // Physical address.
	part.size = read_word(elf, c);
	read_word(elf, c); // Size in memory.
	if (!elf->is_64bit)
		part.flags = op_cursor_u32(c);
	part.align = read_word(elf, c);
	return part;
}

static struct op_elf_part parse_section(const struct op_elf *elf, struct op_cursor *c)
{
	struct op_elf_part part = { .name = op_cursor_u32(c) };
	part.type = op_cursor_u32(c);
	part.flags = read_word(elf, c);
	part.address = read_word(elf, c);
	part.offset = read_word(elf, c);
	part.size = read_word(elf, c);
	op_cursor_bytes(c, 8); // Link and info.
	part.align = read_word(elf, c);
	return part;
}

static struct op_error *read_table(struct op_elf *elf, struct op_elf_table table, const char *what,
				   struct op_elf_part (*parse)(const struct op_elf *,
							       struct op_cursor *),
				   struct op_elf_parts *parts)
{
	struct op_cursor c =
		op_elf_bytes(elf, table.offset, (uint64_t)table.count * table.entry_size);
	for (uint32_t i = 0; i < table.count; i++) {
		struct op_cursor entry = op_cursor_part(&c, table.entry_size);
		struct op_elf_part part = parse(elf, &entry);
		if (entry.overrun)
			return op_error_new("%s: the %s headers are cut short", elf->name, what);
		op_vec_push(parts, part);
	}
	return NULL;
}

struct op_error *op_elf_segments(struct op_elf *elf, struct op_elf_parts *parts)
{
	return read_table(elf, elf->segments, "program", parse_segment, parts);
}

struct op_error *op_elf_sections(struct op_elf *elf, struct op_elf_parts *parts)
{
	return read_table(elf, elf->sections, "section", parse_section, parts);
}

struct op_cursor op_elf_section_names(struct op_elf *elf, const struct op_elf_parts *sections)
{
	if (elf->names_section >= sections->len)
		return (struct op_cursor){ 0 };
	const struct op_elf_part *names = &sections->at[elf->names_section];
	return op_elf_bytes(elf, names->offset, names->size);
}

const char *op_elf_name(struct op_cursor names, const struct op_elf_part *section)
{
	op_cursor_seek(&names, section->name);
	names.size = OP_MIN(names.size, names.pos + MAX_NAME_SIZE);
	return op_cursor_string(&names);
}

static const uint8_t *read_padded(struct op_cursor *c, uint32_t size, size_t align)
{
	const uint8_t *bytes = op_cursor_bytes(c, size);
	op_cursor_bytes(c, OP_MIN(-c->pos % align, op_cursor_left(c)));
	return bytes;
}

// An id of zeros is a placeholder that was never filled in, and tells no two builds apart.
static char *find_build_id(struct op_cursor c, size_t align)
{
	static const uint8_t zeros[OP_MAX_BUILD_ID_SIZE];
	while (op_cursor_left(&c)) {
		uint32_t name_size = op_cursor_u32(&c);
		uint32_t size = op_cursor_u32(&c);
		uint32_t type = op_cursor_u32(&c);
		const uint8_t *name = read_padded(&c, name_size, align);
		const uint8_t *id = read_padded(&c, size, align);
		if (id && type == NT_GNU_BUILD_ID && name_size == sizeof(ELF_NOTE_GNU) &&
		    memcmp(name, ELF_NOTE_GNU, name_size) == 0 && size <= sizeof(zeros) &&
		    memcmp(id, zeros, size) != 0)
			return op_text_hex(id, size);
	}
	return NULL;
}

bool op_elf_build_id(struct op_elf *elf, const struct op_elf_parts *parts, uint32_t note_type,
		     struct op_identity *identity)
{
	unsigned tried = 0;
	op_each(part, parts) {
		if (part->type != note_type || ++tried > MAX_NOTE_PARTS)
			continue;
		struct op_cursor c =
			op_elf_bytes(elf, part->offset, OP_MIN(part->size, MAX_NOTES_SIZE));
		op_autofree char *id = find_build_id(c, part->align == 8 ? 8 : 4);
		if (id) {
			snprintf(identity->build_id, sizeof(identity->build_id), "%s", id);
			return true;
		}
	}
	return false;
}

char *op_notes_build_id(const char *path)
{
	op_autovec struct op_buffer notes = { 0 };
	op_auto(op_error) err = op_file_read(path, MAX_NOTES_SIZE, &notes);
	return err ? NULL
		   : find_build_id(op_cursor_over(notes.at, notes.len, OP_HOST_BIG_ENDIAN), 4);
}

void op_elf_free(struct op_elf *elf)
{
	op_vec_free(&elf->window);
}
