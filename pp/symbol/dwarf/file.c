/*
 * libdw is not given the real file, but a few made-up section headers whose data we supply. So
 * it reads zstd sections and one unit of a package, which Debian 12's release cannot; it inflates
 * nothing that is not needed; and it opens no other file on the word of this one.
 */
#include "pp/symbol/dwarf/file.h"

#include <errno.h>
#include <sys/mman.h>
#include <zlib.h>
#include <zstd.h>

#include "libop/base/text.h"
#include "pp/symbol/headers.h"
#include "pp/symbol/objfile.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

#define MAX_INFLATED_SIZE (UINT64_C(16) << 30)

static const char *const section_names[OP_DEBUG_SECTION_COUNT] = {
	[OP_DEBUG_INFO] = ".debug_info",
	[OP_DEBUG_TYPES] = ".debug_types",
	[OP_DEBUG_ABBREV] = ".debug_abbrev",
	[OP_DEBUG_STR] = ".debug_str",
	[OP_DEBUG_STR_OFFSETS] = ".debug_str_offsets",
	[OP_DEBUG_LINE_STR] = ".debug_line_str",
	[OP_DEBUG_LINE] = ".debug_line",
	[OP_DEBUG_ADDR] = ".debug_addr",
	[OP_DEBUG_ARANGES] = ".debug_aranges",
	[OP_DEBUG_RANGES] = ".debug_ranges",
	[OP_DEBUG_RNGLISTS] = ".debug_rnglists",
	[OP_DEBUG_SUP] = ".debug_sup",
	[OP_DEBUG_CU_INDEX] = ".debug_cu_index",
};

static bool is_named(const char *name, enum op_dwarf_section which, bool split)
{
	const char *stem = op_text_after(name, ".zdebug_") ?: op_text_after(name, ".debug_");
	const char *rest =
		stem ? op_text_after(stem, section_names[which] + strlen(".debug_")) : NULL;
	return op_streq(rest, split && which != OP_DEBUG_CU_INDEX ? ".dwo" : "");
}

// The size is the file's word, so the memory is only reserved: it is used as the data fills it.
static struct op_error *inflate_section(struct op_cursor *bytes, uint64_t method, uint64_t size)
{
	if (method != ELFCOMPRESS_ZLIB && method != ELFCOMPRESS_ZSTD)
		return op_error_new("compressed by an unknown method, %u", (unsigned)method);
	if (size > OP_MIN(MAX_INFLATED_SIZE, SIZE_MAX))
		return op_error_new("over the limit of %u GiB",
				    (unsigned)(MAX_INFLATED_SIZE >> 30));
	uint8_t *out = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (out == MAP_FAILED)
		return op_error_errno(errno, "decompressing");
	size_t left = op_cursor_left(bytes);
	const uint8_t *packed = op_cursor_bytes(bytes, left);
	uLongf got = size;
	if (method == ELFCOMPRESS_ZSTD)
		got = ZSTD_decompress(out, size, packed, left);
	else if (uncompress(out, &got, packed, left) != Z_OK)
		got = 0;
	if (got != size) {
		munmap(out, size);
		return op_error_new("its compressed data is damaged");
	}
	*bytes = op_cursor_over(out, size, bytes->big_endian);
	return NULL;
}

static struct op_error *read_section(struct op_dwarf_file *file, enum op_dwarf_section which,
				     Elf *elf, Elf_Scn *section, const char *name)
{
	GElf_Shdr header;
	const Elf_Data *data = elf_getdata(section, NULL);
	if (!data || !gelf_getshdr(section, &header))
		return op_error_new("%s", elf_errmsg(-1));
	struct op_cursor c = file->sections[which];
	c.data = data->d_buf;
	c.size = data->d_size;

	GElf_Chdr packing = { 0 };
	if (header.sh_flags & SHF_COMPRESSED) {
		if (!gelf_getchdr(section, &packing))
			return op_error_new("%s", elf_errmsg(-1));
		op_cursor_bytes(&c, gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT));
		c.size = packing.ch_size ? c.size : 0;
	} else if (name[1] == 'z' && c.size >= 4 && memcmp(c.data, "ZLIB", 4) == 0) {
		struct op_cursor gnu = op_cursor_over(c.data, c.size, true);
		op_cursor_u32(&gnu);
		packing = (GElf_Chdr){ ELFCOMPRESS_ZLIB, .ch_size = op_cursor_u64(&gnu) };
		c.pos = gnu.pos;
	}
	if (packing.ch_size)
		OP_TRY(inflate_section(&c, packing.ch_type, packing.ch_size));
	file->inflated[which] = packing.ch_size;
	file->sections[which] = op_cursor_over(c.data, c.size, c.big_endian);
	return NULL;
}

struct op_error *op_dwarf_file_read(struct op_dwarf_file *file, Elf *elf, bool split)
{
	// Of several with one name the last is taken: gcc puts a .dwo's type units before its code.
	Elf_Scn *found[OP_DEBUG_SECTION_COUNT] = { NULL };
	const char *names[OP_DEBUG_SECTION_COUNT] = { NULL }, *name;
	GElf_Shdr header;
	for (Elf_Scn *s = NULL; (s = op_elf_next_section(elf, s, &header, &name));) {
		for (unsigned i = 0; i < OP_DEBUG_SECTION_COUNT; i++) {
			if (header.sh_type != SHT_NOBITS && is_named(name, i, split)) {
				found[i] = s;
				names[i] = name;
			}
		}
	}
	for (unsigned i = 0; i < OP_DEBUG_SECTION_COUNT; i++) {
		file->sections[i].big_endian = elf_getident(elf, NULL)[EI_DATA] == ELFDATA2MSB;
		if (found[i])
			OP_TRY(op_error_wrap(read_section(file, i, elf, found[i], names[i]), "%s",
					     names[i]));
	}
	return NULL;
}

struct op_error *op_dwarf_file_begin(struct op_dwarf_file *file)
{
	uint8_t order = file->sections[OP_DEBUG_INFO].big_endian ? ELFDATA2MSB : ELFDATA2LSB;
	const Elf64_Ehdr start = { { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, order,
				     EV_CURRENT } };
	op_buffer_add(&file->headers, &start, sizeof(start));
	op_autovec struct op_section_headers headers = { 0 };
	for (unsigned i = 0; i < OP_DEBUG_SECTION_COUNT; i++)
		op_vec_push(&headers, { section_names[i], SHT_PROGBITS, .size = 1 });
	op_headers_append(&file->headers, &headers);
	file->elf = elf_memory((char *)file->headers.at, file->headers.len);

	for (unsigned i = 0; i < OP_DEBUG_SECTION_COUNT; i++) {
		Elf_Data *data = elf_getdata(elf_getscn(file->elf, i + 1), NULL);
		// libdw reads no lines for us. The one byte makes it accept a file of strings
		// alone.
		if (data && i != OP_DEBUG_LINE) {
			data->d_buf = (void *)file->sections[i].data;
			data->d_size = file->sections[i].size;
		}
	}
	file->debug = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	return file->debug ? NULL : op_error_new("%s", dwarf_errmsg(-1));
}

void op_dwarf_file_free(struct op_dwarf_file *file)
{
	dwarf_end(file->debug);
	elf_end(file->elf);
	op_vec_free(&file->headers);
	for (unsigned i = 0; i < OP_DEBUG_SECTION_COUNT; i++)
		if (file->inflated[i])
			munmap((void *)file->sections[i].data, file->sections[i].size);
	*file = (struct op_dwarf_file){ 0 };
}
