// Surveys a file's sections for its build-id, code, symbols, DWARF and debug link.
#include "libop/image/candidate.h"

#include <elfutils/libdwelf.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/image/elf.h"

#define CHUNK_SIZE ((size_t)128 * 1024)

static bool lies_within(const struct op_elf *elf, const struct op_elf_part *part)
{
	return part->offset <= elf->size && part->size <= elf->size - part->offset;
}

static void read_debug_link(struct op_elf *elf, const struct op_elf_part *section,
			    struct op_candidate *candidate)
{
	struct op_cursor c = op_elf_bytes(elf, section->offset, section->size);
	const char *name = op_cursor_string(&c);
	op_cursor_bytes(&c, -c.pos % 4);
	candidate->debug_link_crc = op_cursor_u32(&c);
	if (!c.overrun && *name)
		candidate->debug_link = op_strdup(op_path_base(name));
}

static bool survey_sections(struct op_elf *elf, const struct op_elf_parts *sections,
			    struct op_candidate *candidate)
{
	struct op_cursor names = op_elf_section_names(elf, sections);
	const struct op_elf_part *debug_link = NULL;
	op_each(section, sections) {
		if (section->type == SHT_NOBITS || section->type == SHT_NULL)
			continue;
		if (!lies_within(elf, section))
			return false;
		const char *name = op_elf_name(names, section);
		candidate->has_code |= (section->flags & SHF_EXECINSTR) != 0;
		if (section->type == SHT_SYMTAB)
			candidate->debug_content |= OP_HAS_SYMBOLS;
		else if (op_streq(name, ".debug_info") || op_streq(name, ".zdebug_info"))
			candidate->debug_content |= OP_HAS_DWARF;
		else if (op_streq(name, ".debug_frame"))
			candidate->has_debug_frame = true;
		else if (op_streq(name, ".gnu_debuglink"))
			debug_link = section;
	}
	if (debug_link)
		read_debug_link(elf, debug_link, candidate);
	return true;
}

bool op_candidate_read(int fd, struct op_candidate *candidate)
{
	op_scoped(op_elf_free) struct op_elf elf = { 0 };
	op_autovec struct op_elf_parts segments = { 0 };
	op_autovec struct op_elf_parts sections = { 0 };
	op_auto(op_error) err = op_elf_open(fd, "", &elf);
	if (!err)
		err = op_elf_segments(&elf, &segments) ?: op_elf_sections(&elf, &sections);
	if (err)
		return false;
	// Sections first: in a debug file, the segments may describe where things used to be.
	if (!op_elf_build_id(&elf, &sections, SHT_NOTE, &candidate->identity))
		op_elf_build_id(&elf, &segments, PT_NOTE, &candidate->identity);
	candidate->has_code = sections.len == 0;
	return survey_sections(&elf, &sections, candidate);
}

void op_candidate_free(struct op_candidate *candidate)
{
	free(op_steal(&candidate->debug_link));
}

bool op_candidate_has_crc(int fd, uint32_t crc)
{
	op_autofree uint8_t *chunk = op_malloc(CHUNK_SIZE);
	uLong sum = 0;
	ssize_t got;
	for (off_t done = 0; (got = pread(fd, chunk, CHUNK_SIZE, done)) > 0; done += got)
		sum = crc32(sum, chunk, (uInt)got);
	return got == 0 && sum == crc;
}

// libdw knows gzip, xz and zstd.
int op_candidate_decompress(int fd)
{
	elf_version(EV_CURRENT);
	Elf *elf = dwelf_elf_begin(fd);
	size_t size = 0;
	const char *content = elf ? elf_rawfile(elf, &size) : NULL;
	int copy = content ? memfd_create("module", MFD_CLOEXEC) : -1;
	op_auto(op_error) err = copy < 0 ? NULL : op_fd_write(copy, "a memfd", content, size);
	if (err)
		op_close(&copy);
	elf_end(elf);
	return copy;
}
