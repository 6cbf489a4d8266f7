#include "testsuite/unit/made-up-elf.h"

#include <elf.h>
#include <fcntl.h>

#include "libop/base/file.h"
#include "libop/image/store.h"
#include "testsuite/unit/harness.h"

#define BODY_OFFSET 256 // After the file header and the program headers.

struct builder {
	const struct made_up_elf *elf;
	struct op_buffer body, names, sections;
	unsigned section_count;
};

// One integer for each character of @widths: its size in bytes, or 'w' for the class's word.
static void put(const struct builder *b, struct op_buffer *out, const char *widths,
		const uint64_t *values)
{
	for (size_t word = b->elf->is_32bit ? 4 : 8; *widths; widths++)
		op_buffer_uint(out, *values++, *widths == 'w' ? word : (size_t)(*widths - '0'),
			       b->elf->big_endian);
}
#define PUT(b, out, widths, ...) put(b, out, widths, (const uint64_t[]){ __VA_ARGS__ })

static void align(struct op_buffer *out)
{
	(void)op_vec_extend(out, -out->len % 4);
}

// The body from @start on becomes a section. Returns its size.
static size_t end_section(struct builder *b, const char *name, uint32_t type, uint64_t flags,
			  size_t start)
{
	size_t size = b->body.len - start;
	PUT(b, &b->sections, "44wwww44ww", b->names.len, type, flags, 0, BODY_OFFSET + start, size,
	    0, 0, 4, 0);
	op_buffer_string(&b->names, name);
	b->section_count++;
	align(&b->body);
	return size;
}

static void put_segment(const struct builder *b, struct op_buffer *out, uint32_t type, size_t start,
			size_t size)
{
	uint64_t offset = BODY_OFFSET + start;
	if (b->elf->is_32bit)
		PUT(b, out, "44444444", type, offset, MADE_UP_TEXT_ADDRESS, 0, size, size, PF_X, 4);
	else
		PUT(b, out, "44888888", type, PF_X, offset, MADE_UP_TEXT_ADDRESS, 0, size, size, 4);
}

static void add_debug_sections(struct builder *b)
{
	size_t start = b->body.len;
	if (b->elf->symbols)
		end_section(b, ".symtab", SHT_SYMTAB, 0, start);
	if (b->elf->dwarf)
		end_section(b, ".debug_info", SHT_PROGBITS, 0, start);
	if (b->elf->debug_link) {
		op_buffer_string(&b->body, b->elf->debug_link);
		align(&b->body);
		PUT(b, &b->body, "4", b->elf->debug_link_crc);
		end_section(b, ".gnu_debuglink", SHT_PROGBITS, 0, start);
	}
}

void made_up_elf_build(const struct made_up_elf *elf, struct op_buffer *out)
{
	struct builder b = { .elf = elf };
	end_section(&b, "", SHT_NULL, 0, 0);
	op_buffer_string(&b.body, elf->text ?: "");
	size_t text_size =
		end_section(&b, ".text", elf->text ? SHT_PROGBITS : SHT_NOBITS, SHF_EXECINSTR, 0);
	size_t note = b.body.len;
	if (elf->build_id) {
		PUT(&b, &b.body, "444", 4, strlen(elf->build_id), NT_GNU_BUILD_ID);
		op_buffer_string(&b.body, "GNU");
		op_buffer_printf(&b.body, "%s", elf->build_id);
	}
	size_t note_size = end_section(&b, ".note", SHT_NOTE, 0, note);
	add_debug_sections(&b);
	size_t names = b.body.len;
	op_buffer_add(&b.body, b.names.at, b.names.len);
	op_buffer_string(&b.body, ".shstrtab");
	end_section(&b, ".shstrtab", SHT_STRTAB, 0, names);

	op_buffer_printf(out, ELFMAG "%c%c%c", elf->is_32bit ? ELFCLASS32 : ELFCLASS64,
			 elf->big_endian ? ELFDATA2MSB : ELFDATA2LSB, EV_CURRENT);
	(void)op_vec_extend(out, EI_NIDENT - out->len);
	size_t header_size = elf->is_32bit ? 52 : 64;
	PUT(&b, out, "224www4222222", ET_EXEC, EM_S390, EV_CURRENT, MADE_UP_TEXT_ADDRESS,
	    header_size, BODY_OFFSET + b.body.len, 0, header_size, elf->is_32bit ? 32 : 56,
	    elf->no_segments ? 0 : 2, elf->is_32bit ? 40 : 64, b.section_count,
	    b.section_count - 1);
	put_segment(&b, out, PT_LOAD, 0, text_size);
	put_segment(&b, out, PT_NOTE, note, note_size);
	(void)op_vec_extend(out, BODY_OFFSET - out->len);
	op_buffer_add(out, b.body.at, b.body.len);
	op_buffer_add(out, b.sections.at, b.sections.len);
	(void)op_vec_extend(out, elf->padding);
	op_vec_free(&b.body);
	op_vec_free(&b.names);
	op_vec_free(&b.sections);
}

const char *made_up_elf_write(const char *name, struct made_up_elf elf)
{
	op_autovec struct op_buffer out = { 0 };
	made_up_elf_build(&elf, &out);
	return test_write_bytes(test_tmpdir(), name, out.at, out.len);
}

const char *made_up_store(void)
{
	const char *store = test_format("%s/store", test_tmpdir());
	setenv("OPROFILE_CACHE_DIR", store, 1);
	return store;
}

struct op_error *made_up_elf_keep(const char *path, bool world_readable)
{
	made_up_store();
	op_auto(op_store) store = NULL;
	op_autoclose int fd = -1;
	struct op_binary binary = { 0 };
	OP_TRY(op_store_open(&store));
	OP_TRY(op_file_open(path, O_RDONLY, &fd));
	OP_TRY(op_binary_read(fd, path, &binary));
	return op_store_keep(store, fd, path, &binary.identity, world_readable);
}
